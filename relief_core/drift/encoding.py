"""Puts columns on one scale, and finds those whose own distribution has shifted."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.special import chdtrc

from relief_core.data.coding import common_levels, rank_cells
from relief_core.data.table import Flags, Floats
from relief_core.drift.reassignment import student_p_values
from relief_core.drift.units import Units

BINS = 8
MOST_LEVELS = 4_096
FEWEST_EXPECTED = 5
# Ranks without ties have a standard deviation of 0.29.
SAME_SPREAD = 0.02


@dataclass(frozen=True)
class Encoded:
    """`cells` has no gaps: numbers are ranks from 0 to 1, and categories count up from the most
    common. `shift_p` allows for all columns, and `shift` is 0 where that is above alpha.
    `misshapen` flags the shifts that ranking could not undo."""

    cells: Any
    shift: Floats
    shift_p: Floats
    misshapen: Flags


def encode(
    values: Floats, categorical: Flags, units: Units, alpha: float, tests: int, random: Generator
) -> Encoded:
    """`values` holds the rows of `units`, and `tests` is the number of columns in the whole check.

    A numeric column that has shifted is ranked on each side apart. A new offset or unit then
    changes nobody's neighbours, and cannot pass for a change in relevance.
    """
    cells = np.empty(values.shape, np.float32, order="F")
    for column, is_category in enumerate(categorical.tolist()):
        cells[:, column] = _scaled(values[:, column], is_category, random)
    bins = np.where(categorical, cells, cells * BINS)
    shift_p = _shift_p_values(bins, ~np.isnan(values), units)
    for column in np.flatnonzero(categorical & (cells.max(axis=0) >= BINS - 1)).tolist():
        by_level = _level_p_value(cells[:, column], ~np.isnan(values[:, column]), units)
        shift_p[column] = 2 * min(shift_p[column], by_level)
    shift_p = np.minimum(shift_p * tests, 1)
    shift, misshapen = np.zeros(len(categorical)), shift_p <= alpha
    for column in np.flatnonzero(shift_p <= alpha).tolist():
        sides = np.split(values[:, column], [units.split])
        shift[column] = _distance(sides, bool(categorical[column]))
        if not categorical[column]:
            early, late = (_scaled(side, False, random) for side in sides)
            cells[:, column] = np.concatenate([early, late])
            misshapen[column] = abs(early.std() - late.std()) > SAME_SPREAD
    return Encoded(cells, shift, shift_p, misshapen)


def _scaled(values: Floats, categorical: bool, random: Generator) -> Floats:
    """A gap takes a random value of its column, so is no evidence either way."""
    known = ~np.isnan(values)
    if not known.any():
        return np.zeros(len(values))
    cells = common_levels(values, len(values)).astype(float) if categorical else rank_cells(values)
    if not known.all():
        cells[~known] = random.choice(cells[known], np.count_nonzero(~known))
    return cells


def _shift_p_values(bins: Any, known: Flags, units: Units) -> Floats:
    """Compares the two sides' shares of known cells below each edge between bins."""
    counts = units.totals(known.astype(np.float32))
    smallest = np.ones(bins.shape[1])
    for edge in range(1, BINS):
        below = units.totals(((bins < edge) & known).astype(np.float32))
        share = below.sum(axis=0) / np.maximum(counts.sum(axis=0), 1)
        smallest = np.minimum(smallest, student_p_values(below - share * counts, units))
    return (BINS - 1) * smallest


def _level_p_value(codes: Any, known: Flags, units: Units) -> float:
    """Looks for a move in any one level, and for many small moves that add up."""
    levels = np.minimum(codes[known], MOST_LEVELS - 1).astype(np.intp)
    counts = np.zeros((units.before + units.after, int(levels.max()) + 1))
    np.add.at(counts, (units.numbers[known], levels), 1)
    totals = counts.sum(axis=0)
    excess = counts - counts.sum(axis=1, keepdims=True) * totals / totals.sum()
    # Student's t needs a few rows to be expected on the smaller side.
    common = totals * min(units.before, units.after) / len(counts) >= FEWEST_EXPECTED
    singly = student_p_values(excess[:, common], units).min(initial=1) * max(common.sum(), 1)

    scaled = excess / np.sqrt(np.maximum(totals, 1))
    likeness = scaled @ scaled.T
    sides = np.repeat([-1 / units.before, 1 / units.after], [units.before, units.after])
    # The part of a chi-squared statistic that comes from two different units, less its mean.
    np.fill_diagonal(likeness, 0)
    likeness -= likeness.sum() / (len(sides) * (len(sides) - 1)) * (1 - np.eye(len(sides)))
    z = sides @ likeness @ sides / (np.sqrt(2 * sides**2 @ likeness**2 @ sides**2) + 1e-12)
    together = chdtrc(BINS, max(BINS + z * np.sqrt(2 * BINS), 0))
    return 2 * float(min(singly, together))


def _distance(sides: list[Floats], categorical: bool) -> float:
    early, late = (np.sort(side[~np.isnan(side)]) for side in sides)
    if not (len(early) and len(late)):
        return 0.0
    values = np.union1d(early, late)
    gaps = np.searchsorted(early, values, "right") / len(early)
    gaps -= np.searchsorted(late, values, "right") / len(late)
    return float(np.abs(np.diff(gaps, prepend=0)).sum() / 2 if categorical else np.abs(gaps).max())

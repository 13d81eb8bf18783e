"""Cuts the pooled rows into the units that are reassigned whole."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import sparse

from relief_core.data.table import Indices
from relief_core.stats.dependence import Dependence

# Beyond this, more rows on one side add little power, and drown the other side's neighbours.
MOST_IMBALANCE = 3
# But a side keeps this many units, or there may be too few ways to reassign them.
UNITS_KEPT = 40
# More units than these on the smaller side are bundled. Time order keeps fewer, because long
# blocks also hold the slow trends that the measured block length misses.
ENOUGH_UNITS = 100
ENOUGH_BLOCKS = 20
# A side with fewer groups is about those very groups, rather than a sample of many.
FEW_GROUPS = 12


@dataclass(frozen=True)
class Units:
    """The pooled `rows` under test, the baseline's first, and the unit of each in `numbers`.

    The window's rows start at `split`, and its units at the number `before`. Rows with the same
    `kin` share more than their features, so are no evidence for each other.
    """

    rows: Indices
    numbers: Indices
    kin: Indices
    split: int
    before: int
    after: int

    def totals(self, cells: Any) -> Any:
        """Adds up one line of `cells` for each row into one for each unit."""
        return totals_by(self.numbers, cells)


def totals_by(numbers: Indices, cells: Any) -> Any:
    """Adds up the lines of `cells` that share a number. `numbers` skip none in their range."""
    starts = np.arange(len(numbers) + 1)
    membership = sparse.csc_array(
        (np.ones(len(numbers), np.float32), numbers - numbers.min(), starts)
    )
    return membership @ cells


def cut_units(dependence: Dependence, split: int, random: Generator) -> Units:
    """`split` is the window's first row."""
    kin = _kin(dependence, split)
    sides = [np.unique(side, return_inverse=True)[1] for side in np.split(kin, [split])]
    fewest = min(int(side.max()) + 1 for side in sides)
    blocks = dependence.ordered and dependence.groups is None
    size = max(1, fewest // (ENOUGH_BLOCKS if blocks else ENOUGH_UNITS))
    first, second = (_bundle(side, size, blocks, random) for side in sides)
    most_rows = MOST_IMBALANCE * min(len(first), len(second))
    early, late = (_thin(side, most_rows, random) for side in (first, second))
    rows = np.concatenate([early, split + late])
    offset = first.max() + 1
    numbers = np.unique(np.concatenate([first, offset + second])[rows], return_inverse=True)[1]
    before = int(numbers[: len(early)].max()) + 1
    return Units(rows, numbers, kin[rows], len(early), before, int(numbers.max()) + 1 - before)


def _kin(dependence: Dependence, split: int) -> Indices:
    """The dependence's units, but a few groups that recur on both sides are compared within."""
    groups = dependence.groups
    if groups is None:
        return dependence.units
    early, late = np.split(groups, [split])
    few = min(len(np.unique(early)), len(np.unique(late))) < FEW_GROUPS
    if not few or np.isin(late, early).mean() < 0.5:
        return dependence.units
    rows = dependence.distinct
    places = np.empty_like(groups)
    places[rows[np.argsort(groups[rows], kind="stable")]] = np.arange(len(rows))
    return places[dependence.originals] // dependence.block_length


def _bundle(units: Indices, size: int, consecutive: bool, random: Generator) -> Indices:
    """Renumbers `units` so that about `size` of them share a number."""
    count = int(units.max()) + 1
    places = np.arange(count) if consecutive else random.permutation(count)
    return (places * (count // size) // count)[units]


def _thin(units: Indices, most_rows: int, random: Generator) -> Indices:
    """The rows of as many random units as hold about `most_rows`."""
    count = int(units.max()) + 1
    kept = max(UNITS_KEPT, count * most_rows // len(units))
    return np.flatnonzero(random.permutation(count)[units] < kept)

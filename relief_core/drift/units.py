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
    number in `clusters` share more than their features, so are no evidence for each other.
    """

    rows: Indices
    numbers: Indices
    clusters: Indices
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
    clusters = _clusters(dependence, split, dependence.block_length)
    sides = [np.unique(side, return_inverse=True)[1] for side in np.split(clusters, [split])]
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
    return Units(rows, numbers, clusters[rows], len(early), before, int(numbers.max()) + 1 - before)


def baseline_clusters(dependence: Dependence, longest: int | None = None) -> Indices:
    """A number for each row, shared by those that belong together. Blocks are at most `longest`."""
    groups = dependence.groups
    if groups is not None and len(np.unique(groups)) >= FEW_GROUPS:
        return dependence.units
    return _blocks(dependence, min(dependence.block_length, longest or dependence.block_length))


def window_clusters(dependence: Dependence, split: int) -> Indices:
    """Likewise for the window's rows of a pool, in blocks short enough to estimate a variance."""
    longest = max((len(dependence.originals) - split) // ENOUGH_BLOCKS, 1)
    return _clusters(dependence, split, min(dependence.block_length, longest))[split:]


def _clusters(dependence: Dependence, split: int, block_length: int) -> Indices:
    """Whole groups, but a few groups that recur on both sides are compared within."""
    if dependence.groups is not None:
        early, late = np.split(dependence.groups, [split])
        few = min(len(np.unique(early)), len(np.unique(late))) < FEW_GROUPS
        if not few or np.isin(late, early).mean() < 0.5:
            return dependence.units
    return _blocks(dependence, block_length)


def _blocks(dependence: Dependence, length: int) -> Indices:
    """Runs of consecutive rows, group by group. A copy goes with its original."""
    rows, positions = dependence.distinct, np.empty_like(dependence.originals)
    if dependence.groups is not None:
        rows = rows[np.argsort(dependence.groups[rows], kind="stable")]
    positions[rows] = np.arange(len(rows))
    return positions[dependence.originals] // length


def _bundle(units: Indices, size: int, consecutive: bool, random: Generator) -> Indices:
    """Renumbers `units` so that about `size` of them share a number."""
    count = int(units.max()) + 1
    positions = np.arange(count) if consecutive else random.permutation(count)
    return (positions * (count // size) // count)[units]


def _thin(units: Indices, most_rows: int, random: Generator) -> Indices:
    """The rows of as many random units as hold about `most_rows`."""
    count = int(units.max()) + 1
    kept = max(UNITS_KEPT, count * most_rows // len(units))
    return np.flatnonzero(random.permutation(count)[units] < kept)

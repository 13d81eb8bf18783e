"""Cuts every column into a few levels, so that both tests work on small whole numbers.

A category is a level, and past the 254 commonest they share one.
Numbers are cut by rank, more finely toward both ends.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from relief_core.data.coding import common_levels, mid_ranks
from relief_core.data.table import Flags, Floats, Indices
from relief_core.engine.lanes import lowest_bit
from relief_core.engine.space import Space
from relief_core.preparation.target import Target
from relief_core.runtime.compiling import kernel
from relief_core.runtime.run import Run

MISSING = 255
NUMERIC_LEVELS = 32
MOST_CLASSES = 64
FINEST_HISTOGRAM = 4096
STRIP_CELLS = 250_000
STRIP_FEATURES = (8, 1_000)
# A sparse table is searched from end to end for every strip.
MOST_STRIPS = 250
UPPER_RANKS = (1 - np.cos(np.linspace(0, np.pi, NUMERIC_LEVELS + 1)[1:])) / 2
RANK_STEPS = 1 << 13
LEVEL_OF_RANK = UPPER_RANKS.searchsorted((np.arange(RANK_STEPS) + 0.5) / RANK_STEPS).astype(
    np.uint8
)


@dataclass(frozen=True)
class Levels:
    """Columns of one kind. `codes` is columns by rows; the others are columns by levels.

    `means` holds the mean value at each level, and is None for categories.
    """

    codes: NDArray[np.uint8]
    counts: Floats
    means: Floats | None

    @property
    def shares(self) -> Floats:
        return np.asarray(self.counts / np.maximum(self.counts.sum(axis=1, keepdims=True), 1))

    @property
    def ranks(self) -> Floats:
        """The middle rank of each level, from 0 to 1."""
        return mid_ranks(self.counts)

    def select(self, columns: Indices) -> "Levels":
        means = None if self.means is None else self.means[columns]
        return Levels(self.codes[columns], self.counts[columns], means)

    def missingness(self) -> "Levels":
        """For each column, a category that says whether its cell is missing."""
        known = self.counts.sum(axis=1)
        counts = np.column_stack([known, self.codes.shape[1] - known])
        return Levels((self.codes == MISSING).view(np.uint8), counts, None)

    def by_row(self, values: NDArray[Any], missing: float) -> NDArray[Any]:
        """Looks up a value for each column and level, giving one for each column and row."""
        table = np.full((len(values), MISSING + 1), missing, dtype=values.dtype)
        table[:, : values.shape[1]] = values
        return table.take(self.codes + np.arange(0, table.size, MISSING + 1)[:, None])


def each_strip(
    space: Space, rows: Indices, run: Run, work: Callable[[Indices, Levels], None]
) -> None:
    """Calls `work` with a few features at a time and their levels in `rows`, on all threads."""
    count = space.n_features
    width = max(int(np.clip(STRIP_CELLS // len(rows), *STRIP_FEATURES)), count // MOST_STRIPS)
    if 2 * len(rows) < space.n_rows:
        space, rows = space.take(rows), np.arange(len(rows))

    def cut_strip(first: int) -> None:
        features = np.arange(first, min(first + width, count))
        strip = space.select(features)
        for columns, levels in _cut_columns(strip.dense(rows), strip.features.categorical):
            work(features[columns], levels)

    run.each(cut_strip, range(0, count, width))


def _cut_columns(cells: Floats, categorical: Flags) -> list[tuple[Indices, Levels]]:
    """The columns by kind, so that few categories are not padded to the width of many."""
    for column in np.flatnonzero(categorical)[(cells[:, categorical] >= MISSING).any(axis=0)]:
        common = common_levels(cells[:, column], MISSING)
        cells[:, column] = np.where(common < 0, np.nan, common)
    codes = np.empty(cells.shape[::-1], dtype=np.uint8)
    counts = np.zeros((len(codes), MISSING if categorical.any() else NUMERIC_LEVELS))
    sums = np.zeros((len(codes), NUMERIC_LEVELS))
    widths = _cut(np.ascontiguousarray(cells), np.array(categorical), codes, counts, sums)
    kinds = np.where(categorical, np.searchsorted([4, 32], widths) + 1, 0)
    pieces = []
    for kind in np.unique(kinds):
        columns = np.flatnonzero(kinds == kind)
        tally = counts[columns, : widths[columns].max()]
        means = None if kind else sums[columns] / np.maximum(tally, 1)
        pieces.append((columns, Levels(codes[columns], tally, means)))
    return pieces


def cut_target(target: Target, rows: Indices) -> Levels:
    """Past `MOST_CLASSES`, classes share levels at random. What fixes the class fixes its level."""
    if target.task == "regression":
        return cut_numbers(target.unit_values[rows])
    levels = np.arange(len(target.labels))
    if len(levels) > MOST_CLASSES:
        levels = np.random.default_rng(0).permutation(levels) % MOST_CLASSES
    return _cut_columns(levels[target.classes[rows], None].astype(float), np.array([True]))[0][1]


def cut_numbers(values: Floats) -> Levels:
    """One column, whose values run from 0 to 1."""
    return _cut_columns(values[:, None], np.array([False]))[0][1]


@kernel
def _cut(
    cells: Floats, categorical: Flags, codes: NDArray[np.uint8], counts: Floats, sums: Floats
) -> Indices:
    """Fills the last three, and returns each column's number of levels.

    A histogram stands in for the sort in `rank_cells`, which would take most of the test's time.
    """
    n_rows, n_columns = cells.shape
    widths = np.ones(n_columns, np.intp)
    top = min(FINEST_HISTOGRAM, 16 * n_rows)
    histogram, values = np.empty(top + 1, np.int32), np.empty(n_rows)
    used = np.zeros(top // 64 + 1, np.int64)  # A bit for each step that holds a cell.
    for f in range(n_columns):
        histogram[:], used[:] = 0, 0
        known = 0
        for row in range(n_rows):
            value = cells[row, f]
            values[row] = value
            if value == value and not categorical[f]:
                step = int(value * top)
                histogram[np.uintp(step)] += 1
                used[np.uintp(step >> 6)] |= 1 << (step & 63)
                known += 1
        below = 0
        for word in range(len(used)):
            bits = used[word]
            while bits:
                at = np.uintp(word * 64 + lowest_bit(bits))
                count, bits = histogram[at], bits & (bits - 1)
                histogram[at] = LEVEL_OF_RANK[np.uintp((below + count / 2) * (RANK_STEPS / known))]
                below += count
        for row in range(n_rows):
            value = values[row]
            if value != value:
                codes[f, row] = MISSING
                continue
            if categorical[f]:
                level = int(value + 0.5)
                widths[f] = max(widths[f], level + 1)
            else:
                level = histogram[np.uintp(int(value * top))]
                sums[f, level] += value
            codes[f, row] = level
            counts[f, level] += 1
        if not categorical[f]:
            widths[f] = NUMERIC_LEVELS
    return widths

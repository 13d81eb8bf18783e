"""One pass over the table that finds each column's extremes, missing cells and grain."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from relief_core.data.table import Flags, Floats, Indices, Table
from relief_core.runtime.compiling import kernel
from relief_core.runtime.run import Run

Patch: TypeAlias = tuple[slice, slice]

# A patch of float64 fits the second-level cache.
PATCH_CELLS = 2**17
PATCH_COLUMNS = 512
MOST_WHOLE_ROW_COLUMNS = 2**15
FEWEST_PATCH_ROWS = 32
# Most sparse columns are far shorter than the longest.
SPARSE_PATCHES = 8
EVERY_ROW = slice(None)


@dataclass(frozen=True)
class Columns:
    """Some columns of a table, and what is known of each. An empty one has `low` above `high`."""

    table: Table
    positions: Indices
    categorical: Flags
    low: Floats
    high: Floats
    known: Floats
    whole: Flags
    infinite: Flags

    def __len__(self) -> int:
        return len(self.positions)

    def select(self, chosen: Flags) -> "Columns":
        if chosen.all():
            return self
        arrays = {name: value[chosen] for name, value in vars(self).items() if name != "table"}
        return replace(self, **arrays)

    def names(self, chosen: Flags) -> list[str]:
        return [self.table.names[position] for position in self.positions[chosen].tolist()]

    def values(self, index: int) -> Floats:
        """One column's known values, within `low` and `high`."""
        column = self.table.column(self.positions[index])
        within: Floats = column[column == column].clip(self.low[index], self.high[index])
        return within


def patches(table: Table, n_columns: int) -> list[Patch]:
    """Cuts the table into pieces that are quick to read, whatever its layout."""
    if sparse.issparse(table.values):
        return [(EVERY_ROW, strip) for strip in strips(table, n_columns)]
    # Whole rows of a row-major table need no copy.
    whole_rows = table.values.flags.c_contiguous and n_columns <= MOST_WHOLE_ROW_COLUMNS
    width = max(1, n_columns if whole_rows else min(n_columns, PATCH_COLUMNS))
    height = max(PATCH_CELLS // width, FEWEST_PATCH_ROWS)
    return list(product(_slices(table.n_rows, height), _slices(n_columns, width)))


def strips(table: Table, n_columns: int) -> list[slice]:
    """Runs of whole columns, a few patches each."""
    height = table.n_rows
    if sparse.issparse(table.values):
        height = (1 + int(np.diff(table.values.indptr).max())) // SPARSE_PATCHES + 1
    return _slices(n_columns, max(1, 2 * PATCH_CELLS // height))


def _slices(length: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def read(table: Table, rows: slice, positions: Indices) -> Floats:
    """Some cells as row-major float64: the table's own memory if possible, so only to be read.

    `positions` must rise. A sparse table gives its stored cells at the top of each column, over as
    few rows of zeros as leave every column that has zeros with one. See `stored_positions`.
    """
    first, last = int(positions[0]), int(positions[-1])
    adjacent = last - first + 1 == len(positions)
    cells = table.values[rows, slice(first, last + 1) if adjacent else positions]
    if sparse.issparse(cells):
        packed = np.zeros((min(np.diff(cells.indptr).max() + 1, cells.shape[0]), len(positions)))
        packed[stored_positions(cells)] = cells.data
        return packed
    # numba would compile every kernel a second time for a read-only array.
    copy = None if cells.flags.writeable else True
    return np.array(cells, np.float64, order="C", copy=copy)


def stored_positions(cells: Any) -> tuple[Indices, Indices]:
    """The row and column at which `read` puts each stored cell of a CSC array."""
    columns = np.arange(cells.shape[1]).repeat(np.diff(cells.indptr))
    return np.arange(len(columns)) - cells.indptr[columns], columns


def profile(table: Table, positions: Indices, categorical: Flags, run: Run) -> Columns:
    # Low is negated, so that all but the last row merge by their maximum.
    facts = np.zeros((5, len(positions)))
    facts[:2] = -np.inf
    pieces = patches(table, len(positions))
    found = run.map(lambda patch: _survey(read(table, patch[0], positions[patch[1]])), pieces)
    for (_, strip), piece in zip(pieces, found, strict=True):
        np.maximum(facts[:4, strip], piece[:4], out=facts[:4, strip])
        facts[4, strip] += piece[4]
    low, high, fraction, infinite, missing = facts
    known = table.n_rows - missing
    return Columns(table, positions, categorical, -low, high, known, fraction == 0, infinite > 0)


@kernel
def _survey(cells: Floats) -> Floats:
    """Per column: minus the lowest, the highest, the largest fraction, infinities and NaNs."""
    width = cells.shape[1]
    facts = np.zeros((5, width))
    low, high, fraction, infinite, missing = facts[0], facts[1], facts[2], facts[3], facts[4]
    for f in range(width):
        low[f] = high[f] = -np.inf
    for row in range(len(cells)):
        for f in range(width):
            value = cells[row, f]
            finite = abs(value) < np.inf
            rest = value - np.floor(value)
            low[f] = -value if finite & (-value > low[f]) else low[f]
            high[f] = value if finite & (value > high[f]) else high[f]
            fraction[f] = rest if rest > fraction[f] else fraction[f]
            infinite[f] += abs(value) == np.inf
            missing[f] += not finite
    return facts

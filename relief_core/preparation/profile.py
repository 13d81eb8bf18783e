"""One pass over the table that finds each column's extremes, missing cells and grain."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from relief_core.data.names import take_names
from relief_core.data.table import Flags, Floats, Indices, Table
from relief_core.runtime.run import Run

Patch: TypeAlias = tuple[slice, slice]

# A patch of float64 fits the second-level cache.
PATCH_CELLS = 2**17
PATCH_COLUMNS = 512
MOST_WHOLE_ROW_COLUMNS = 2**15
FEWEST_PATCH_ROWS = 16
EVERY_ROW = slice(None)
# How two patches' facts combine. See `_survey`.
_MERGES = (np.fmax, np.fmax, np.fmax, np.fmax, np.add)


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

    def names(self, chosen: Flags) -> Sequence[str]:
        return take_names(self.table.names, self.positions[chosen])


def patches(table: Table, n_columns: int) -> list[Patch]:
    """Cuts a dense table into pieces that are quick to read, whatever its layout."""
    # Whole rows of a row-major table need no copy.
    whole_rows = table.values.flags.c_contiguous and n_columns <= MOST_WHOLE_ROW_COLUMNS
    width = max(1, n_columns if whole_rows else min(n_columns, PATCH_COLUMNS))
    height = max(PATCH_CELLS // width, FEWEST_PATCH_ROWS)
    return list(product(_slices(table.n_rows, height), _slices(n_columns, width)))


def strips(table: Table, n_columns: int) -> list[slice]:
    """Runs of whole columns, a few patches each."""
    height = table.n_rows
    if sparse.issparse(table.values):
        height = table.values.nnz // table.values.shape[1] + 1
    return _slices(n_columns, max(1, 2 * PATCH_CELLS // height))


def _slices(length: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def _cells(table: Table, rows: slice, positions: Indices) -> Any:
    """The table's own memory if possible. `positions` must rise."""
    first, last = int(positions[0]), int(positions[-1])
    adjacent = last - first + 1 == len(positions)
    return table.values[rows, slice(first, last + 1) if adjacent else positions]


def read(table: Table, rows: slice, positions: Indices) -> Floats:
    """Some cells of a dense table as row-major float64, only to be read."""
    cells = _cells(table, rows, positions)
    # numba would compile every kernel a second time for a read-only array.
    return np.require(cells, np.float64, ["C_CONTIGUOUS", "WRITEABLE", "ENSUREARRAY"])


def sorted_columns(table: Table, rows: slice, positions: Indices) -> Floats:
    """Of a dense table, each as a row."""
    cells = np.array(_cells(table, rows, positions).T, np.float64, order="C")
    cells.sort()
    return cells


def profile(table: Table, positions: Indices, categorical: Flags, run: Run) -> Columns:
    if sparse.issparse(table.values):
        facts = _survey_sparse(table.values[:, positions])
    else:
        facts, pieces = np.zeros((5, len(positions))), patches(table, len(positions))
        facts[:2] = -np.inf
        found = run.map(lambda at: _survey(_cells(table, at[0], positions[at[1]])), pieces)
        for (_, strip), piece in zip(pieces, found, strict=True):
            for merge, merged, fact in zip(_MERGES, facts[:, strip], piece, strict=False):
                merge(merged, fact, out=merged)
    low, high, fraction, infinite, missing = facts
    known = table.n_rows - missing
    return Columns(table, positions, categorical, -low, high, known, fraction == 0, infinite > 0)


def _survey(cells: Any) -> list[Any]:
    """Per column: minus the lowest, the highest, any fraction, any infinity, and how many are
    missing. Trailing facts that are all 0 are left out."""
    if cells.dtype.kind != "f":
        return [-_down(np.minimum, cells).astype(np.float64), _down(np.maximum, cells)]
    low, high = _down(np.fmin, cells), _down(np.fmax, cells)
    if (infinite := np.isinf(low) | np.isinf(high)).any():
        low, high, fraction, _, missing = _survey(np.where(np.isinf(cells), np.nan, cells))
        return [low, high, fraction, infinite, missing]
    if not (fraction := np.floor(low) < low).all():
        fraction = _down(np.maximum, np.floor(cells) < cells)
    is_missing = np.isnan(cells)
    missing = is_missing.sum(axis=0, dtype=np.int32) if is_missing.any() else 0
    return [-low, high, fraction, infinite, missing]


def _down(operation: np.ufunc, cells: Any) -> Any:
    """Reduces each column. numpy is slow on short rows, so it is given several side by side."""
    count, width = PATCH_COLUMNS // cells.shape[1], cells.shape[1]
    if cells.flags.c_contiguous and len(cells) > count > 1:
        whole = len(cells) - len(cells) % count
        folded = operation.reduce(cells[:whole].reshape(-1, count * width))
        cells = np.concatenate([folded.reshape(count, width), cells[whole:]])
    return operation.reduce(cells)


def _survey_sparse(cells: Any) -> Floats:
    lengths, values = np.diff(cells.indptr), cells.data.astype(np.float64)
    facts, stored, known = np.zeros((5, len(lengths))), lengths > 0, np.isfinite(values)
    facts[:2, lengths == cells.shape[0]] = -np.inf
    finite = np.where(known, values, np.nan)
    by_cell = -finite, finite, np.floor(finite) < finite, np.isinf(values), ~known * 1.0
    for merge, merged, fact in zip(_MERGES, facts, by_cell, strict=True):
        merged[stored] = merge(merged[stored], merge.reduceat(fact, cells.indptr[:-1][stored]))
    return facts

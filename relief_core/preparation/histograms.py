"""Many columns' distinct values at once, so that a wide table needs no loop over its columns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from relief_core.data.table import Floats, Indices
from relief_core.preparation.profile import EVERY_ROW, Columns, sorted_columns


@dataclass(frozen=True)
class Histograms:
    """Column c's known values, rising, are `values[starts[c]:starts[c + 1]]`."""

    starts: Indices
    values: Floats
    counts: Indices

    @cached_property
    def sizes(self) -> Indices:
        return np.diff(self.starts)

    def spread(self, by_column: Any) -> Any:
        """Repeats each column's number for each of its values."""
        return np.repeat(by_column, self.sizes)

    def reduce(self, operation: np.ufunc, by_value: Any) -> Any:
        return operation.reduceat(by_value, self.starts[:-1])

    def mean(self, by_value: Any) -> Floats:
        """Over each column's cells."""
        totals = self.reduce(np.add, by_value * self.counts)
        return np.asarray(totals / self.reduce(np.add, self.counts))

    def median(self, by_value: Floats) -> Floats:
        ends, known = self.counts.cumsum(), self.reduce(np.add, self.counts)
        middle = known.cumsum() - known + [(known - 1) // 2, known // 2]
        return np.asarray(by_value[ends.searchsorted(middle, "right")].mean(axis=0))

    def mode(self, by_value: Floats) -> Floats:
        """Of several, the lowest."""
        commonest = self.counts == self.spread(self.reduce(np.maximum, self.counts))
        return np.asarray(self.reduce(np.minimum, np.where(commonest, by_value, np.inf)))


def histograms(columns: Columns, chosen: Indices) -> Histograms:
    """Of some columns that each have a known cell, within their `low` and `high`."""
    table, positions = columns.table, columns.positions[chosen]
    if sparse.issparse(table.values):
        stored = table.values[:, positions]
        # Each column's zeros are one entry, after the stored cells.
        lengths, each = np.diff(stored.indptr), np.arange(len(chosen))
        owners = np.concatenate([each.repeat(lengths), each])
        values = np.concatenate([stored.data, np.zeros(len(chosen))])
        counts = np.concatenate([np.ones(stored.nnz, np.intp), table.n_rows - lengths])
        order = np.lexsort([values, owners])
        owners, values, counts = owners[order], values[order], counts[order]
    else:
        cells = sorted_columns(table, EVERY_ROW, positions)
        is_new = np.ones(cells.shape, bool)
        np.not_equal(cells[:, 1:], cells[:, :-1], out=is_new[:, 1:])
        firsts = np.flatnonzero(is_new)
        owners, values = np.arange(len(cells)).repeat(is_new.sum(axis=1)), cells.ravel()[firsts]
        counts = np.diff(firsts, append=cells.size)
    if not (known := np.isfinite(values) & (counts > 0)).all():
        owners, values, counts = owners[known], values[known], counts[known]
    values = values.clip(columns.low[chosen][owners], columns.high[chosen][owners])
    if not (differs := (values[1:] != values[:-1]) | (owners[1:] != owners[:-1])).all():
        firsts = np.flatnonzero(np.append(True, differs))
        owners, values, counts = owners[firsts], values[firsts], np.add.reduceat(counts, firsts)
    return Histograms(owners.searchsorted(np.arange(len(chosen) + 1)), values, counts)

"""Columns as ranks, and categories in order of their frequency."""

import numpy as np

from relief_core.data.table import Floats, Indices
from relief_core.runtime.compiling import kernel


def mid_ranks(counts: Floats | Indices) -> Floats:
    """From the counts of values in rising order, along the last axis, to their ranks in 0..1.

    Equal values share their mean rank.
    """
    total = np.maximum(counts.sum(axis=-1, keepdims=True), 1)
    return np.asarray((counts.cumsum(axis=-1) - counts / 2) / total)


def rank_cells(cells: Floats) -> Floats:
    """Each cell's `mid_ranks`, along the last axis. Missing cells stay NaN."""
    lines = np.array(cells, np.float64, order="C", ndmin=2)
    # numpy's vector sort gives up at the first NaN.
    _rank_in_place(lines, np.where(lines == lines, lines, np.inf).argsort())
    return lines.reshape(cells.shape)


@kernel
def _rank_in_place(lines: Floats, orders: Indices) -> None:
    for at in range(len(lines)):
        line, order, first = lines[at], orders[at], 0
        known = np.count_nonzero(line == line)
        while first < known:
            stop = first + 1
            while stop < known and line[order[stop]] == line[order[first]]:
                stop += 1
            for tied in range(first, stop):
                line[order[tied]] = (first + stop) / 2 / known
            first = stop


def common_levels(column: Floats, most: int) -> Indices:
    """Codes from 0, commonest level first. Those past `most` share the last; missing is -1."""
    known = ~np.isnan(column)
    _, first_seen, inverse, counts = np.unique(
        column[known], return_index=True, return_inverse=True, return_counts=True
    )
    # Ties go by first appearance, so that two copies of a column merge the same levels.
    order = np.argsort(np.lexsort((first_seen, -counts)))
    codes = np.full(len(column), -1)
    codes[known] = np.minimum(order, most - 1)[inverse]
    return codes

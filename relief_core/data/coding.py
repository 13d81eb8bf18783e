"""Columns as ranks, and categories in order of their frequency."""

import numpy as np

from relief_core.data.table import Floats, Indices


def mid_ranks(counts: Floats | Indices) -> Floats:
    """From the counts of values in rising order, along the last axis, to their ranks in 0..1.

    Equal values share their mean rank.
    """
    total = np.maximum(counts.sum(axis=-1, keepdims=True), 1)
    return np.asarray((counts.cumsum(axis=-1) - counts / 2) / total)


def rank_cells(column: Floats) -> Floats:
    """Each cell's `mid_ranks`. Missing cells stay NaN."""
    known, ranks = ~np.isnan(column), np.full(len(column), np.nan)
    _, inverse, counts = np.unique(column[known], return_inverse=True, return_counts=True)
    ranks[known] = mid_ranks(counts)[inverse]
    return ranks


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

"""Which rows of a fetched file are new.

An export may be cumulative, rolling or wholly fresh, in any order, and nothing says which. Where
rows are distinctive, as with any measured number, a row is new unless it has been seen. Where equal
rows arise by chance, as with a few categories, that would throw away real rows and skew the rest,
so there the file as a whole is matched with the one before.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from relief_core.data.table import Flags, Table

Prints: TypeAlias = NDArray[np.uint64]

# Rows count as distinctive while at most this share of new ones would equal a known one by chance.
MOST_MISTAKEN = 0.02
# Shorter runs of equal rows may be chance.
SHORTEST_OVERLAP = 20
CELLS_AT_ONCE = 2**22


def fingerprints(table: Table) -> Prints:
    """A number for each row, equal for equal rows of this table."""
    factors = np.random.default_rng(0).integers(2**64, size=len(table.names), dtype=np.uint64) | 1
    if sparse.issparse(table.values):
        cells = table.values
        mixed = sparse.csc_array((_mixed(cells.data), cells.indices, cells.indptr), cells.shape)
        return np.asarray(mixed @ factors, np.uint64)
    step = max(1, CELLS_AT_ONCE // len(factors))
    starts = range(0, max(table.n_rows, 1), step)
    parts = [_mixed(table.values[at : at + step]) @ factors for at in starts]
    return np.concatenate(parts)


def _mixed(cells: NDArray[np.floating]) -> Prints:
    """Scatters each cell's bits. Zero stays zero, so a stored zero equals an implied one."""
    bits = np.where(np.isfinite(cells), cells.astype(np.float64) + 0.0, np.nan).view(np.uint64)
    for _ in range(2):
        bits = (bits ^ (bits >> 32)) * np.uint64(0x9E3779B97F4A7C15)
    return np.asarray(bits ^ (bits >> 32), np.uint64)


def equal_chance(rows: Prints) -> float:
    """Roughly how likely two independent rows are to be equal.

    It counts kinds of row, so that one idle reading repeated all night is a single coincidence.
    """
    counts = np.unique(rows, return_counts=True)[1]
    return 2 * int(np.count_nonzero(counts > 1)) / max(len(counts), 1) ** 2


def unseen(rows: Prints, seen: Prints, latest: int, chance: float) -> Flags:
    """Flags the new `rows`. The last `latest` of `seen` are the file before.

    `chance` is the baseline's `equal_chance`, as a small file shows too little of it.
    """
    before, chance = seen[len(seen) - latest :], max(chance, equal_chance(rows))
    for known in (seen, before):
        mistaken = chance * len(np.unique(known))
        if mistaken <= MOST_MISTAKEN:
            return beyond(rows, known)
    positions = np.arange(len(rows))
    appended, prepended = _overlap(before, rows), _overlap(rows, before)
    if max(appended, prepended) >= min(SHORTEST_OVERLAP, latest, len(rows)):
        return positions >= appended if appended >= prepended else positions < len(rows) - prepended
    is_cumulative = not beyond(before, rows).any()
    if is_cumulative or np.isin(rows, before).mean() > 1.5 * mistaken + 0.1:
        return beyond(rows, before)
    return np.ones(len(rows), bool)


def beyond(rows: Prints, others: Prints) -> Flags:
    """Flags what is left of `rows` once each of `others` has cancelled its first equal."""
    order, others = np.argsort(rows, kind="stable"), np.sort(others)
    ordered = rows[order]
    earlier_equals = np.arange(len(rows)) - np.searchsorted(ordered, ordered)
    known = np.searchsorted(others, ordered, "right") - np.searchsorted(others, ordered)
    left = np.empty(len(rows), bool)
    left[order] = earlier_equals >= known
    return left


def _overlap(first: Prints, second: Prints) -> int:
    """The longest end of `first` that `second` begins with, by polynomial hashes of them all."""
    size = min(len(first), len(second))
    powers = np.cumprod(np.full(size, 0xD6E8FEB86659FD93, np.uint64))
    ends = np.cumsum((first[len(first) - size :] * powers)[::-1])
    shifts = np.concatenate([np.ones(1, np.uint64), powers])[:size][::-1]
    beginnings = np.cumsum(second[:size] * powers) * shifts
    for length in np.flatnonzero(ends == beginnings)[::-1] + 1:
        if np.array_equal(first[-length:], second[:length]):
            return int(length)
    return 0

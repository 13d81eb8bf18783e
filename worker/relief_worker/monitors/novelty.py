"""Which rows of a fetched file are new.

An export may be cumulative, rolling or wholly fresh, in any order, and nothing says which. Where
rows are distinctive, as with any measured number, a row is new unless it has been seen. Where equal
rows arise by chance, as with a few categories, that would throw away real rows and skew the rest,
so there the file as a whole is matched with the one before.
"""

import numpy as np
from scipy import sparse

from relief_core.data.table import Flags, Floats, Indices, Table
from relief_core.engine.duplicates import Fingerprints, cell_hash
from relief_core.runtime.compiling import kernel

# Rows count as distinctive while at most this share of new ones would equal a known one by chance.
MOST_MISTAKEN = 0.02
# Shorter runs of equal rows may be chance.
SHORTEST_OVERLAP = 20
CELLS_AT_ONCE = 2**22


def fingerprints(table: Table) -> Fingerprints:
    """The engine's row hash over the cells that are not zero, so sparse and dense tables agree."""
    hashes = np.zeros(table.n_rows, np.uint64)
    step = table.n_rows if sparse.issparse(table.values) else CELLS_AT_ONCE // len(table.names)
    for at in range(0, table.n_rows, max(step, 1)):
        cells = sparse.coo_array(table.values[at : at + step])
        values = np.where(np.isfinite(cells.data), cells.data.astype(np.float64), np.nan)
        _add_hashes(hashes[at:], cells.row.astype(np.intp), cells.col.astype(np.intp), values)
    return hashes


@kernel
def _add_hashes(hashes: Fingerprints, rows: Indices, columns: Indices, values: Floats) -> None:
    for at in np.flatnonzero(values):
        hashes[rows[at]] += cell_hash(values[at], columns[at])


def equal_chance(rows: Fingerprints) -> float:
    """Roughly how likely two independent rows are to be equal.

    It counts kinds of row, so that one idle reading repeated all night is a single coincidence.
    """
    counts = np.unique(rows, return_counts=True)[1]
    return 2 * int(np.count_nonzero(counts > 1)) / max(len(counts), 1) ** 2


def unseen(rows: Fingerprints, seen: Fingerprints, latest: int, chance: float) -> Flags:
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


def beyond(rows: Fingerprints, others: Fingerprints) -> Flags:
    """Flags what is left of `rows` once each of `others` has cancelled its first equal."""
    order, others = np.argsort(rows, kind="stable"), np.sort(others)
    ordered = rows[order]
    earlier_equals = np.arange(len(rows)) - np.searchsorted(ordered, ordered)
    known = np.searchsorted(others, ordered, "right") - np.searchsorted(others, ordered)
    left = np.empty(len(rows), bool)
    left[order] = earlier_equals >= known
    return left


def _overlap(first: Fingerprints, second: Fingerprints) -> int:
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

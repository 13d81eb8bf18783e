"""Which rows belong together: copies of one row, a `group`, and neighbours in time.

Such rows are not separate evidence. The significance test, drift checks and cross-validation
folds all learn of them here.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from relief_core.data.notes import Note, counted
from relief_core.data.table import Indices
from relief_core.preparation.prepared import Prepared
from relief_core.stats.dependence.copies import find_originals, find_replicates
from relief_core.stats.dependence.order import find_block_length


@dataclass(frozen=True)
class Dependence:
    """`originals` holds the first row of which each row is a copy, or else the row itself.

    `groups` holds a code for each row: from the `group` column, or else shared by replicates,
    which have the same features. `block_length` is the number of consecutive rows that are alike
    because they are close in time: 1 if the rows are in no such order. `moments` holds each
    row's place in time, where that is not its place in the file.
    """

    originals: Indices
    groups: Indices | None = None
    block_length: int = 1
    moments: Indices | None = None

    @property
    def ordered(self) -> bool:
        return self.block_length > 1

    @cached_property
    def distinct(self) -> Indices:
        """The rows that are no copy of an earlier one."""
        return np.flatnonzero(self.originals == np.arange(len(self.originals)))

    @cached_property
    def units(self) -> Indices:
        """A number for each row, from 0 without gaps. Rows that share one must stay together.

        A unit is a group if there are groups, else a block of time, else a row with its copies.
        """
        if self.groups is not None:
            return np.unique(self.groups, return_inverse=True)[1]
        places = np.empty_like(self.originals)
        places[self.in_time_order(self.distinct)] = np.arange(len(self.distinct))
        return places[self.originals] // self.block_length

    def in_time_order(self, rows: Indices) -> Indices:
        return np.sort(rows) if self.moments is None else rows[self.moments[rows].argsort()]

    @property
    def notes(self) -> list[Note]:
        found = {}
        if copies := len(self.originals) - len(self.distinct):
            found["copies_counted_once"] = (
                f"Took {counted(copies, 'row')} to be copied from another. A copy is no further "
                "evidence, so it was counted together with its original."
            )
        if self.groups is not None:
            found["grouped_rows"] = (
                f"The rows fall into {self.units.max() + 1:,} groups. What the rows of a group "
                "have in common counts as evidence once."
            )
        if self.ordered:
            found["time_ordered"] = (
                f"Rows resemble their neighbours in the file, up to about {self.block_length:,} "
                "rows away, so they were taken to be in time order and not independent."
            )
        return [Note(code=code, message=message) for code, message in found.items()]


def find_dependence(prepared: Prepared, breaks: Sequence[int] = ()) -> Dependence:
    """`breaks` are the rows at which another file begins: a jump there is not time order."""
    if not prepared.space.n_features:
        return Dependence(np.arange(prepared.space.n_rows), prepared.groups)
    groups = prepared.groups if prepared.groups is not None and np.ptp(prepared.groups) else None
    unordered = Dependence(find_originals(prepared, groups))
    if prepared.independent_rows:
        return Dependence(unordered.originals)
    unordered = replace(unordered, moments=_moments(prepared))
    rows = unordered.in_time_order(unordered.distinct)
    if groups is None:
        groups = find_replicates(prepared.space, rows)
    series = np.searchsorted(np.asarray(breaks), rows, side="right")
    if groups is not None:
        series += groups[rows] * (len(breaks) + 1)
    by_series = np.argsort(series, kind="stable")
    block_length = find_block_length(prepared, rows[by_series], series[by_series])
    moments = unordered.moments if block_length > 1 else None
    return Dependence(unordered.originals, groups, block_length, moments)


def _moments(prepared: Prepared) -> Indices | None:
    """Rows of the same time go by their cells, so that the file's order changes nothing."""
    if prepared.times is None:
        return None
    return np.asarray(np.lexsort([prepared.space.fingerprints, prepared.times]).argsort())

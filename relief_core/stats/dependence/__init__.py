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
from relief_core.runtime.run import Run
from relief_core.stats.dependence.copies import find_originals, find_replicates
from relief_core.stats.dependence.group_column import find_group_column
from relief_core.stats.dependence.near_copies import find_near_copies
from relief_core.stats.dependence.order import find_block_length


@dataclass(frozen=True)
class Dependence:
    """`originals` holds the first row of which each row is a copy, or else the row itself.

    `groups` holds a code for each row: from the job's `group`, from a `group_column` that was
    found, which is the space's `group_feature` if it is scored, or shared by replicates, which
    have the same features, or by `near_copies`.

    `block_length` is the number of consecutive rows that are alike
    because they are close in time: 1 if the rows are in no such order. `moments` holds each
    row's place in time, where that is not its place in the file.
    """

    originals: Indices
    groups: Indices | None = None
    block_length: int = 1
    moments: Indices | None = None
    group_column: str | None = None
    group_feature: int | None = None
    near_copies: bool = False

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
        positions = np.empty_like(self.originals)
        positions[self.in_time_order(self.distinct)] = np.arange(len(self.distinct))
        return positions[self.originals] // self.block_length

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
            found["grouped_rows"] = self._on_groups()
        if self.ordered:
            order = "the file" if self.moments is None else "time"
            found["time_ordered"] = (
                f"Rows resemble their neighbours in {order}, up to about {self.block_length:,} "
                "rows away, so they were taken to be in time order and not independent."
            )
        return [Note(code=code, message=message) for code, message in found.items()]

    def _on_groups(self) -> str:
        groups = f"{self.units.max() + 1:,} groups"
        once = "What the rows of a group have in common counts as evidence once."
        cure = "Set `group` to choose the groups, or `independent_rows` if there are none."
        if self.group_column is not None:
            return f"The column '{self.group_column}' seems to identify {groups}. {once} {cure}"
        if self.near_copies:
            return f"The rows fall into {groups} of near copies. {once} {cure}"
        return f"The rows fall into {groups}. {once}"


def find_dependence(
    prepared: Prepared, breaks: Sequence[int] = (), run: Run | None = None
) -> Dependence:
    """`breaks` are the rows at which another file begins: a jump there is not time order."""
    if not prepared.space.n_features:
        return Dependence(np.arange(prepared.space.n_rows), prepared.groups)
    groups = prepared.groups if prepared.groups is not None and np.ptp(prepared.groups) else None
    found = Dependence(find_originals(prepared, groups), groups)
    if prepared.independent_rows:
        return found
    if groups is None:
        found = _with_groups(prepared, found)
    found = _with_time_order(prepared, found, breaks)
    # Neighbours in time are near too, and blocks of time already hold them together.
    if found.groups is None and not found.ordered:
        clumps = find_near_copies(prepared, found.distinct, run or Run())
        if clumps is not None:
            groups = clumps[np.searchsorted(found.distinct, found.originals)]
            return replace(found, groups=groups, near_copies=True)
    return found


def _with_groups(prepared: Prepared, found: Dependence) -> Dependence:
    position = find_group_column(prepared, found.distinct)
    if position is None:
        return replace(found, groups=find_replicates(prepared.space, found.distinct))
    values = prepared.table.column(position)[found.originals]
    features = np.flatnonzero(prepared.columns == position)
    return replace(
        found,
        groups=np.unique(values, return_inverse=True, equal_nan=False)[1][found.originals],
        group_column=prepared.table.names[position],
        group_feature=int(features[0]) if len(features) else None,
    )


def _with_time_order(prepared: Prepared, found: Dependence, breaks: Sequence[int]) -> Dependence:
    timed = found
    if prepared.times is not None:
        # Rows of the same time go by their cells, so that the file's order changes nothing.
        order = np.lexsort([prepared.space.fingerprints, prepared.times])
        timed = replace(found, moments=order.argsort())
    rows = timed.in_time_order(found.distinct)
    series = np.searchsorted(np.asarray(breaks), rows, side="right")
    if found.groups is not None:
        series += found.groups[rows] * (len(breaks) + 1)
    by_series = np.argsort(series, kind="stable")
    block_length = find_block_length(prepared, rows[by_series], series[by_series])
    return replace(timed, block_length=block_length) if block_length > 1 else found

"""A table that remembers which of its numeric columns were dates, to write them back as dates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from relief_core.data.table import Indices, Table

TimeKind: TypeAlias = Literal["date", "datetime", "time"]
SECONDS_PER_DAY = 86_400


@dataclass(frozen=True)
class TimedTable(Table):
    """The columns named in `times` hold seconds since 1970 in UTC, or since midnight.

    `times` is no argument, so that `dataclasses.replace` forgets it: a date that has been scaled
    by a weight is only a number.
    """

    times: dict[str, TimeKind] = field(init=False, default_factory=dict)

    def take_rows(self, rows: Indices) -> Table:
        return with_times(super().take_rows(rows), self.times)

    def take_columns(self, positions: Sequence[int] | Indices) -> Table:
        return with_times(super().take_columns(positions), self.times)


def with_times(table: Table, times: Mapping[str, TimeKind]) -> Table:
    timed = TimedTable(table.names, table.values, table.levels)
    timed.times.update(times)
    return timed


def times_of(table: Table) -> dict[int, TimeKind]:
    """The kind of each date or time column, by position."""
    times = table.times if isinstance(table, TimedTable) else {}
    return {table.positions[name]: kind for name, kind in times.items() if name in table.positions}

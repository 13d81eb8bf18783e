"""A table that remembers which of its numeric columns were dates, to write them back as dates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from relief_core.table import Indices, Table

TimeKind: TypeAlias = Literal["date", "datetime", "time"]
SECONDS_PER_DAY = 86_400


@dataclass(frozen=True)
class TimedTable(Table):
    """The columns named in `times` hold seconds since 1970 in UTC, or since midnight."""

    times: Mapping[str, TimeKind] = field(default_factory=dict)

    def take_columns(self, positions: Sequence[int] | Indices) -> "TimedTable":
        taken = super().take_columns(positions)
        return TimedTable(taken.names, taken.values, taken.levels, self.times)


def times_of(table: Table) -> dict[int, TimeKind]:
    """The kind of each date or time column, by position."""
    times = table.times if isinstance(table, TimedTable) else {}
    return {table.positions[name]: kind for name, kind in times.items() if name in table.positions}

"""When rows happened: the columns that tell the time, and rows in the order of one."""

from datetime import UTC, datetime, timedelta

import numpy as np

from relief_core.data.table import Flags, Floats, Table
from relief_core.preparation.prepared import Prepared

# Dates are read as seconds since 1970. Plain numbers between 1979 and 2100 are taken for dates too,
RECENT_SECONDS = (3e8, 4.1e9)
# and those named as the `time` only have to be too large for a count of steps.
NAMED_SECONDS = (1e7, 1e10)
NEARLY_ALL = 0.9
FEWEST_TICKS = 50
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def clocks(prepared: Prepared) -> list[str]:
    """The features that hold dates or count the rows, finest first. New rows always lie beyond."""
    table, ticks = prepared.table, {}
    numeric = np.flatnonzero(~prepared.categorical)
    # A few rows rule out most columns of a wide table: those that repeat and are no dates.
    first = table.take_rows(np.arange(min(table.n_rows, FEWEST_TICKS)))
    cells = np.sort(first.dense(prepared.columns[numeric]), axis=0)
    steps = np.diff(cells, axis=0)
    possible = (cells[0] >= RECENT_SECONDS[0]) | ((steps != 0).mean(axis=0) >= NEARLY_ALL)
    dates = [position for position, kind in table.times.items() if kind != "time"]
    possible |= np.isin(prepared.columns[numeric], dates)
    for position in prepared.columns[numeric[possible]].tolist():
        values = table.column(position)
        distinct = np.unique(values[~np.isnan(values)])
        dated = RECENT_SECONDS[0] <= distinct[0] and distinct[-1] <= RECENT_SECONDS[1]
        if dated or position in dates or _counts(distinct, table.n_rows):
            ticks[table.names[position]] = len(distinct)
    return sorted(ticks, key=lambda name: (-ticks[name], name))


def _counts(distinct: Floats, n_rows: int) -> bool:
    """Whether nearly every row has its own value, one even step after another."""
    if len(distinct) < max(FEWEST_TICKS, NEARLY_ALL * n_rows):
        return False
    steps = np.diff(distinct / 2)
    return bool(np.isclose(steps, steps[len(steps) // 2], rtol=1e-3, atol=0).mean() >= NEARLY_ALL)


def times(table: Table, time: str | None) -> Floats:
    """NaN for every row if the table has no such column of dates or numbers."""
    position = table.positions.get(time or "")
    if position is None or position in table.levels:
        return np.full(table.n_rows, np.nan)
    return table.column(position)


def in_order(table: Table, time: str | None) -> Table:
    order = np.argsort(times(table, time), kind="stable")
    return table if (np.diff(order) > 0).all() else table.take_rows(order)


def is_date(seconds: Floats) -> Flags:
    return abs(seconds) < NAMED_SECONDS[1]


def span(seconds: Floats) -> tuple[datetime, datetime] | None:
    """The first and last of some `times`, if those are dates."""
    known = seconds[is_date(seconds)]
    if not len(known) or abs(known).max() < NAMED_SECONDS[0]:
        return None
    return _EPOCH + timedelta(seconds=known.min()), _EPOCH + timedelta(seconds=known.max())

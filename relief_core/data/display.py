"""A column's values as a person would write them."""

import numpy as np

from relief_core.data.table import SECONDS_PER_DAY, Table


def show_number(value: float) -> str:
    return f"{value:.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def show_range(table: Table, position: int, low: float, high: float) -> str:
    """One label, number or date, or two with "to" between them."""
    ends = [_show_value(table, position, value) for value in (low, high)]
    return " to ".join(dict.fromkeys(ends))


def _show_value(table: Table, position: int, value: float) -> str:
    if position in table.levels:
        return table.levels[position][int(value)]
    if position not in table.times:
        return show_number(value)
    kind = table.times[position]
    moment = str(np.datetime64(int(value % SECONDS_PER_DAY if kind == "time" else value), "s"))
    day, time = moment.split("T")
    return {"date": day, "time": time}.get(kind, f"{day} {time}")

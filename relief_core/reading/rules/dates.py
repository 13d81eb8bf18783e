"""Dates and times of day, as seconds."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from relief_core.data.table import SECONDS_PER_DAY, Floats, TimeKind
from relief_core.reading.rules.slices import in_slices

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*\.?"
_YEAR = r"(?:1[6-9]|2[0-2]|99)[0-9]{2}"
_ANY_YEAR = rf"(?:{_YEAR}|[0-9]{{2}})"
_DAY = r"[0-3]?[0-9]"
_DATE = "|".join(
    [
        rf"{_YEAR}[-/.年] ?{_DAY}[-/.月] ?{_DAY}日?",
        rf"{_DAY}[-/]{_DAY}[-/]{_ANY_YEAR}",
        rf"{_DAY}\. ?{_DAY}\. ?{_YEAR}",
        r"[0-3][0-9]\.[01][0-9]\.[0-9]{2}",  # 1.2.10 is a version
        rf"{_DAY}\.?[- /]?{_MONTH}[- /,]*{_ANY_YEAR}",
        rf"{_MONTH} {_DAY}(?:st|nd|rd|th)?,? {_YEAR}",
        rf"{_YEAR}[-/](?:0[1-9]|1[0-2])|{_YEAR}年{_DAY}月|{_MONTH}[- ]{_YEAR}",
    ]
)
_CLOCK = (
    r"(?P<hour>[0-2]?[0-9]):(?P<minute>[0-5][0-9])(?::(?P<second>[0-6][0-9](?:[.,][0-9]+)?))?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|gmt)? ?(?:(?P<zone>[+-][0-9]{2}):?(?P<zone_minute>[0-9]{2})?)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_PARTS = rf"^{_WEEKDAY}(?P<date>{_DATE})?(?:(?:^|t|[, :]+){_CLOCK})?$"
_DOTTED = r"^[0-9]{1,2}\."
_DOTTED_MONTH_FIRST = rf"{_DOTTED} ?(1[3-9]|[23][0-9])\."
# Wider than what can be parsed: the rest is left out, and never becomes categories.
SHAPE = (
    rf"(?i)^{_WEEKDAY}(?:{_DATE})(?:$|[t, :]+.{{0,3}}[0-9]{{1,2}}[:.h时][0-9]{{2}}.{{0,30}}$)"
    r"|^[0-2]?[0-9]:[0-5][0-9](?::[0-6][0-9](?:[.,][0-9]+)?)? ?(?:[ap]m)?$"
    rf"|^{_WEEKDAY}{_MONTH} +{_DAY} [0-9:]{{8}} .{{0,10}}{_YEAR}$"
    rf"|^{_DAY}\.?[- ]\p{{L}}{{3,9}}\.?[- ]{_YEAR}$"
)


@dataclass(frozen=True)
class Moments:
    seconds: Floats
    """NaN where the text is no real date or time."""
    kind: TimeKind
    ambiguous: bool
    """Day and month could be swapped, and every date would still be real."""


def parse(text: pl.Series, day_first: bool | None) -> Moments:
    parts = in_slices(text.to_frame("text"), _date_and_clock)
    clock = parts["clock"]
    if parts["date"].is_null().all():
        return Moments(clock.to_numpy(), "time", ambiguous=False)
    if day_first is None and parts["date"].str.contains(_DOTTED).all():
        # Where dates are written with dots the day comes first, unless the column denies it.
        day_first = not parts["date"].str.contains(_DOTTED_MONTH_FIRST).any()
    orders = [True, False] if day_first is None else [day_first]
    readings = sorted((_days(parts["date"], order) for order in orders), key=pl.Series.null_count)
    best, other = readings[0], readings[-1]
    seconds = best.to_numpy().astype(np.float64) * SECONDS_PER_DAY + clock.fill_null(0).to_numpy()
    return Moments(
        seconds,
        "date" if clock.is_null().all() else "datetime",
        ambiguous=best.null_count() == other.null_count() and not best.equals(other),
    )


def _date_and_clock(spellings: pl.LazyFrame) -> pl.LazyFrame:
    parts = pl.col("text").str.to_lowercase().str.extract_groups(_PARTS).struct.unnest()
    return spellings.select(parts).select("date", clock=_clock_seconds())


def _clock_seconds() -> pl.Expr:
    def number(part: str) -> pl.Expr:
        return pl.col(part).str.replace(",", ".").cast(pl.Float64)

    half, hour = pl.col("half"), number("hour")
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    zone_sign = 1 - 2 * pl.col("zone").str.starts_with("-").cast(pl.Int8)
    zone = number("zone") * 60 + zone_sign * number("zone_minute").fill_null(0)
    return (hour * 60 + number("minute") - zone.fill_null(0)) * 60 + number("second").fill_null(0)


def _days(dates: pl.Series, day_first: bool) -> pl.Series:
    """Days since 1970. Each form is rewritten as year-month-day, which one format then parses."""
    date = pl.col("date")
    n = "([0-9]{1,2})"
    rewrites = [
        (rf"^{n}[-/.] ?{n}[-/.] ?([0-9]+)$", "$3 $2 $1" if day_first else "$3 $1 $2"),
        (rf"^{n}\.?[- /]?([a-z]{{3}})[^0-9]*([0-9]+)$", "$3 $2 $1"),
        (rf"^([a-z]{{3}})[^0-9]*{n}[^0-9]+([0-9]{{4}})$", "$3 $1 $2"),
        (r"^([a-z]{3})[^0-9]*([0-9]{4})$", "$2 $1 1"),
        (rf"^([0-9]{{4}})[-/年]{n}月?$", "$1 $2 1"),
        # Two-digit years, as POSIX reads them.
        (r"^(69|[7-9][0-9]) ", "19${1} "),
        (r"^([0-9]{2}) ", "20${1} "),
    ]
    for pattern, replacement in rewrites:
        date = date.str.replace(pattern, replacement)
    date = date.str.replace_many(_MONTHS, [str(month) for month in range(1, 13)])
    date = date.str.strip_suffix("日").str.replace_all("[^0-9]+", "-")
    distinct = dates.unique().to_frame()
    days = distinct.with_columns(days=date.str.to_date("%Y-%m-%d", strict=False).cast(pl.Int32))
    return dates.to_frame().join(days, on="date", how="left", maintain_order="left")["days"]

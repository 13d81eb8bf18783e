"""A shortcut for long columns of timestamps, in which nearly every cell is another spelling.

`dates` still says what they mean. It reads a sample, and a format that gives the same answers
reads the rest, many times as fast. A column with any other cell is left to the general rules.
"""

from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl

from relief_core.data.table import Floats
from relief_core.reading.narrow import with_columns
from relief_core.reading.options import ReadOptions
from relief_core.reading.raw import RawTable
from relief_core.reading.rules import dates, missing
from relief_core.reading.rules.notes import NoteLog
from relief_core.runtime.run import Run

_FEWEST_SPELLINGS = 20_000
_SAMPLE = 200
_ROWS_AT_ONCE = 100_000
_DATES = [
    *["%Y-%m-%d ", "%Y-%m-%dT", "%Y/%m/%d ", "%d.%m.%Y ", "%d/%m/%Y ", "%m/%d/%Y "],
    *["%d-%m-%Y ", "%m-%d-%Y ", "%d/%m/%y ", "%m/%d/%y ", "%d %b %Y ", "%d-%b-%Y "],
]
_CLOCKS = [
    *["%H:%M:%S", "%H:%M", "%H:%M:%SZ", "%H:%M:%S%.f", "%H:%M:%S%.fZ", "%H:%M:%S%.f%#z"],
    *["%H:%M:%S%.f UTC", "%I:%M %p", "%I:%M:%S %p"],
]
# A format would take 24 for a year of the first century, and 69 for 2069. `dates` does neither.
_EARLIEST, _LATEST = np.array(["1600", "2069"], "datetime64[s]").astype(float)


def with_timestamps_read(
    raw: RawTable, written: list[str], options: ReadOptions, log: NoteLog
) -> RawTable:
    """`written` holds the names, and is empty for a column that has none."""
    if min(len(raw), len(raw.texts.spellings)) < _FEWEST_SPELLINGS or options.missing is not None:
        return raw
    spellings = pl.Series(raw.texts.spellings)
    labels = {name for name, kind in (options.column_types or {}).items() if kind == "categorical"}
    read = {}
    for position, codes in zip(raw.text_positions.tolist(), raw.texts.codes.T, strict=True):
        if written[position] and written[position] not in labels | raw.annotations:
            format = _format(spellings.gather(codes[:: len(codes) // _SAMPLE]), options.day_first)
            if format and (seconds := _read(spellings.gather(codes), format)) is not None:
                read[position] = seconds
                log.add("dates_as_numbers", written[position])
    if not read:
        return raw
    is_text = np.isin(raw.text_positions, list(read), invert=True)
    return replace(
        raw,
        numbers=with_columns(raw.numbers, read),
        text_positions=raw.text_positions[is_text],
        texts=raw.texts.take_columns(is_text),
        times={**raw.times, **dict.fromkeys(read, "datetime")},
    )


def _format(sample: pl.Series, day_first: bool | None) -> str | None:
    sample = sample.filter(sample.str.contains(dates.SHAPE)).unique()
    if 2 * len(sample) < _SAMPLE:
        return None
    moments = dates.parse(sample, day_first)
    if moments.kind == "datetime" and not moments.ambiguous:
        for format in map("".join, product(_DATES, _CLOCKS)):
            if np.allclose(_seconds(sample, format), moments.seconds, rtol=0, atol=1e-6):
                return format
    return None


def _read(cells: pl.Series, format: str) -> Floats | None:
    slices = [cells.slice(start, _ROWS_AT_ONCE) for start in range(0, len(cells), _ROWS_AT_ONCE)]
    seconds = np.concatenate(list(Run().map(lambda part: _seconds(part, format), slices)))
    others = cells.filter(~((seconds >= _EARLIEST) & (seconds < _LATEST))).unique()
    are_missing = others.to_frame("text").select(missing.among_numbers(pl.first(), None).all())
    return seconds if are_missing.item() else None


def _seconds(cells: pl.Series, format: str) -> Floats:
    moments = cells.str.to_datetime(format, time_unit="us", strict=False, cache=False)
    return np.asarray(moments.cast(pl.Int64).to_numpy() / 1e6)

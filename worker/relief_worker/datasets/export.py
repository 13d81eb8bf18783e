"""Tables as users download them, with their labels, dates and whole numbers back."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import sparse

from relief_core.data.table import SECONDS_PER_DAY, Floats, Table, TimeKind
from relief_core.reading.narrow import EXACT_WHOLE_NUMBERS

# Without it, Excel reads UTF-8 in the machine's legacy encoding.
_BOM = b"\xef\xbb\xbf"
_CSV_BATCH_CELLS = 1_000_000
_PARQUET_BATCH_CELLS = 32_000_000
_TIME_FORMATS = {"date": "%Y-%m-%d", "datetime": "%Y-%m-%d %H:%M:%S%.f", "time": "%H:%M:%S%.f"}


def write_table(table: Table, path: Path, format: Literal["csv", "parquet"]) -> None:
    {"csv": _write_csv, "parquet": _write_parquet}[format](table, path)


def csv_bytes(columns: Mapping[str, Sequence[Any]]) -> bytes:
    """A CSV file of columns of text, numbers, booleans and None."""
    cells = pl.concat([_csv_column(column) for column in columns.values()])
    row_major = np.arange(len(cells)).reshape(len(columns), -1).T.ravel()
    return _csv_header(list(columns)) + _csv_lines(cells.gather(row_major), len(columns))


def _csv_column(column: Sequence[Any]) -> pl.Series:
    cells = pl.Series(column, strict=False)
    if cells.dtype.is_float():
        return _csv_numbers(cells.to_numpy())
    return _csv_text(cells.cast(pl.String))


def _csv_text(texts: pl.Series) -> pl.Series:
    """Text as CSV cells. An apostrophe keeps a spreadsheet from running it as a formula."""
    text = pl.col("text")
    is_number = text.str.contains(r"^[+-][0-9]+(\.[0-9]+)?$")
    is_formula = text.str.contains(r"^(\s*[=+\-@＝＋－＠]|[\t\r\n])") & ~is_number
    # Where Excel splits at semicolons, a formula could also start in the middle of our cell.
    inert = text.str.replace_all(r'([;\r\n][\s"]*)([=+\-@])', "${1}'${2}")
    inert = pl.when(is_formula).then("'" + inert).otherwise(inert)
    quoted = '"' + inert.str.replace_all('"', '""', literal=True) + '"'
    cell = pl.when(text.str.contains(r'[",;\t\r\n]')).then(quoted).otherwise(inert)
    return texts.to_frame("text").select(cell).to_series()


def _csv_numbers(values: Floats) -> pl.Series:
    return pl.Series(values, nan_to_null=True).cast(pl.String).str.strip_suffix(".0")


def _csv_header(names: Sequence[str]) -> bytes:
    return _BOM + _csv_lines(_csv_text(pl.Series(names, dtype=pl.String)), len(names))


def _csv_lines(cells: pl.Series, width: int) -> bytes:
    if cells.is_empty():
        return b""
    lines = cells.fill_null("" if width > 1 else '""').reshape((-1, width)).arr.join(",")
    return str(lines.str.join("\r\n").item()).encode() + b"\r\n"


def _write_csv(table: Table, path: Path) -> None:
    width = len(table.names)
    categorical = np.fromiter(table.levels, np.intp)
    labels = _csv_text(pl.Series(list(chain(*table.levels.values())), dtype=pl.String))
    first_labels = np.cumsum([0, *map(len, table.levels.values())])[:-1]
    times = table.times
    with path.open("wb") as file:
        file.write(_csv_header(table.names))
        for batch in _batches(table, _CSV_BATCH_CELLS):
            cells = _csv_numbers(batch.ravel())
            row_starts = np.arange(len(batch)) * width
            if len(categorical):
                codes = pl.Series((batch[:, categorical] + first_labels).ravel(), nan_to_null=True)
                places = (row_starts[:, None] + categorical).ravel()
                cells.scatter(places, labels.gather(codes.cast(pl.Int64)))
            for position, kind in times.items():
                moments = _moments(batch[:, position])
                cells.scatter(row_starts + position, moments.dt.to_string(_TIME_FORMATS[kind]))
            file.write(_csv_lines(cells, width))


def _write_parquet(table: Table, path: Path) -> None:
    whole = np.ones(len(table.names), bool)
    for batch in _batches(table, _CSV_BATCH_CELLS):
        whole &= ~(
            (np.abs(batch - np.rint(batch)) > 0) | (np.abs(batch) > EXACT_WHOLE_NUMBERS)
        ).any(0)
    labels = {position: pa.array(level, pa.string()) for position, level in table.levels.items()}
    times = table.times

    def column(position: int, values: Floats) -> Any:
        if position in times:
            return _parquet_times(values, times[position])
        numbers = pa.array(values, from_pandas=True)
        if position in labels:
            return labels[position].take(numbers.cast(pa.int64()))
        return numbers.cast(pa.int64()) if whole[position] else numbers

    def frame(batch: Floats) -> Any:
        return pa.table([column(*each) for each in enumerate(batch.T)], names=list(table.names))

    with pq.ParquetWriter(path, frame(np.empty((0, len(table.names)))).schema) as writer:
        for batch in _batches(table, _PARQUET_BATCH_CELLS):
            writer.write_table(frame(batch))


def _parquet_times(seconds: Floats, kind: TimeKind) -> Any:
    moments = _moments(seconds)
    if kind == "datetime":
        return moments.to_arrow()
    return (moments.dt.date() if kind == "date" else moments.dt.time()).to_arrow()


def _moments(seconds: Floats) -> pl.Series:
    # Days are split off first, because seconds times a million is past float64's whole numbers.
    days, rest = (pl.Series(part, nan_to_null=True) for part in np.divmod(seconds, SECONDS_PER_DAY))
    microseconds = days.cast(pl.Int64) * SECONDS_PER_DAY * 10**6 + (rest * 1e6).round().cast(
        pl.Int64
    )
    return microseconds.cast(pl.Datetime("us"))


def _batches(table: Table, cells: int) -> Iterator[Floats]:
    """The rows as float64, a bounded number of cells at a time."""
    values = table.values.tocsr() if sparse.issparse(table.values) else table.values
    step = max(1, cells // len(table.names))
    for start in range(0, table.n_rows, step):
        yield Table(table.names, values[start : start + step]).dense(np.arange(len(table.names)))

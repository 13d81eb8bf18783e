"""Parquet and Arrow files, whose columns have declared types."""

from base64 import b64decode
from collections.abc import Container, Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from relief_core.data.notes import notes_on
from relief_core.data.table import SECONDS_PER_DAY, ColumnType, TimeKind
from relief_core.errors import InputError
from relief_core.reading.formats.source import InputFile, parsing
from relief_core.reading.limits import NoRows
from relief_core.reading.narrow import EXACT_WHOLE_NUMBERS, Matrix
from relief_core.reading.options import Reading
from relief_core.reading.raw import RawTable, Texts

_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def parse_parquet(source: InputFile) -> RawTable:
    with parsing("Parquet"):
        about = pq.read_metadata(source.rewound())
        source.limits.check_shape(about.num_rows, about.num_columns)
        groups = [about.row_group(group) for group in range(about.num_row_groups)]
        source.limits.check_unpacked(sum(group.total_byte_size for group in groups))
        schema = about.schema.to_arrow_schema()
        flat = [field for field in schema if not pa.types.is_nested(field.type)]
        # As dictionaries, a long text that fills a million rows is held once.
        texts = [field.name for field in flat if _is_text(field.type)]
        file = pq.ParquetFile(
            source.rewound(),
            metadata=about,
            read_dictionary=texts,
            # As nanoseconds, the timestamps of Spark and Hive would wrap around after 2262.
            coerce_int96_timestamp_unit="us",
        )
        table = file.read(None if len(flat) == len(schema) else [field.name for field in flat])
        return _raw_table(_with_categories(table, about), schema, Reading(format="parquet"))


def _with_categories(table: Any, about: Any) -> Any:
    """A data frame's categories of numbers are declared only in the Arrow schema it leaves."""
    if stored := (about.metadata or {}).get(b"ARROW:schema"):
        schema = pa.ipc.read_schema(pa.py_buffer(b64decode(stored)))
        declared = {field.name for field in schema if pa.types.is_dictionary(field.type)}
        for position, field in enumerate(table.schema):
            if field.name in declared and _is_number(field.type):
                table = table.set_column(position, field.name, table[position].dictionary_encode())
    return table


def parse_arrow(source: InputFile) -> RawTable:
    with parsing("Arrow"):
        if source.rewound().read(6) == b"ARROW1":
            reader = pa.ipc.open_file(source.rewound())
            batches: Iterable[Any] = map(reader.get_batch, range(reader.num_record_batches))
        else:
            reader = batches = pa.ipc.open_stream(source.rewound())
        source.limits.check_columns(len(reader.schema))
        kept, rows, size = [], 0, 0
        for batch in batches:
            rows, size = rows + batch.num_rows, size + batch.get_total_buffer_size()
            source.limits.check_shape(rows, batch.num_columns)
            source.limits.check_unpacked(size)
            batch.validate(full=True)
            kept.append(batch)
        table = pa.Table.from_batches(kept, reader.schema)
        flat = [at for at, field in enumerate(table.schema) if not pa.types.is_nested(field.type)]
        return _raw_table(table.select(flat), reader.schema, Reading(format="arrow"))


def _raw_table(table: Any, schema: Any, reading: Reading) -> RawTable:
    if not table.num_columns:
        raise InputError("The table has no columns of single values. Send one that has.")
    if not table.num_rows:
        raise NoRows
    nested = [field.name for field in schema if pa.types.is_nested(field.type)]
    return from_arrays(table.column_names, table.columns, reading, nested)


def from_arrays(
    names: Sequence[str],
    columns: Sequence[Any],
    reading: Reading,
    nested: Sequence[str],
    undeclared: Container[Any] = (),
) -> RawTable:
    """From chunked arrays. Text of an `undeclared` Arrow type may turn out to be numbers."""
    parts: list[Matrix | Texts] = []
    declared: dict[int, ColumnType] = {}
    times: dict[int, TimeKind] = {}
    for position, column in enumerate(columns):
        numbers = _numbers(column)
        parts.append(_texts(column) if numbers is None else numbers[:, None])
        if kind := _time_kind(column.type):
            times[position] = kind
        elif numbers is None and column.type not in undeclared:
            declared[position] = "numeric" if _is_number(column.type) else "categorical"
    notes = notes_on(
        nested_columns=(nested, "Left out because each cell is a list or a record: {}.")
    )
    return RawTable.of(names, reading, parts, declared=declared, times=times, notes=notes)


def _numbers(column: Any) -> Matrix | None:
    """None for text, and for whole numbers that float64 would round."""
    kind = column.type
    if pa.types.is_null(kind):
        return np.full(len(column), np.nan, np.float32)
    if pa.types.is_temporal(kind) and not pa.types.is_interval(kind):
        return _seconds(column)
    if not _is_number(kind):
        return None
    if pa.types.is_decimal(kind):
        # Through text, which rounds correctly where the direct cast does not.
        column = column.cast(pa.string()).cast(pa.float64())
    values: Matrix = column.to_numpy()
    is_whole = pa.types.is_integer(kind) or (pa.types.is_decimal(kind) and not kind.scale)
    if is_whole and ((values >= EXACT_WHOLE_NUMBERS) | (values <= -EXACT_WHOLE_NUMBERS)).any():
        return None
    return values


def _seconds(column: Any) -> Matrix:
    kind = column.type
    ticks = column.cast(pa.int32() if kind.bit_width == 32 else pa.int64())
    values: Matrix = ticks.to_numpy().astype(np.float64)
    if pa.types.is_date32(kind):
        return values * SECONDS_PER_DAY
    return values / _PER_SECOND[getattr(kind, "unit", "ms")]


def _texts(column: Any) -> Texts:
    chunks = [chunk for chunk in column.chunks if len(chunk)]
    return Texts.join([_chunk_texts(chunk) for chunk in chunks], axis=0)


def _chunk_texts(chunk: Any) -> Texts:
    if not pa.types.is_dictionary(chunk.type):
        return Texts.of(_spelled(chunk), (len(chunk), 1))
    chunk.validate(full=True)
    spellings = pa.concat_arrays([_spelled(chunk.dictionary), pa.array([""], pa.large_string())])
    distinct = Texts.of(spellings, (len(spellings), 1))
    codes = pc.fill_null(chunk.indices.cast(pa.int64()), len(spellings) - 1).to_numpy()
    return Texts(distinct.codes[codes], distinct.spellings)


def _spelled(values: Any) -> Any:
    """Bytes that are not text, such as UUIDs, become hexadecimal labels."""
    if isinstance(values, pa.ExtensionArray):
        values = values.storage
    try:
        return values.cast(pa.large_string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        cells = values.to_pylist()
        spelled = [x.hex() if isinstance(x, bytes) else x and str(x) for x in cells]
        return pa.array(spelled, pa.large_string())


def _is_number(kind: Any) -> bool:
    return bool(
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    )


def _is_text(kind: Any) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def _time_kind(kind: Any) -> TimeKind | None:
    if pa.types.is_timestamp(kind):
        return "datetime"
    if pa.types.is_date(kind):
        return "date"
    return "time" if pa.types.is_time(kind) else None

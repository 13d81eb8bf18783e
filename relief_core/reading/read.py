"""The way in: a file, or inline rows, to a table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pyarrow as pa

from relief_core.data.expectations import validated
from relief_core.data.table import ColumnType
from relief_core.errors import unknown_column
from relief_core.reading.formats import plink, registry
from relief_core.reading.formats.rows import from_rows
from relief_core.reading.formats.source import open_source
from relief_core.reading.limits import TableLimits
from relief_core.reading.options import Reading, ReadOptions
from relief_core.reading.result import ReadTable
from relief_core.reading.rules.table import to_table


def read_table(
    path: str | PathLike[str], *, limits: TableLimits | None = None, **overrides: Any
) -> ReadTable:
    """Reads a file as an upload is read. `overrides` are the upload's fields, such as `sheet`."""
    options = validated(ReadOptions, overrides)
    path, limits = Path(path), limits or TableLimits()
    if path.suffix == ".bed" and options.format in (None, "plink"):
        return to_table(plink.from_files(path, limits), options, limits)
    return read_file(path, path.name, options, limits)


def read_file(
    path: Path,
    filename: str,
    options: ReadOptions,
    limits: TableLimits,
    types: Mapping[str, ColumnType] | None = None,
) -> ReadTable:
    """`filename` is the name that the user gave the file, which hints at its format.

    `types` is like `options.column_types`, but may name columns that the table lacks.
    """
    given = options.column_types or {}
    options = options.model_copy(update={"column_types": {**(types or {}), **given}})
    with open_source(path, filename, options, limits) as source:
        raw = registry.parse(source)
    # Arrow would keep the parser's working memory, which can be several times the table.
    pa.default_memory_pool().release_unused()
    reading = raw.reading.model_copy(update={"compression": source.compression})
    read = to_table(replace(raw, reading=reading), options, limits)
    for name in given:
        if name not in read.table.positions:
            raise unknown_column(name, read.table.names, "column_types")
    return read


def read_inline(
    columns: Sequence[str],
    rows: Sequence[Sequence[Any]],
    limits: TableLimits,
    types: Mapping[str, ColumnType] | None = None,
) -> ReadTable:
    """`types` fixes the type of the columns that it names, of which the table may lack some."""
    raw = from_rows(columns, rows, Reading(format="inline"), limits)
    return to_table(raw, ReadOptions(column_types=dict(types or {})), limits)

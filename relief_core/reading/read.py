"""The way in: a file, or inline rows, to a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from relief_core.data.model import Model, for_example
from relief_core.data.notes import Note
from relief_core.data.table import ColumnType, Table
from relief_core.errors import unknown_column
from relief_core.reading import rules
from relief_core.reading.formats import registry
from relief_core.reading.formats.rows import grid_of_rows
from relief_core.reading.formats.source import open_source
from relief_core.reading.formats.sparse import Sparse
from relief_core.reading.grid import Grid
from relief_core.reading.limits import TableLimits
from relief_core.reading.options import Reading, ReadOptions

_CELLS_AT_ONCE = 4_000_000


class ColumnInfo(Model):
    """One column of a dataset."""

    model_config = for_example({"name": "tenure", "type": "numeric", "missing": 11})

    name: str
    """The name, without padding."""
    type: ColumnType
    """Text and booleans are categorical. Numbers and dates are numeric."""
    missing: int
    """How many of its cells are missing."""


@dataclass(frozen=True)
class ReadTable:
    table: Table
    columns: list[ColumnInfo]
    notes: list[Note]
    reading: Reading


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
        parsed = registry.parse(source)
        parsed.reading = parsed.reading.model_copy(update={"compression": source.compression})
    # Arrow would keep the parser's working memory, which can be several times the table.
    pa.default_memory_pool().release_unused()
    read = _finish(parsed, options, limits)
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
    grid = grid_of_rows(columns, rows, Reading(format="inline"), limits)
    return _finish(grid, ReadOptions(column_types=dict(types or {})), limits)


def _finish(parsed: Grid | Sparse, options: ReadOptions, limits: TableLimits) -> ReadTable:
    if isinstance(parsed, Sparse):
        table, notes, reading = parsed.to_table(options, limits), parsed.notes, parsed.reading
    else:
        table, notes, reading = rules.to_table(parsed, options, limits)
    columns = [
        ColumnInfo(name=name, type=table.type_of(position), missing=missing)
        for position, (name, missing) in enumerate(zip(table.names, _missing(table), strict=True))
    ]
    return ReadTable(table, columns, list(notes), reading)


def _missing(table: Table) -> list[int]:
    values, width = table.values, len(table.names)
    counts = np.zeros(width, np.intp)
    if sparse.issparse(values):
        ends = np.searchsorted(np.flatnonzero(~np.isfinite(values.data)), values.indptr)
        counts = np.diff(ends)
    elif values.dtype.kind == "f":
        step = max(1, _CELLS_AT_ONCE // table.n_rows)
        for start in range(0, width, step):
            known = np.isfinite(values[:, start : start + step])
            if not known.all():
                counts[start : start + step] = table.n_rows - known.sum(axis=0)
    return list(counts.tolist())

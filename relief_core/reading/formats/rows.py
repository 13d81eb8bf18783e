"""Rows of Python values, as inline data, workbooks, JSON and ARFF arrive."""

from collections.abc import Callable, Sequence
from datetime import date, time, timedelta
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from relief_core.data.notes import counted, quoted
from relief_core.data.spelling import to_label
from relief_core.errors import InputError
from relief_core.reading.limits import NoRows, TableLimits
from relief_core.reading.narrow import EXACT_WHOLE_NUMBERS, Matrix
from relief_core.reading.options import Reading
from relief_core.reading.raw import STORED_NUMBER, RawTable, Texts

_NUMBER_TYPES = {int, float, type(None)}
_TEXT_TYPES = {str, type(None)}


def from_rows(
    names: Sequence[str],
    rows: Sequence[Sequence[Any]],
    reading: Reading,
    limits: TableLimits,
    locate: Callable[[int], str] = lambda row: f"row {row + 1}",
) -> RawTable:
    if not names:
        raise InputError("The table is empty: it has no columns. Send names and rows of data.")
    limits.check_shape(len(rows), len(names))
    if not rows:
        raise NoRows
    if set(map(len, rows)) - {len(names)}:
        row = next(at for at, cells in enumerate(rows) if len(cells) != len(names))
        raise InputError(
            f"There are {len(names):,} columns, but {locate(row)} has "
            f"{counted(len(rows[row]), 'cell')}. "
            "Give every row one cell per column, with null for a missing one."
        )
    columns = zip(names, zip(*rows, strict=True), strict=True)
    parts = [_column(name, cells, locate) for name, cells in columns]
    return RawTable.of(names, reading, parts, locate=locate)


def _column(name: str, cells: Sequence[Any], locate: Callable[[int], str]) -> Matrix | Texts:
    types = set(map(type, cells))
    if types <= _NUMBER_TYPES and (int not in types or _are_exact(cells)):
        return np.array(cells, np.float64)[:, None]
    if types & {list, dict}:
        row = next(at for at, cell in enumerate(cells) if isinstance(cell, list | dict))
        raise InputError(
            f"Column {quoted(name)} has a list or an object in {locate(row)}. "
            "A cell must be a number, text, a boolean or null."
        )
    return Texts.of(text_array(cells), (len(cells), 1))


def text_array(cells: Sequence[Any]) -> Any:
    """The cells as an Arrow array of their spellings."""
    if not set(map(type, cells)) <= _TEXT_TYPES:
        cells = [STORED_NUMBER * isinstance(x, float | timedelta) + spelled(x) for x in cells]
    try:
        return pa.array(cells, pa.large_string())
    except UnicodeEncodeError as error:
        raise InputError(
            f"The text {quoted(error.object)} holds half a Unicode character. Correct it."
        ) from None


def spelled(cell: Any) -> str:
    """A cell as a CSV file would hold it."""
    if cell is None:
        return ""
    if isinstance(cell, date | time):
        return cell.isoformat()
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    return to_label(cell) if isinstance(cell, float) else str(cell)


def _are_exact(cells: Sequence[float | None]) -> bool:
    # Starting from 0 keeps a NaN from winning every comparison.
    return max(chain([0.0], map(abs, filter(None, cells)))) < EXACT_WHOLE_NUMBERS

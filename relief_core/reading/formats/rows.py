"""Rows of Python values, as inline data, workbooks, JSON and ARFF arrive."""

from collections.abc import Callable, Sequence
from datetime import date, time, timedelta
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from relief_core.data.notes import counted
from relief_core.errors import InputError
from relief_core.reading.grid import STORED_NUMBER, Grid, Texts
from relief_core.reading.limits import TableLimits
from relief_core.reading.messages import quoted
from relief_core.reading.narrow import EXACT_WHOLE_NUMBERS, narrowed
from relief_core.reading.options import Reading

_NUMBER_TYPES = {int, float, type(None)}
_TEXT_TYPES = {str, type(None)}


def grid_of_rows(
    names: Sequence[str],
    rows: Sequence[Sequence[Any]],
    reading: Reading,
    limits: TableLimits,
    place: Callable[[int], str] = lambda row: f"row {row + 1}",
) -> Grid:
    if not names:
        raise InputError("The table is empty: it has no columns. Send names and rows of data.")
    limits.check_shape(len(rows), len(names))
    if set(map(len, rows)) - {len(names)}:
        row = next(at for at, cells in enumerate(rows) if len(cells) != len(names))
        raise InputError(
            f"There are {len(names):,} columns, but {place(row)} has "
            f"{counted(len(rows[row]), 'cell')}. "
            "Give every row one cell per column, with null for a missing one."
        )
    numbers = np.zeros((len(rows), len(names)), order="F")
    texts: dict[int, Sequence[str | None]] = {}
    for position, cells in enumerate(zip(*rows, strict=True)):
        types = set(map(type, cells))
        if types <= _NUMBER_TYPES and (int not in types or _are_exact(cells)):
            numbers[:, position] = cells
        elif types & {list, dict}:
            row = next(at for at, cell in enumerate(cells) if isinstance(cell, list | dict))
            raise InputError(
                f"Column {quoted(names[position])} has a list or an object in {place(row)}. "
                "A cell must be a number, text, a boolean or null."
            )
        else:
            texts[position] = cells if types <= _TEXT_TYPES else list(map(_marked, cells))
    return Grid(
        list(names),
        narrowed(numbers),
        np.fromiter(texts, np.intp),
        Texts.of(_arrow_text(texts), (len(rows), len(texts))) if texts else Texts.none(len(rows)),
        reading,
        place,
    )


def spelled(cell: Any) -> str:
    """A cell as a CSV file would hold it."""
    if cell is None:
        return ""
    if isinstance(cell, date | time):
        return cell.isoformat()
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _marked(cell: Any) -> str:
    return STORED_NUMBER + spelled(cell) if type(cell) in (float, timedelta) else spelled(cell)


def _are_exact(cells: Sequence[float | None]) -> bool:
    # Starting from 0 keeps a NaN from winning every comparison.
    return max(chain([0.0], map(abs, filter(None, cells)))) < EXACT_WHOLE_NUMBERS


def _arrow_text(texts: dict[int, Sequence[str | None]]) -> Any:
    try:
        return pa.array(list(chain(*texts.values())), pa.large_string())
    except UnicodeEncodeError as error:
        raise InputError(
            f"The text {quoted(error.object)} holds half a Unicode character. Correct it."
        ) from None

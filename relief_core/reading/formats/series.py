"""The columns of a data frame or an array. Their text has no declared type, as in a CSV file."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa

from relief_core.data.notes import quoted
from relief_core.errors import InputError
from relief_core.reading.formats.arrow import from_arrays
from relief_core.reading.formats.rows import text_array
from relief_core.reading.options import Reading
from relief_core.reading.raw import RawTable

_STRINGS = (pa.string(), pa.large_string(), pa.string_view(), pa.binary())


class NestedCellError(InputError, TypeError):
    """scikit-learn expects a TypeError for a list or a dict among numbers."""


def from_series(names: Sequence[str], columns: Sequence[Any]) -> RawTable:
    """Each column is a narwhals series or a one-dimensional array."""
    arrays = [_to_arrow(name, column) for name, column in zip(names, columns, strict=True)]
    nested = [position for position, array in enumerate(arrays) if pa.types.is_nested(array.type)]
    for position in nested:
        arrays[position] = pa.nulls(len(arrays[position]))
    chunked = [x if isinstance(x, pa.ChunkedArray) else pa.chunked_array([x]) for x in arrays]
    reading = Reading(format="inline")
    raw = from_arrays(names, chunked, reading, [names[at] for at in nested], undeclared=_STRINGS)
    return replace(raw, locate=lambda row: f"the row at position {row}")


def _to_arrow(name: str, column: Any) -> Any:
    if isinstance(column, nw.Series):
        try:
            return column.to_arrow()
        except (ValueError, TypeError, OverflowError, NotImplementedError):
            cells = column.to_list()
    elif column.dtype.kind in "Mm":
        return pa.array(column.astype(f"{column.dtype.kind}8[us]"))
    elif column.dtype.kind in "fiu":
        return pa.array(column if column.dtype.isnative else column.astype(np.float64))
    else:
        cells = column.tolist()
    try:
        return pa.array(cells, from_pandas=True)
    except (ValueError, TypeError, OverflowError):
        return _mixed(name, cells)


def _mixed(name: str, cells: list[Any]) -> Any:
    if any(isinstance(cell, list | dict | np.ndarray) for cell in cells):
        raise NestedCellError(
            f"Column {quoted(name)} has a list or a dict among its cells. Each cell of an "
            "argument must be a string, a number or missing: convert the column, or exclude it."
        )
    # pandas' NA refuses to be compared.
    not_available = getattr(sys.modules.get("pandas"), "NA", None)
    return text_array([None if cell is not_available or cell != cell else cell for cell in cells])

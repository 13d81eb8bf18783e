"""Arrays, sparse matrices and data frames as tables. Arrays of numbers are not copied."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_array, column_or_1d

from relief_core.data.spelling import BOOLEANS
from relief_core.data.table import ColumnType, Table
from relief_core.errors import InputError
from relief_core.reading.options import ReadOptions
from relief_core.reading.result import ReadTable


def as_matrix(data: Any) -> Any:
    """`data` as a two-dimensional array, a CSC array, a narwhals frame or a `ReadTable`."""
    if isinstance(data, ReadTable):
        return data
    # check_array alone would take a tenth of the time of a small fit.
    if type(data) is np.ndarray and data.ndim == 2 and data.size and data.dtype.kind in "fiu":
        return data
    frame = nw.from_native(data, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame) and all(frame.shape):
        return frame
    matrix = check_array(
        _as_cells(data), accept_sparse="csc", dtype=None, ensure_all_finite=False, input_name="X"
    )
    return _canonical(matrix) if sparse.issparse(matrix) else matrix


def read_matrix(
    matrix: Any,
    names: Sequence[str],
    is_used: Callable[[str], bool],
    categorical: Sequence[str] = (),
) -> ReadTable:
    """The table of an `as_matrix` result. Columns that are not used may hold anything."""
    if isinstance(matrix, ReadTable):
        return matrix
    if isinstance(matrix, nw.DataFrame):
        if _holds_only_numbers(matrix) and (values := matrix.to_numpy()).dtype.kind in "fiu":
            return ReadTable(Table(names, values))
        columns = zip(names, matrix.iter_columns(), strict=True)
    elif matrix.dtype.kind in "fiu":
        return ReadTable(Table(names, matrix))
    elif matrix.dtype.kind == "b":
        levels = dict.fromkeys(range(len(names)), BOOLEANS)
        return ReadTable(Table(names, matrix.view(np.uint8), levels))
    else:
        columns = zip(names, matrix.T, strict=True)
    blank = np.zeros(matrix.shape[0], np.int8)
    used = [column if is_used(name) else blank for name, column in columns]
    return _read_columns(names, used, categorical)


def read_vectors(vectors: Mapping[str, Any], n_rows: int) -> ReadTable:
    """A table of the target and the groups, each given as a list, an array or a series."""
    names, columns = list(vectors), list(map(_as_vector, vectors.values()))
    for name, cells in zip(names, columns, strict=True):
        if len(cells) != n_rows:
            raise InputError(
                f"X has {n_rows} rows but {name} has {len(cells)}. Give one value for each row."
            )
    if not all(isinstance(each, np.ndarray) and each.dtype.kind in "fiub" for each in columns):
        return _read_columns(names, columns, ())
    levels = {position: BOOLEANS for position, each in enumerate(columns) if each.dtype == bool}
    return ReadTable(Table(names, np.array(columns, np.float64).T, levels))


def _read_columns(
    names: Sequence[str], columns: Sequence[Any], categorical: Sequence[str]
) -> ReadTable:
    from relief_core.reading.formats.series import from_series
    from relief_core.reading.rules.table import to_table_of_same_shape

    types: dict[str, ColumnType] = dict.fromkeys(categorical, "categorical")
    return to_table_of_same_shape(from_series(names, columns), ReadOptions(column_types=types))


def _as_cells(data: Any) -> Any:
    if isinstance(data, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(data), np.nan, np.ma.getdata(data))
    if isinstance(data, list | tuple) and np.asarray(data).dtype.kind == "U":
        # numpy would turn the numbers that stand beside text into text.
        return np.array(data, dtype=object)
    return data


def _canonical(matrix: Any) -> Any:
    columns = sparse.csc_array(matrix)
    if not columns.has_canonical_format:
        # scipy sorts and sums in place, and the buffers are still the caller's.
        columns = columns.copy()
        columns.sum_duplicates()
    return columns


def _holds_only_numbers(frame: nw.DataFrame[Any]) -> bool:
    return all(dtype.is_integer() or dtype.is_float() for dtype in frame.schema.values())


def _as_vector(vector: Any) -> Any:
    """A one-dimensional array, or a narwhals series of anything but numbers."""
    if type(vector) is np.ndarray and vector.ndim == 1:
        return vector
    series = nw.from_native(vector, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(series, nw.DataFrame) and series.shape[1] == 1:
        series = series[:, 0]
    if not isinstance(series, nw.Series):
        return column_or_1d(_as_cells(vector))
    return series.to_numpy() if series.dtype.is_integer() or series.dtype.is_float() else series

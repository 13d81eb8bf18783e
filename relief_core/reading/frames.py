"""Arrays, sparse matrices and data frames as tables. Arrays of numbers are not copied."""

import re
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any, TypeAlias, overload

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_array, column_or_1d

from relief_core.data.notes import Excluded, Note, listed
from relief_core.data.table import Floats, Table
from relief_core.errors import InputError

# The cells as numbers, and the labels that those stand for if the column is categorical.
Column: TypeAlias = tuple[Floats, Sequence[str] | None]

_DECIMAL = re.compile(r"\s*[-+]?\d*[.,]\d+\s*")
_TRUTH_VALUES = ("False", "True")


class MixedColumnError(InputError, TypeError):
    """A column is neither numbers nor text. scikit-learn expects a TypeError for this."""


class NumberedNames(Sequence[str]):
    """scikit-learn's names for unnamed columns, x0, x1, ..., made only when asked for."""

    def __init__(self, count: int) -> None:
        self._numbers = range(count)

    def __len__(self) -> int:
        return len(self._numbers)

    def __iter__(self) -> Iterator[str]:
        return (f"x{number}" for number in self._numbers)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        if isinstance(index, slice):
            return [f"x{number}" for number in self._numbers[index]]
        return f"x{self._numbers[index]}"


def as_matrix(data: Any) -> Any:
    """`data` as a two-dimensional array, a CSC array or a narwhals frame, and not empty."""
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


def feature_table(
    matrix: Any, names: Sequence[str], features: Sequence[str] | None, exclude: Sequence[str]
) -> Table:
    """The table of an `as_matrix` result. Columns that will not be scored may hold anything."""
    if isinstance(matrix, nw.DataFrame):
        if _holds_only_numbers(matrix) and (values := matrix.to_numpy()).dtype.kind in "fiu":
            return Table(names, values)
        columns: Iterable[Any] = matrix.iter_columns()
        read: Callable[[Any, str], Column] = _read_series
    elif matrix.dtype.kind in "fiu":
        return Table(names, matrix)
    elif matrix.dtype.kind == "b":
        levels = dict.fromkeys(range(len(names)), _TRUTH_VALUES)
        return Table(names, matrix.view(np.uint8), levels)
    else:
        columns, read = matrix.T, _read_array
    wanted = set(features or names).difference(exclude)
    empty = np.full(matrix.shape[0], np.nan), None
    return _assemble(
        names,
        matrix.shape[0],
        (
            read(column, name) if name in wanted else empty
            for name, column in zip(names, columns, strict=True)
        ),
    )


def label_table(vectors: dict[str, Any], n_rows: int) -> Table:
    """A table of the target and the groups, each given as a list, an array or a series."""
    columns = [_read_vector(vector, name) for name, vector in vectors.items()]
    for name, (cells, _) in zip(vectors, columns, strict=True):
        if len(cells) != n_rows:
            raise InputError(
                f"X has {n_rows} rows but {name} has {len(cells)}. Give one value for each row."
            )
    return _assemble(list(vectors), n_rows, iter(columns))


def notes_on_text(table: Table, excluded: Sequence[Excluded]) -> list[Note]:
    """One blank cell makes pandas read numbers as text, which then passes for an identifier."""
    suspects = [
        column.name
        for column in excluded
        if table.levels
        and column.reason == "identifier"
        and _mostly_decimals(table.levels.get(table.positions[column.name], ()))
    ]
    if not suspects:
        return []
    message = (
        f"Left out, but seemingly numbers stored as text: {listed(suspects)}. To score them, "
        "convert them first, as with pandas.to_numeric(column, errors='coerce')."
    )
    warnings.warn(message, stacklevel=2)
    return [Note(code="numbers_as_text", message=message)]


def _mostly_decimals(labels: Sequence[str]) -> bool:
    return sum(bool(_DECIMAL.fullmatch(label)) for label in labels) > len(labels) / 2


def _assemble(names: Sequence[str], n_rows: int, columns: Iterator[Column]) -> Table:
    values = np.empty((n_rows, len(names)), order="F")
    levels = {}
    for position, (cells, labels) in enumerate(columns):
        values[:, position] = cells
        if labels is not None:
            levels[position] = labels
    return Table(names, values, levels)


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


def _read_vector(vector: Any, name: str) -> Column:
    if type(vector) is np.ndarray and vector.ndim == 1:
        return _read_array(vector, name)
    native = nw.from_native(vector, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(native, nw.DataFrame) and native.shape[1] == 1:
        native = native[:, 0]
    if isinstance(native, nw.Series):
        return _read_series(native, name)
    return _read_array(column_or_1d(_as_cells(vector)), name)


def _read_series(series: nw.Series[Any], name: str) -> Column:
    dtype = series.dtype
    if dtype.is_numeric():
        return series.cast(nw.Float64).to_numpy(), None
    if dtype in (nw.Date, nw.Datetime):
        return _read_series(series.dt.timestamp("ms"), name)
    if dtype == nw.Duration:
        return _read_array(series.to_numpy(), name)
    if dtype in (nw.Categorical, nw.Enum):
        return _by_distinct(series.to_list(), lambda cells: _code(_blank_missing(cells)))
    if dtype in (nw.String, nw.Boolean):
        return _by_distinct(series.to_list(), lambda cells: _read_objects(cells, name))
    return _read_objects(series.to_list(), name)


def _by_distinct(cells: list[Any], read: Callable[[list[Any]], Column]) -> Column:
    """Looks at each different cell once, which on a long column of categories is far quicker."""
    places = {cell: place for place, cell in enumerate(dict.fromkeys(cells))}
    values, labels = read(list(places))
    return values[np.fromiter(map(places.__getitem__, cells), np.intp, len(cells))], labels


def _read_array(cells: Any, name: str) -> Column:
    match cells.dtype.kind:
        case "f" | "i" | "u":
            return cells, None
        case "b":
            return cells, _TRUTH_VALUES
        case "M" | "m":
            return np.where(np.isnat(cells), np.nan, cells.astype(np.int64)), None
        case _:
            return _read_objects(cells.tolist(), name)


def _read_objects(objects: list[Any], name: str) -> Column:
    cells = _blank_missing(objects)
    examples = {_is_number(kind): cell for kind, cell in _one_of_each_type(cells).items()}
    if len(examples) > 1:
        raise MixedColumnError(
            f"The column '{name}' holds both {examples[True]!r} and {examples[False]!r:.40}. "
            "Each column of an argument must be all strings or all numbers: write missing cells "
            "as NaN or None, or convert the column to strings."
        )
    return _code(cells) if False in examples else (np.array(cells, dtype=np.float64), None)


def _one_of_each_type(cells: list[Any]) -> dict[type, Any]:
    return {type(cell): cell for cell in cells if cell is not None}


def _is_number(kind: type) -> bool:
    return kind is not bool and issubclass(kind, Real | Decimal)


def _blank_missing(cells: list[Any]) -> list[Any]:
    """With None for NaN, NaT and pandas' NA, which refuses to be compared."""
    not_available = getattr(sys.modules.get("pandas"), "NA", None)
    return [None if cell is not_available or cell != cell else cell for cell in cells]


def _code(cells: list[Any]) -> Column:
    texts = [None if cell is None else str(cell) for cell in cells]
    labels = sorted(text for text in set(texts) if text is not None)
    codes: dict[str | None, int] = {label: code for code, label in enumerate(labels)}
    return np.array([codes.get(text, np.nan) for text in texts], dtype=np.float64), labels

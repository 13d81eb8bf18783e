import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from relief_core.errors import InputError
from relief_core.reading.frames import NumberedNames, as_matrix, feature_table, label_table

NAN = np.nan
DAY = dt.date(1970, 1, 2)


def table_from(data, exclude=()):
    matrix = as_matrix(data)
    return feature_table(matrix, NumberedNames(matrix.shape[1]), None, exclude)


def cells_of(table, position=0):
    labels = table.levels.get(position)
    cells = table.column(position).tolist()
    return [None if np.isnan(cell) else labels[int(cell)] if labels else cell for cell in cells]


COLUMNS = [
    (pd.Series([1, None, 3], dtype="Int64"), [1, None, 3]),
    (pd.Series([1.5, None, 3], dtype="Float32"), [1.5, None, 3]),
    (pd.Series([1, None, 3], dtype="int64[pyarrow]"), [1, None, 3]),
    (pd.Series([1, pd.NA, Decimal("2.5")], dtype=object), [1, None, 2.5]),
    (pd.Series([True, None, False], dtype="boolean"), ["True", None, "False"]),
    (pd.Series(["b", None, "None"]), ["b", None, "None"]),
    (pd.Series(["b", None, "1"], dtype="string"), ["b", None, "1"]),
    (pd.Series([7, None, 5], dtype="category"), ["7", None, "5"]),
    (pd.Series([0, NAN, 2], dtype="Sparse[float]"), [0, None, 2]),
    (pd.Series(pd.to_datetime([DAY, None, DAY], utc=True)), [86_400_000, None, 86_400_000]),
    (pd.Series([1, None, 2], dtype="timedelta64[ms]"), [1, None, 2]),
    (pl.Series([1, None, 3]), [1, None, 3]),
    (pl.Series([Decimal("1.5"), None, Decimal(3)]), [1.5, None, 3]),
    (pl.Series([True, None, False]), ["True", None, "False"]),
    (pl.Series(["b", None, "a"]), ["b", None, "a"]),
    (pl.Series(["b", None, "a"], dtype=pl.Categorical), ["b", None, "a"]),
    (pl.Series(["b", None, "a"], dtype=pl.Enum(["b", "a", "unused"])), ["b", None, "a"]),
    (pl.Series([DAY, None, DAY]), [86_400_000, None, 86_400_000]),
    (pl.Series([None, None, None]), [None, None, None]),
]


@pytest.mark.parametrize(
    ("series", "expected"), COLUMNS, ids=lambda x: str(getattr(x, "dtype", ""))
)
def test_a_series_keeps_its_type_and_its_gaps(series, expected):
    assert cells_of(table_from(series.to_frame())) == expected
    assert cells_of(label_table({"y": series}, 3)) == expected
    assert cells_of(label_table({"y": series.to_frame()}, 3)) == expected


@pytest.mark.parametrize("make", [list, lambda rows: np.array(rows, dtype=object)])
def test_rows_of_numbers_and_text_keep_both(make):
    table = table_from(make([[1.5, "x", True], [NAN, NAN, False]]))
    assert [cells_of(table, at) for at in range(3)] == [[1.5, None], ["x", None], ["True", "False"]]


def test_a_listed_target_keeps_its_gaps():
    assert cells_of(label_table({"y": ["a", NAN, "b"]}, 3)) == ["a", None, "b"]
    assert cells_of(label_table({"y": [1, None, 2]}, 3)) == [1, None, 2]


def test_masked_cells_are_missing():
    assert cells_of(table_from(np.ma.masked_equal([[1], [-9999]], -9999))) == [1, None]


def test_a_column_of_numbers_and_text_is_refused_unless_excluded():
    rows = [[1.5, 1], ["?", 2]]
    with pytest.raises(InputError, match=r"'x0' holds both 1.5 and '\?'"):
        table_from(rows)
    assert cells_of(table_from(rows, exclude=["x0"]), 1) == [1, 2]


@pytest.mark.parametrize("dtype", [np.int8, np.float32, np.float64])
def test_numbers_are_not_copied(dtype):
    values = np.ones((4, 3), dtype)
    assert table_from(values).values is values
    assert np.shares_memory(table_from(pd.DataFrame(values, copy=False)).values, values)


def test_a_sparse_matrix_stays_sparse_and_as_it_was():
    given = sparse.csc_matrix(([1.0, 2.0, 4.0], [1, 0, 1], [0, 3]), shape=(2, 1))
    table = table_from(given)
    assert sparse.issparse(table.values)
    assert cells_of(table) == [2, 5]
    assert (given.data.tolist(), given.indices.tolist()) == ([1, 2, 4], [1, 0, 1])


def test_a_target_of_another_length_is_refused():
    with pytest.raises(InputError, match="X has 3 rows but y has 2"):
        label_table({"y": [0, 1]}, 3)

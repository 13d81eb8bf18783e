import datetime as dt
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from relief_core import ReliefF, read_table
from relief_core.data.names import NumberedNames
from relief_core.drift import detect_drift
from relief_core.errors import InputError
from relief_core.reading.frames import as_matrix, read_matrix, read_vectors
from tests.core.reading.helpers import cells, read

MACHINES = Path(__file__).parents[3] / "examples" / "machines.csv"
NAN = np.nan
DAY = dt.date(1970, 1, 2)


def table_from(data, exclude=()):
    matrix = as_matrix(data)
    return read_matrix(
        matrix, NumberedNames(np.arange(matrix.shape[1])), lambda x: x not in exclude
    ).table


def label_table(vectors, n_rows):
    return read_vectors(vectors, n_rows).table


def cells_of(table, position=0):
    labels = table.levels.get(position)
    cells = table.column(position).tolist()
    return [None if np.isnan(cell) else labels[int(cell)] if labels else cell for cell in cells]


COLUMNS = [
    (pd.Series([1, None, 3], dtype="Int64"), [1, None, 3]),
    (pd.Series([1.5, None, 3], dtype="Float32"), [1.5, None, 3]),
    (pd.Series([1, None, 3], dtype="int64[pyarrow]"), [1, None, 3]),
    (pd.Series([1, pd.NA, Decimal("2.5")], dtype=object), [1, None, 2.5]),
    (pd.Series([True, None, False], dtype="boolean"), ["true", None, "false"]),
    (pd.Series(["b", None, "None"]), ["b", None, "None"]),
    (pd.Series(["b", None, "1"], dtype="string"), ["b", None, "1"]),
    (pd.Series([7, None, 5], dtype="category"), ["7", None, "5"]),
    (pd.Series([0, NAN, 2], dtype="Sparse[float]"), [0, None, 2]),
    (pd.Series(pd.to_datetime([DAY, None, DAY], utc=True)), [86_400, None, 86_400]),
    (pd.Series([1, None, 2], dtype="timedelta64[s]"), [1, None, 2]),
    (pl.Series([1, None, 3]), [1, None, 3]),
    (pl.Series([Decimal("1.5"), None, Decimal(3)]), [1.5, None, 3]),
    (pl.Series([True, None, False]), ["true", None, "false"]),
    (pl.Series(["b", None, "a"]), ["b", None, "a"]),
    (pl.Series(["b", None, "a"], dtype=pl.Categorical), ["b", None, "a"]),
    (pl.Series(["b", None, "a"], dtype=pl.Enum(["b", "a", "unused"])), ["b", None, "a"]),
    (pl.Series([DAY, None, DAY]), [86_400, None, 86_400]),
    (pl.Series(["1.5", " ", "1,234.5"]), [1.5, None, 1234.5]),
    (pd.Series(["1", None, "2"], dtype="category"), ["1", None, "2"]),
    (pd.Series([1.234, "?", "2,5"], dtype=object), [1.234, None, 2.5]),
    (pd.Series([2**64, pd.NA, 1], dtype=object), [str(2**64), None, "1"]),
    (pl.Series(["01/02/2024", None, "02/03/2024"]), [None, None, None]),
    (pl.Series([[1], None, [2]]), [None, None, None]),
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
    assert [cells_of(table, at) for at in range(3)] == [[1.5, None], ["x", None], ["true", "false"]]


def test_a_listed_target_keeps_its_gaps():
    assert cells_of(label_table({"y": ["a", NAN, "b"]}, 3)) == ["a", None, "b"]
    assert cells_of(label_table({"y": [1, None, 2]}, 3)) == [1, None, 2]


def test_masked_cells_are_missing():
    assert cells_of(table_from(np.ma.masked_equal([[1], [-9999]], -9999))) == [1, None]


def test_a_column_of_numbers_and_text_is_refused_unless_excluded():
    rows = [[1.5, 1], ["oops", 2], [2.5, 3]]
    with pytest.raises(InputError, match=r"'x0' has 'oops' in the row at position 1.*`exclude`"):
        table_from(rows)
    assert cells_of(table_from(rows, exclude=["x0"]), 1) == [1, 2, 3]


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


@pytest.mark.parametrize("make", [np.array, lambda rows: pl.DataFrame(rows, orient="row")])
def test_text_follows_the_rules_of_an_upload(make):
    rows = [
        ["1.5", "Yes", "2024-01-31", "5 kg"],
        [" ", "yes", "NA", "7 kg"],
        ["2", "No", "2024-02-01", "?"],
    ]
    uploaded = read("x0,x1,x2,x3\n" + "".join(",".join(row) + "\n" for row in rows))
    assert cells(table_from(make(rows))) == cells(uploaded)


def test_a_frame_keeps_its_blank_rows_and_its_totals():
    table = table_from([["a", 1], [None, None], ["Total", 1]])
    assert cells(table) == {"x0": ["a", None, "Total"], "x1": [1, None, 1]}


def test_a_selector_takes_a_file_and_the_name_of_its_target():
    table, frame = read_table(MACHINES), pl.read_csv(MACHINES)
    fitted = ReliefF().fit(table, "fault")
    apart = ReliefF().fit(frame.drop("fault"), frame["fault"])
    weights = dict(zip(fitted.feature_names_in_, fitted.feature_importances_, strict=True))
    assert weights.pop("fault") == 0
    assert list(weights.values()) == pytest.approx(apart.feature_importances_)
    assert fitted.transform(table).tolist() == apart.transform(frame.drop("fault")).tolist()
    for X in (frame, table.to_polars(), table.to_pandas()):
        assert ReliefF().fit(X, "fault").ranking_.tolist() == fitted.ranking_.tolist()
    assert detect_drift(table, table, "fault").verdict == "stable"
    with pytest.raises(InputError, match="Did you mean 'fault'"):
        ReliefF().fit(table, "falt")


def test_read_table_takes_the_fields_of_an_upload():
    table = read_table(str(MACHINES), column_types={"load": "categorical"})
    assert {each.name: each.type for each in table.columns}["load"] == "categorical"
    with pytest.raises(InputError, match="delimeter"):
        read_table(MACHINES, delimeter=";")


def test_an_array_of_numbers_loads_no_parser():
    # scikit-learn itself loads pandas, and with it pyarrow, wherever it is installed.
    code = """
import sys
class WithoutPandas:
    def find_spec(name, *_):
        if name == "pandas":
            raise ImportError
sys.meta_path.insert(0, WithoutPandas)
import numpy as np
from relief_core import ReliefF
X = np.random.default_rng(0).random((40, 3))
ReliefF(n_features_to_select=1).fit_transform(X, X[:, 0] > 0.5)
assert not {"polars", "pyarrow"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)

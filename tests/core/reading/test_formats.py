import json
from datetime import date, datetime, time
from decimal import Decimal

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xlwt
from scipy import io, sparse

from relief_core.errors import InputError
from relief_core.reading.formats import source
from tests.core.reading.helpers import cells, notes, parquet, read, saved, workbook, xlsx, zipped

CELLS = {"a": [1.5, None, 3], "b": ["x", "y", None], "c": [0, 1, 0]}
ROWS = [list(CELLS), *map(list, zip(*CELLS.values(), strict=True))]
RECORDS = [dict(zip(CELLS, row, strict=True)) for row in ROWS[1:]]
ARFF = """% about
@RELATION two words
@attribute a integer
@attribute 'b'\t{x, y}
@attribute c real
@data
"""
X = np.arange(6.0).reshape(3, 2)
X_AND_Y = {"X0": [0, 2, 4], "X1": [1, 3, 5], "Y": [1, 2, 1]}


def xls(rows):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for line, row in enumerate(rows):
        for position, cell in enumerate(row):
            sheet.write(line, position, cell)
    return saved(book.save)


def arrow(new_writer):
    def save(file):
        with new_writer(file, pa.table(CELLS).schema) as writer:
            writer.write_table(pa.table(CELLS), max_chunksize=2)

    return saved(save)


def mat(**variables):
    return saved(lambda file: io.savemat(file, variables, do_compression=True))


def mat_73(fill):
    """HDF5 behind MATLAB's 512-byte header, with each matrix transposed."""

    def save(file):
        with h5py.File(file, "w", userblock_size=512) as hdf5:
            fill(hdf5)
            for node in hdf5.values():
                node.attrs["MATLAB_class"] = np.bytes_("double")

    header = b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM"
    return header + saved(save)[len(header) :]


FILES = {
    "xlsx": xlsx(data=ROWS),
    "xls": xls(ROWS),
    "parquet": parquet(CELLS, row_group_size=2),
    "arrow": arrow(pa.ipc.new_file),
    "arrow stream": arrow(pa.ipc.new_stream),
    "json": json.dumps(RECORDS, indent=1),
    "json wrapped": json.dumps({"count": 3, "items": RECORDS}),
    "json rows": json.dumps({"columns": ROWS[0], "rows": ROWS[1:]}),
    "json columns": json.dumps(CELLS),
    "json from pandas": pd.DataFrame(CELLS).to_json(),
    "jsonl": '{"a": 1.5, "b": "x", "c": 0}\r\n\r\n{"c": "1", "b": "y"}\r\n{"a": 3, "c": 0}',
    "arff": ARFF + "1.5,x,0\n?, y, 1\n% note\n3,?,0\n",
    "arff sparse": ARFF + "{0 1.5}\n{0 ?, 1 y, 2 1}\n{0 3, 1 ?}\n",
}


@pytest.mark.parametrize("kind", FILES)
def test_every_format_gives_the_same_table_whatever_the_file_is_called(kind):
    table = read(FILES[kind], "download")
    assert cells(table) == CELLS
    assert table.reading.format == kind.split()[0]


@pytest.mark.parametrize("kind", ["xlsx", "xls", "parquet", "arrow", "json"])
def test_truncated_files(kind):
    with pytest.raises(InputError, match="truncated"):
        read(FILES[kind][: len(FILES[kind]) // 3])


@pytest.mark.parametrize(
    ("name", "rows", "features", "missing"),
    [
        ("gametes_binary.tsv.gz", 1600, 20, 0),
        ("gametes_regression.tsv.gz", 1600, 20, 0),
        ("gametes_missing.tsv.gz", 1600, 20, 3107),
        ("gametes_mixed.tsv.gz", 1600, 20, 0),
        ("gametes_3class.txt", 1600, 20, 0),
        ("madelon.mat", 2600, 500, 0),
        ("colon.mat", 62, 2000, 0),
        ("soybean.arff", 683, 35, 2337),
        ("vote.arff", 435, 16, 392),
        ("winequality-red.csv", 1599, 11, 0),
        ("Telco-Customer-Churn.csv", 7043, 20, 11),
    ],
)
def test_public_data(shared_data, name, rows, features, missing):
    table = read(shared_data(name).read_bytes(), name)
    assert table.table.values.shape == (rows, features + 1)
    assert sum(column.missing for column in table.columns) == missing


def test_a_sheet_as_people_lay_it_out():
    rows = [["Report"], [], *([None, *row] for row in ROWS), [], [None, 4.5, "Total", 1]]
    table = read(xlsx(Notes=[["Read me"], ["first"]], Data=rows, More=ROWS))
    assert cells(table) == CELLS
    assert (table.reading.sheet, table.reading.header_row) == ("Data", 3)
    assert "'More'" in notes(table)["other_sheets"]


def test_choosing_a_sheet():
    book = xlsx(first=ROWS, second=[["z"], [9]])
    assert cells(read(book, sheet="second")) == cells(read(book, sheet="2")) == {"z": [9]}
    with pytest.raises(InputError, match=r"no sheet 'third'. Choose among 'first', 'second'"):
        read(book, sheet="third")


def test_cells_of_a_sheet():
    rows = [["when", "at", 2024, "site"], [date(1970, 1, 2), time(1), "#N/A", "north"]]
    book = workbook(data=[*rows, [datetime(1970, 1, 2, 1), time(2), "1,5", None]])
    book["data"].merge_cells("D2:D3")
    assert cells(read(saved(book.save))) == {
        "when": [86_400, 90_000],
        "at": [3600, 7200],
        "2024": [None, 1.5],
        "site": ["north", "north"],
    }


def test_late_text_in_a_sheet_is_named_by_its_row():
    with pytest.raises(InputError, match="'a' has 'broken' in row 303"):
        read(xlsx(data=[[], ["a", "b"], *[[1.5, 2]] * 300, ["broken", 2]]))


def test_formulas_that_were_never_calculated():
    assert "formulas_without_results" in notes(read(xlsx(data=[["a", "b"], [1, "=A2*2"]])))


def test_an_office_document_that_is_no_workbook():
    with pytest.raises(InputError, match=r"zip archive .* unsupported"):
        read(zipped({"[Content_Types].xml": "", "word/document.xml": ""}))


def test_declared_types_win():
    table = read(
        parquet(
            {
                "zip": ["007", "7"],
                "code": pa.array([2, 1]).dictionary_encode(),
                "flag": [True, None],
                "price": [Decimal("0.10"), Decimal("1.15")],
                "day": [date(1970, 1, 2), None],
                "stamp": pa.array([1500, None], pa.timestamp("ms", "Asia/Shanghai")),
                "id": [2**62, 2**62 + 1],
                "key": [b"\xff", b"\xfe"],
                "tags": [["a"], []],
            }
        )
    )
    found = cells(table)
    assert found == {
        "zip": ["007", "7"],
        "code": ["2", "1"],
        "flag": ["true", None],
        "price": [0.1, 1.15],
        "day": [86_400, None],
        "stamp": [1.5, None],
        "id": [str(2**62), str(2**62 + 1)],
        "key": ["ff", "fe"],
    }
    assert "'tags'" in notes(table)["nested_columns"]
    codes = "@relation r\n@attribute k {1,2}\n@attribute d date yyyy-MM-dd\n@data\n2,1970-01-02\n"
    assert cells(read(codes)) == {"k": ["2"], "d": [86_400]}


def test_a_data_frame_in_parquet():
    frame = pd.DataFrame({"a": [1, 2, 3], "k": pd.Categorical([5, 7, 5])}, index=[8, 3, 6])
    assert cells(read(saved(frame.to_parquet))) == {"a": [1, 2, 3], "k": ["5", "7", "5"]}


def test_nested_records_are_flattened():
    assert cells(read('[{"a": {"b": 1, "c": {"d": "x"}}}]')) == {"a.b": [1], "a.c.d": ["x"]}


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ('{"a": 1}\n{"a": 2}\n\n{"a": 3,}', "t.jsonl", "invalid or truncated at line 4"),
        ('{"a": 1}\n{"a": 2}\n{"a": "x"}', "t.jsonl", "'a' has 'x' in line 3"),
        ('{"a": 1}\n{"a": 2, "a": 3}', "t.jsonl", "line 2 .* duplicate name 'a'"),
        ('[{"a": 1}, 2]', "t.json", "record 2 is not an object"),
        ("7", "t.json", "not a table"),
        ("[]", "t.json", "empty"),
        (ARFF + "1,x,0\n1,'z%',0\n", "t.arff", "line 8 has .*z%.* nominal value"),
        (ARFF + "1,x\n", "t.arff", "line 7"),
        (ARFF[:-7], "t.arff", "no @data"),
        ("1 1:2\n0 1:3\n1 2:\n0 1:1\n", "t.svm", "line 3, '1 2:'"),
        (mat(X=X, Y=[1, 2, 3, 4]), "t.mat", "X has 3 rows"),
        (mat(s={"field": 1}), "t.mat", "no matrix of numbers .*'s'"),
        (mat(X=X)[:-9], "t.mat", "truncated"),
    ],
)
def test_names_the_place_and_the_cause(content, name, message):
    with pytest.raises(InputError, match=message):
        read(content, name)


@pytest.mark.parametrize(
    "content",
    [
        mat(X=X, Y=[[1], [2], [1]]),
        mat(Y=[1, 2, 1], X=X, version=7),
        mat(X=X.T, Y=[1, 2, 1]),
        mat(X=sparse.csc_array(X), Y=[1, 2, 1]),
        mat_73(lambda file: file.update(X=X.T, Y=[[1.0, 2.0, 1.0]])),
    ],
    ids=["plain", "row of labels", "samples in columns", "sparse", "7.3"],
)
def test_matlab(content):
    assert cells(read(content)) == X_AND_Y


def test_matlab_labels_as_text():
    labels = np.array([["ill"], ["well"], ["ill"]], object)
    assert cells(read(mat(X=X, Y=labels)))["Y"] == ["ill", "well", "ill"]


def test_matlab_never_reads_another_file(tmp_path):
    (tmp_path / "other").write_bytes(bytes(48))
    external = [(str(tmp_path / "other"), 0, 48)]
    content = mat_73(lambda file: file.create_dataset("X", (2, 3), "f8", external=external))
    with pytest.raises(InputError, match="not stored in the file"):
        read(content)


@pytest.mark.parametrize("chunk_bytes", [20, 2**20])
def test_libsvm_stays_sparse(monkeypatch, chunk_bytes):
    monkeypatch.setattr(source, "CHUNK_BYTES", chunk_bytes)
    table = read("+1 1:0.5 2:nan # one\n-1\n-1 3:2\n1 1:7\n", "a1a.svm")
    assert (table.table.values.format, table.table.values.nnz) == ("csc", 8)
    assert [column.missing for column in table.columns] == [0, 1, 0, 0]
    assert cells(table) == {
        "X1": [0.5, 0, 0, 7],
        "X2": [None, 0, 0, 0],
        "X3": [0, 0, 2, 0],
        "Y": [1, -1, -1, 1],
    }
    assert read("1 0:1 1:2\n", "a1a").table.names == ["X0", "X1", "Y"]

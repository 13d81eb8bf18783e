import csv
from datetime import date, datetime, time

import numpy as np
import pyarrow.parquet as pq
import pytest

from relief_core.data.table import Table
from relief_worker.datasets import export
from relief_worker.datasets.export import csv_bytes, write_table
from tests.core.reading.helpers import read

LINES = [
    "n,x,label,day,stamp,at",
    '1,0.1,"a, ""b""",2024-01-31,2024-01-31 10:30:15.250,10:30:00',
    ",1e-7,,,1969-12-31 23:59:59,",
    "-3,,男,1900-01-01,,00:00:01",
]


@pytest.mark.parametrize("batch_cells", [1, 1000])
def test_csv_gives_the_values_back(stored, tmp_path, monkeypatch, batch_cells):
    monkeypatch.setattr(export, "_CSV_BATCH_CELLS", batch_cells)
    write_table(stored(read("\n".join(LINES)).table), tmp_path / "out", "csv")
    assert (tmp_path / "out").read_bytes() == ("\ufeff" + "\r\n".join(LINES) + "\r\n").encode()


def test_parquet_gives_the_values_back(stored, tmp_path):
    table = stored(read("\n".join(LINES)).table).take_columns([5, 4, 3, 2, 1, 0])
    write_table(table, tmp_path / "out", "parquet")
    written = pq.read_table(tmp_path / "out")
    assert written.schema.field("n").type == "int64"
    assert written.to_pydict() == {
        "n": [1, None, -3],
        "x": [0.1, 1e-7, None],
        "label": ['a, "b"', None, "男"],
        "day": [date(2024, 1, 31), None, date(1900, 1, 1)],
        "stamp": [
            datetime(2024, 1, 31, 10, 30, 15, 250_000),
            datetime(1969, 12, 31, 23, 59, 59),
            None,
        ],
        "at": [time(10, 30), None, time(0, 0, 1)],
    }


def test_formulas_stay_text(tmp_path):
    labels = ["=1+1", "+A1", "-A1", "@A1", "\t=1", "a;=1", "-1"]
    inert = ["'=1+1", "'+A1", "'-A1", "'@A1", "'\t=1", "a;'=1", "-1"]
    write_table(Table(["=1+1"], np.arange(7)[:, None], {0: labels}), tmp_path / "out", "csv")
    for written in (csv_bytes({"=1+1": labels}), (tmp_path / "out").read_bytes()):
        rows = csv.reader(written.decode("utf-8-sig").splitlines())
        assert [cell for (cell,) in rows] == ["'=1+1", *inert]


def test_csv_of_results():
    columns = {"w": [1, -0.5], "p": [None, None], "on": [True, False]}
    assert csv_bytes(columns) == "\ufeffw,p,on\r\n1,,true\r\n-0.5,,false\r\n".encode()
    assert csv_bytes({"a": [], "b": []}) == "\ufeffa,b\r\n".encode()


def test_a_date_stays_one_in_a_part_of_the_table(tmp_path):
    table = read("n,day\n1,1970-01-02\n2,1970-01-03\n").table
    write_table(table.take_rows(np.array([0])).take_columns([1, 0]), tmp_path / "out", "csv")
    assert (tmp_path / "out").read_text().splitlines()[1] == "1970-01-02,1"

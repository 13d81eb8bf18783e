"""Files as other programs save them."""

import gzip
import struct
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse
from scipy.io import savemat

from relief_core.errors import InputError
from relief_core.reading.formats import source
from relief_core.reading.limits import TableLimits, TooLarge
from tests.core.reading.helpers import cells, column, notes, parquet, read, saved, xlsx, zipped
from tests.core.reading.test_formats import mat

CLEAN = "x,z,y\n1.5,20,a\n2.5,10,b\n"
CELLS = {"x": [1.5, 2.5], "z": [20, 10], "y": ["a", "b"]}
ROWS = [[1.5, 20, "a"], [2.5, 10, "b"]]
ARFF = (
    "@relation t\n@attribute x numeric\n@attribute z real [0,50]\n@attribute y{a,'b'} % c\n@data\n"
)

SAME = {
    "R": ('"x" "z" "y"\n"1" 1.5 20 "a"\n"2" 2.5 10 "b"\n', "index_column"),
    "R with commas": ('"x","z","y"\n"7",1.5,20,"a"\n"3",2.5,10,"b"\n', "index_column"),
    "R unquoted": ("x\tz\ty\nfirst\t1.5\t20\ta\nsecond\t2.5\t10\tb\n", "index_column"),
    "units": (CLEAN.replace("y\n", "y\nmm,m/s,-\n"), "units_row"),
    "units in brackets": ("Run 7\n\n" + CLEAN.replace("y\n", "y\n(mol),[%],\n"), "units_row"),
    "units in a sheet": (xlsx(a=[list(CELLS), ["[mm]", "[°C]", None], *ROWS]), "units_row"),
    "no units": (CLEAN.replace("y\n", "y\n-,-,-\n"), "units_row"),
    "no units in a sheet": (xlsx(a=[list(CELLS), ["-", "-", None], *ROWS]), "units_row"),
    "zip": (zipped({"a/t.csv": CLEAN, "__MACOSX/a/._t.csv": "\0", "a/README.txt": "Hi"}), None),
    "zipped gzip": (zipped({"t.csv.gz": gzip.compress(CLEAN.encode())}), None),
    "zipped sheet": (zipped({"t.xlsx": xlsx(a=[list(CELLS), *ROWS])}), None),
    "ARFF tabs and comments": (ARFF + '1.5\t20\ta % it\'s checked\n2.5 10 "b"\n', None),
    "ARFF weights": (ARFF + "1.5,20,a,{0.5}\n2.5,10,b\n", "row_weights"),
    "sparse ARFF weights": (ARFF + "{0 1.5, 1 20}, {2}\n{0 2.5, 1 10, 2 b}\n", "row_weights"),
}


@pytest.mark.parametrize(("content", "note"), SAME.values(), ids=SAME)
def test_reads_as_the_clean_file(content, note):
    table = read(content)
    assert cells(table) == CELLS
    assert note in notes(table) if note else not table.notes


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("name,age\nSmith, John,3\nDoe, Jane,4\n", "ragged"),
        ("x,y\nERR,a\n1.5,b\n2.5,a\n", "'ERR' in line 2"),
        (zipped({"a.csv": CLEAN, "b.csv": CLEAN}), "holds 'a.csv', 'b.csv'"),
        (zipped({"t.csv": CLEAN})[:-9], "zip.* truncated"),
        (ARFF.replace("numeric", "relational"), "'x' in line 2 has the type 'relational'"),
        (ARFF + "{0 1, 7 2}\n", "line 6 is no list"),
        (ARFF + "1,one,a\n", "line 6 has 'one' where 'z' needs a number"),
    ],
    ids=range(7),
)
def test_what_only_looks_alike_is_refused(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_zip_unpacks_only_to_the_limit():
    with pytest.raises(TooLarge):
        read(zipped({"t.csv": "1\n" * 999}), limits=TableLimits(max_decompressed_bytes=999))


def seconds(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("declared", "cell", "expected"),
    [
        ('"yyyy-dd-MM"', "2024-01-02", seconds(2024, 2, 1)),
        ("\"d/M/yy 'at' h:mm a\"", "'1/2/24 at 1:30 PM'", seconds(2024, 2, 1, 13, 30)),
        ("yyyyMMdd", "20240201", seconds(2024, 2, 1)),
        ("HH:mm", "01:30", 5400),
        ("", "2024-02-01T10:00:00", seconds(2024, 2, 1, 10)),
    ],
)
def test_arff_dates_follow_their_declared_format(declared, cell, expected):
    content = f"@relation t\n@attribute n real\n@attribute d date {declared}\n@data\n1,{cell}\n2,?"
    assert cells(read(content))["d"] == [expected, None]


def test_spark_timestamps_outside_the_range_of_nanoseconds():
    ends = pa.array([datetime(1500, 5, 1), datetime(9999, 12, 31)], pa.timestamp("ms"))
    content = parquet({"t": ends}, use_deprecated_int96_timestamps=True, store_schema=False)
    assert cells(read(content))["t"] == [seconds(1500, 5, 1), seconds(9999, 12, 31)]


def test_a_matlab_workspace_with_an_object_in_it():
    def element(kind, data):
        return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)

    def matrix(kind, *parts):
        return element(14, element(6, struct.pack("<II", kind, 0)) + b"".join(parts))

    nameless = matrix(
        9, element(5, struct.pack("<ii", 1, 96)), element(1, b""), element(2, bytes(96))
    )
    string = matrix(17, *(element(1, name) for name in (b"title", b"MCOS", b"string")), nameless)
    table = read(mat(X=np.eye(2), Y=[[1], [2]]) + string + nameless)
    assert cells(table) == {"X0": [1, 0], "X1": [0, 1], "Y": [1, 2]}
    assert list(notes(table)) == ["unused_variables"]


@pytest.mark.parametrize("width", [2, 600])
@pytest.mark.parametrize("before", [0, 300])
def test_leading_zeros_make_labels_wherever_they_first_come(before, width, monkeypatch):
    monkeypatch.setattr(source, "CHUNK_BYTES", 20_000)
    header = ",".join(["zip", *(f"c{n}" for n in range(1, width))])
    rows = [code + ",0.05" * (width - 1) for code in ["10001"] * before + ["02139"]]
    table = read("\n".join([header, *rows]))
    assert (cells(table)["zip"][-1], cells(table)["c1"][-1]) == ("02139", 0.05)
    assert "'02139': 'zip'" in notes(table)["leading_zeros"]


def test_leading_zeros_can_still_be_numbers():
    assert cells(column("007", "12", column_types={"x": "numeric"}))["x"] == [7, 12]
    assert cells(column("07", "01.5"))["x"] == [7, 1.5]


def test_a_sparse_matrix_of_matlab_4():
    content = saved(lambda file: savemat(file, {"X": sparse.csc_array(np.eye(2))}, format="4"))
    assert cells(read(content, "t.mat")) == {"X0": [1, 0], "X1": [0, 1]}

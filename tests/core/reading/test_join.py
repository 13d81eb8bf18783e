import numpy as np
import pytest
from scipy import sparse

from relief_core.errors import InputError
from tests.core.reading.helpers import cells, notes, read

LEFT = "id,x,day\n1,0.5,2024-01-01\n2,1.5,2024-01-02\n3,2.5,2024-01-03\n,3.5,2024-01-04\n"


def test_rows_are_matched_by_key_and_the_others_are_reported():
    joined = read(LEFT).join(
        read("y,id\nc,3\na,1\nz,9\n", column_types={"id": "categorical"}), "id"
    )
    found = cells(joined)
    assert (found["id"], found["x"], found["y"]) == ([1, 3], [0.5, 2.5], ["a", "c"])
    assert (joined.table.times, joined.table.annotations) == ({2: "date"}, {"id"})
    left, right = (note.message for note in joined.notes if note.code == "unmatched_rows")
    assert left.startswith("2 rows of the left")
    assert left.endswith("'2'; 1 with no key.")
    assert right.startswith("1 row of the right")


def test_a_column_that_both_have():
    left = read("id,same,other,blank\n1,a,5,\n2,b,6,\n")
    joined = left.join(read("key,same,other,blank\n2,b,7,1\n1,a,5,0\n"), "id", right_on="key")
    assert cells(joined) == {
        "id": [1, 2],
        "same": ["a", "b"],
        "other": [5, 6],
        "other_right": [5, 7],
        "blank": [0, 1],
    }
    assert "'other_right'" in notes(joined)["renamed_columns"]


def test_the_samples_of_a_transposed_table_answer_to_any_name():
    matrix = read("gene,S1,S2\nG1,1,2\n", transpose=True)
    assert cells(matrix.join(read("patient,y\nS2,b\nS1,a\n"), "patient"))["y"] == ["a", "b"]


def test_a_sparse_table_stays_sparse():
    joined = read("1 1:5\n2 2:7\n").join(read("Y,label\n2,b\n1,a\n"), "Y")
    assert sparse.issparse(joined.table.values)
    assert cells(joined) == {"X1": [5, 0], "X2": [0, 7], "Y": [1, 2], "label": ["a", "b"]}


def test_genotypes_stay_a_byte_each_beside_a_measurement():
    names = ",".join(f"rs{n}" for n in range(2000))
    left = read(f"id,{names}\n1{',2' * 2000}\n2{',0' * 2000}\n")
    values = left.join(read("id,bmi\n2,20.1\n1,31.7\n"), "id").table.values
    assert (values.codes.dtype, values.wide.shape) == (np.int8, (2, 1))
    assert values[:, -2:].tolist() == [[2, 31.7], [0, 20.1]]


@pytest.mark.parametrize(
    ("right", "message"),
    [
        ("id,y\n1,a\n1,b\n", "'id' repeats in the right table: '1'"),
        ("id,y\nS1,a\nS2,a\n", "No row has a partner.*'1', '2', '3'.*'S1'"),
        ("ID,y\n1,a\n", "Did you mean 'ID'"),
    ],
)
def test_refusals(right, message):
    with pytest.raises(InputError, match=message):
        read(LEFT).join(read(right), "id")

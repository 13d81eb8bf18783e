import pytest

from relief_core.errors import InputError
from tests.core.reading.helpers import cells, notes, parquet, read, xlsx

GENES = "gene\tS1\tS2\tS3\nG1\t1.5\t2\t3\nG2\t4\tNA\t6\n"
CELLS = {"sample": ["S1", "S2", "S3"], "G1": [1.5, 2, 3], "G2": [4, None, 6]}

SAME = {
    "named corner": GENES,
    "empty corner": GENES.removeprefix("gene"),
    "R": GENES.removeprefix("gene\t"),
    "blank row": GENES.replace("G2", "\t\t\t\nG2"),
    "totals": GENES + "Total\t5.5\t2\t9\n",
    "trailing tabs": GENES.replace("\n", "\t\n"),
    "index": ",gene,S1,S2,S3\n0,G1,1.5,2,3\n1,G2,4,,6\n",
    "decimal commas": GENES.replace("\t", ";").replace(".", ","),
    "GCT": "#1.2\n2\t3\nName\tDescription\tS1\tS2\tS3\nG1\tp53\t1.5\t2\t3\nG2\tna\t4\t\t6\n",
    "xlsx": xlsx(a=[["id", "S1", "S2", "S3"], ["G1", 1.5, 2, 3], ["G2", 4, None, 6]]),
    "parquet": parquet({"id": ["G1", "G2"], "S1": [1.5, 4], "S2": [2, None], "S3": [3, 6]}),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_rows_become_columns(content):
    table = read(content, transpose=True)
    assert cells(table) == CELLS
    assert table.reading.transpose


def test_a_row_of_classes_among_the_numbers():
    found = cells(read(GENES + "class\tALL\tAML\tALL\n", transpose=True))
    assert found == CELLS | {"class": ["ALL", "AML", "ALL"]}


def test_features_named_by_numbers_or_twice():
    table = read("id,a,b\n7157,1,2\n672,3,4\n", transpose=True)
    assert table.table.names == ["sample", "7157", "672"]
    table = read(GENES + "G1\t7\t8\t9\nG1.1\t0\t0\t0\n", transpose=True)
    assert table.table.names == ["sample", "G1", "G2", "G1.2", "G1.1"]
    assert "'G1.2'" in notes(table)["repeated_names"]


def test_an_error_names_the_feature_and_the_sample():
    with pytest.raises(InputError, match="'G3' has 'oops' in the sample 'S2'"):
        read(GENES + "G3\t1.5\toops\t2.5\n", transpose=True)


@pytest.mark.parametrize(
    ("header", "is_suggested"),
    [("gene,a,b,c", True), (",GSM1,GSM20,GSM3", True), ("id,x1,x2,y", False)],
)
def test_a_note_suggests_it(header, is_suggested):
    content = header + "".join(f"\nG{row},1.5,2,3" for row in range(9))
    assert ("features_in_rows" in notes(read(content))) == is_suggested
    assert "features_in_rows" not in notes(read(content, transpose=False))

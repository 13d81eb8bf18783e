import gzip

import pytest
from pydantic import ValidationError

from relief_core.errors import InputError
from relief_core.reading.formats import source
from relief_core.reading.options import ReadOptions
from tests.core.reading.helpers import cells, notes, read

CLEAN = "size,price,kind\n1,1234.5,new\n2,-0.25,old\n3,7,new\n"
CELLS = {"size": [1, 2, 3], "price": [1234.5, -0.25, 7], "kind": ["new", "old", "new"]}
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")

SAME = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " "),
    "aligned": " size   price  kind\n    1  1234.5   new\n    2   -0.25   old \n    3  7  new\n",
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1234", "1.234"),
    "thousands spaces": EUROPEAN.replace("1234", "1\u00a0234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "quoted decimal commas": CLEAN.replace("1234.5", '"1234,5"').replace("-0.25", '"-0,25"'),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "bom": "\ufeff" + CLEAN,
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 with no bom": CLEAN.encode("utf-16-le"),
    "gzip": gzip.compress(CLEAN.encode()),
    "title": "Sales report\n\n" + CLEAN,
    "title with commas": "Sales, by size,\n,,\n" + CLEAN,
    "export details": "Exported by,Finance\nRows,3\n\n" + CLEAN,
    "comments": "# sizes, prices, kinds, and more\n# second line\n" + CLEAN,
    "group names": "Item,,Other\n" + CLEAN,
    "excel hint": "sep=;\n" + EUROPEAN,
    "blank rows": "\n" + CLEAN.replace("old\n", "old\n\n  \n,,\n") + ",,\n\n",
    "trailing empty columns": CLEAN.replace("\n", ",,\n"),
    "trailing delimiter on rows": CLEAN.replace("new\n", "new,\n"),
    "trailing delimiter on header": CLEAN.replace("kind", "kind,"),
    "padding": CLEAN.replace(",", " , "),
    "all quoted": '"' + CLEAN.strip().replace(",", '","').replace("\n", '"\n"') + '"\n',
    "padded quotes": CLEAN.replace("new", ' "new" '),
    "index": ",size,price,kind\n0,1,1234.5,new\n1,2,-0.25,old\n2,3,7,new\n",
    "index saved twice": "Unnamed: 0,size,price,kind\n7,1,1234.5,new\n1,2,-0.25,old\n4,3,7,new\n",
    "row names": '"","size","price","kind"\n"a",1,1234.5,"new"\n"b",2,-0.25,"old"\n"c",3,7,"new"\n',
    "totals": CLEAN + "Total,1241.25,\n",
}


@pytest.fixture(params=["whole", "in pieces"])
def _any_block_size(request, monkeypatch):
    if request.param == "in pieces":
        monkeypatch.setattr(source, "CHUNK_BYTES", 23)


@pytest.mark.usefixtures("_any_block_size")
@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_reads_as_the_clean_file(content):
    assert cells(read(content)) == CELLS


@pytest.mark.parametrize(
    ("encoding", "name", "label"),
    [
        ("gbk", "类别", "正常"),
        ("cp1252", "Größe", "café"),
        ("cp932", "年齢", "クラス"),
        ("cp1251", "возраст", "доход"),
        ("utf-8", "é", "是"),
    ],
)
def test_encodings(encoding, name, label):
    assert cells(read(f"x,{name}\n1,{label}\n".encode(encoding))) == {"x": [1], name: [label]}


def test_the_only_accent_comes_late(monkeypatch):
    monkeypatch.setattr(source, "CHUNK_BYTES", 1000)
    table = read(("x,y\n" + "1,tea\n" * 500 + "2,café\n").encode("cp1252"))
    assert cells(table)["y"][-1] == "café"


@pytest.mark.parametrize(
    ("usual", "last", "expected"),
    [
        ("1", "1.6", (1, 1.6)),
        ("1", "1,6", (1, 1.6)),
        ("1.200", "1.200,5", (1200, 1200.5)),
        ("1", "n/a", (1, None)),
        ("None", "severe", ("None", "severe")),
        ("1", "9007199254740993", ("1", "9007199254740993")),
    ],
)
def test_the_last_row_counts_as_much_as_the_first(usual, last, expected):
    found = cells(read("x;y\n" + f"1;{usual}\n" * 300 + f"1;{last}\n"))["y"]
    assert (found[0], found[-1]) == expected


@pytest.mark.usefixtures("_any_block_size")
def test_quoted_cells_hold_anything():
    table = read('n,text\n1,"a, b"\n2,"first line\n\nand a long second ""one"""\n3,5" pipe\n')
    assert cells(table)["text"] == ["a, b", 'first line\n\nand a long second "one"', '5" pipe']


def test_a_first_cell_that_looks_like_compressed_data():
    assert cells(read("term,n\nx^2,1\ny,2\n"))["term"] == ["x^2", "y"]


def test_a_wide_table_with_every_kind_of_column():
    names = [f"g{column}" for column in range(600)]
    rows = [[str((row + column) % 3) for column in range(600)] for row in range(4)]
    rows[1][7], rows[3][8] = "NA", "0.5"
    lines = [["id", *names], *([f"s{at}", *row] for at, row in enumerate(rows))]
    found = cells(read("".join(",".join(line) + "\n" for line in lines)))
    assert found["id"] == ["s0", "s1", "s2", "s3"]
    assert (found["g7"], found["g8"], found["g599"]) == (
        [1, None, 0, 1],
        [2, 0, 1, 0.5],
        [2, 0, 1, 2],
    )


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("5.1,3.5,setosa\n4.9,3,setosa\n", ["column_1", "column_2", "column_3"]),
        ("1,5;2,5\n3,5;4,5\n", ["column_1", "column_2"]),
        ("0,1\n1,1\n0,0\n", ["column_1", "column_2"]),
        ("p,x\ne,x\np,b\n", ["column_1", "column_2"]),
        ("0,1,2\n0.5,7,1\n0.2,3,0\n", ["0", "1", "2"]),
        ("0,1,label\n0.5,7,1\n0.2,3,0\n", ["0", "1", "label"]),
        ("country,2019,2020\nChad,5,4\nPeru,7,9\n", ["country", "2019", "2020"]),
        ("a,b,7\nx,y,1\nx,y,2\n", ["a", "b", "7"]),
        ("#chrom,pos\n1,2\n", ["#chrom", "pos"]),
        ("a,,c\n1,2,3\n4,5,6\n", ["a", "column_2", "c"]),
        (",b\n0.5,1\n0.7,2\n", ["column_1", "b"]),
        ("city\nNew York\nSan Jose\n", ["city"]),
    ],
)
def test_header_or_data(content, names):
    table = read(content)
    assert table.table.names == names
    assert ("no_header" in notes(table)) == ("column_1" in names and "column_2" in names)


@pytest.mark.usefixtures("_any_block_size")
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "4,5\n6,7,old\n", "ragged: line 5 has 2 cell.* 3 columns"),
        (CLEAN + "4,5,old,6\n", "ragged: line 5 has 4 cell"),
        (CLEAN + "4,5\n6,7,old,8\n", "ragged: line 5 has 2 cell"),
        ("a,b\n1,2,3\n4,5,6\n", "ragged: line 2 has 3 cell"),
        ('a,b\n1,"x\ny"\n\n2\n', "ragged: line 5 has 1 cell"),
        (CLEAN + "4,5", "line 5 .* truncated"),
        (CLEAN + '4,5,"ol', "line 5 has a quote that is not closed"),
        ('a,b\n1,"x\n2,"y"\n3,z\n', "line 2 has a quote that is not closed"),
        ("a,b, a\n1,2,3\n", "Columns 1 and 3 have the duplicate name 'a'"),
        (CLEAN + "\n4,ask,old\n", "Column 'price' has 'ask' in line 6"),
        ("", "empty"),
        ("\n \n", "empty"),
        ("a,b\n", "no rows"),
        (gzip.compress(CLEAN.encode())[:-9], "gzip.* truncated"),
        (b"%PDF-1.7\n", "PDF, which is an unsupported format"),
        (b"<html><table>", "HTML or XML, which is an unsupported format"),
        (bytes(range(256)) * 4, "unsupported"),
    ],
)
def test_names_the_place_and_the_cause(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_shows_how_it_was_read():
    table = read(gzip.compress(("Größen\n" + EUROPEAN).encode("cp1252")))
    assert table.reading.model_dump(exclude_none=True) == {
        "format": "csv",
        "compression": "gzip",
        "encoding": "cp1252",
        "delimiter": ";",
        "decimal": ",",
        "header_row": 2,
    }
    assert "line 2" in notes(table)["title_skipped"]


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("a:b\n1:2\n", {"delimiter": ":"}, {"a": [1], "b": [2]}),
        ("a;b\n1.234;2\n", {"decimal": ","}, {"a": [1234], "b": [2]}),
        ("a;b\n1.234;2\n", {"decimal": "."}, {"a": [1.234], "b": [2]}),
        ("płeć\n1\n".encode("cp1250"), {"encoding": "cp1250"}, {"płeć": [1]}),
        ('"Q1" sales\nx;y\n7;9\n1;2\n', {"header_row": "3"}, {"7": [1], "9": [2]}),
        ("a,b\nc,d\n", {"header_row": "none"}, {"column_1": ["a", "c"], "column_2": ["b", "d"]}),
        ("a,b\n-999,NA\n1,x\n", {"missing": '[-999, "x"]'}, {"a": [None, 1], "b": ["NA", None]}),
        (
            "a,b\n007,1\n7,2\n",
            {"column_types": '{"a": "categorical"}'},
            {"a": ["007", "7"], "b": [1, 2]},
        ),
        ("[a],[b]\n1,2\n", {"format": "csv"}, {"[a]": [1], "[b]": [2]}),
    ],
)
def test_overrides(content, options, expected):
    assert cells(read(content, **options)) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"column_types": {"prize": "numeric"}}, "Did you mean 'price'"),
        ({"column_types": {"kind": "numeric"}}, "'kind' has 'new' in line 2"),
        ({"decimal": ","}, "'1234.5' in line 2.* decimal mark ','"),
        ({"header_row": 9}, "`header_row` is 9"),
        ({"encoding": "utf-32"}, "not valid utf-32"),
    ],
)
def test_overrides_that_do_not_fit(options, message):
    with pytest.raises(InputError, match=message):
        read(CLEAN, **options)


@pytest.mark.parametrize(
    "options",
    [{"delimiter": "ab"}, {"encoding": "zlib"}, {"encoding": "idna"}, {"column_types": "[" * 5000}],
)
def test_overrides_that_mean_nothing(options):
    with pytest.raises(ValidationError):
        ReadOptions(**options)

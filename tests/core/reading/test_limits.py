import gzip
from pathlib import Path

import numpy as np
import pytest

from relief_core.reading.limits import TableLimits, TooLarge
from relief_core.reading.read import read_inline
from relief_worker.settings import Settings
from tests.core.reading.helpers import parquet, read, saved, workbook, xlsx
from tests.core.reading.test_formats import FILES, X, mat

THREE_BY_THREE = {
    **FILES,
    "csv": "a,b,c\n" + "1,2,3\n" * 3,
    "mat": mat(X=X, Y=[1, 2, 1]),
    "libsvm": "1 1:1 2:2\n" * 3,
}


@pytest.mark.parametrize("kind", THREE_BY_THREE)
@pytest.mark.parametrize(("limit", "size"), [("max_columns", 3), ("max_cells", 9)])
def test_every_format_is_read_up_to_the_limit_and_no_further(kind, limit, size):
    assert read(THREE_BY_THREE[kind], limits=TableLimits(**{limit: size})).table.n_rows == 3
    with pytest.raises(TooLarge, match=f"RELIEF_{limit.upper()}"):
        read(THREE_BY_THREE[kind], limits=TableLimits(**{limit: size - 1}))


@pytest.mark.parametrize(
    ("content", "limit", "value"),
    [
        (gzip.compress(b"a\n" + b"1\n" * 10_000), "max_decompressed_bytes", 10_000),
        (xlsx(data=[["a"], *[[1]] * 2000]), "max_decompressed_bytes", 50_000),
        (parquet({"a": np.arange(10_000)}), "max_decompressed_bytes", 10_000),
        (mat(X=np.zeros((100, 100))), "max_decompressed_bytes", 10_000),
        (FILES["json"], "max_document_bytes", 20),
        (FILES["arff"], "max_document_bytes", 20),
        *((FILES[kind], "max_document_cells", 8) for kind in ("xlsx", "xls", "jsonl", "arff")),
        ("a" * 11 + "\n1\n", "max_name_length", 10),
        ('[{"a": {"b": {"c": 1}}}]', "max_json_depth", 3),
    ],
    ids=lambda value: value if str(value).startswith("max_") else "",
)
def test_a_refusal_names_its_setting(content, limit, value):
    with pytest.raises(TooLarge, match=f"limit is {value:,}.*RELIEF_{limit.upper()}"):
        read(content, limits=TableLimits(**{limit: value}))


def far_corners():
    book = workbook(data=[["a"]])
    book["data"]["XFD1048576"] = 1
    return saved(book.save)


@pytest.mark.parametrize(
    "content",
    [
        far_corners(),
        "[" * 100_000,
        "1 2000000000:1\n",
        "," * 4_000_000,
        "[" + ",".join(f'{{"k{row}": 1}}' for row in range(10_000)) + "]",
    ],
    ids=["far corners", "nesting", "huge index", "commas", "a new key in each record"],
)
def test_small_files_that_describe_huge_tables(content):
    with pytest.raises(TooLarge):
        read(content)


def test_brackets_in_text_are_not_nesting():
    assert read('[{"a": "[[[\\"[[[\\\\", "b": "{{{"}]', limits=TableLimits(max_json_depth=2))


def test_inline_data_has_the_same_limits():
    with pytest.raises(TooLarge, match="RELIEF_MAX_CELLS"):
        read_inline(["a"], [[1], [2]], TableLimits(max_cells=1))


def test_the_manual_lists_every_limit():
    manual = (Path(__file__).parents[3] / "docs" / "deployment.md").read_text()
    limits = [name for name in Settings.model_fields if name.startswith("max_")]
    assert [name for name in limits if f"`RELIEF_{name.upper()}`" not in manual] == []

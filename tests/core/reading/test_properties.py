"""Whatever comes in, the reader gives a sound table or an InputError."""

import csv
import io
from contextlib import suppress
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from relief_core.errors import InputError
from relief_core.reading.formats import delimited
from relief_core.reading.formats.blocks import Splitter
from relief_core.reading.limits import TableLimits
from relief_core.reading.read import read_inline
from tests.core.reading.helpers import cells, read
from tests.core.reading.test_limits import THREE_BY_THREE

SPELLINGS = st.sampled_from(
    [
        *[
            "",
            " ",
            "1",
            "-2",
            " 3",
            "4 ",
            "0.5",
            "1,5",
            "1.234",
            "1,234",
            "1e3",
            "1e999",
            "+1",
            ".5",
        ],
        *[
            "1_0",
            "0x1",
            "1e",
            "9" * 17,
            "NA",
            "nan",
            "None",
            "inf",
            "a",
            "A",
            "yes",
            "Yes",
            "Total",
        ],
        *["2024-01-31", "1/2/24", "10:30", "5%", "$1", "(1)", '"', '"a"', "\0", "\x1f1", "é", "٣"],
    ]
)
TEXT = st.lists(SPELLINGS | st.sampled_from(",,;\t|\n\n\r"), max_size=30).map("".join)
CELLS = SPELLINGS | st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4)


def grids(cell):
    def rows(width):
        return st.lists(st.lists(cell, min_size=width, max_size=width), min_size=1, max_size=6)

    return st.integers(1, 4).flatmap(rows)


def assert_sound(read_table):
    table = read_table.table
    assert table.n_rows > 0
    assert len(set(table.names)) == table.values.shape[1] == len(read_table.columns)
    for position, info in enumerate(read_table.columns):
        values = table.column(position)
        assert info.missing == np.isnan(values).sum()
        if position in table.levels:
            assert list(table.levels[position]) == sorted(set(table.levels[position]))
            assert set(values[~np.isnan(values)]) == set(range(len(table.levels[position])))


@settings(max_examples=150)
@given(
    TEXT | st.binary(max_size=60), st.sampled_from(["t.csv", "t.csv", "t.json", "t.svm", "t.mat"])
)
def test_any_bytes(content, name):
    with suppress(InputError):
        assert_sound(read(content, name))


@pytest.mark.parametrize("kind", THREE_BY_THREE)
@settings(max_examples=12)
@given(place=st.floats(0, 1), damage=st.binary(min_size=1, max_size=3))
def test_any_damage(kind, place, damage):
    content = THREE_BY_THREE[kind]
    content = content.encode() if isinstance(content, str) else content
    start = int(place * len(content))
    with suppress(InputError):
        assert_sound(read(content[:start] + damage + content[start + len(damage) :]))


@settings(max_examples=150)
@given(grids(CELLS), st.sampled_from([{}, {"c0": "numeric"}, {"c0": "categorical"}]))
def test_any_cells(rows, types):
    names = [f"c{position}" for position in range(len(rows[0]))]
    with suppress(InputError):
        assert_sound(read_inline(names, rows, TableLimits(), types))


def outcome(content):
    try:
        return cells(read(content, header_row=1))
    except InputError as error:
        return str(error)


@settings(max_examples=100)
@given(
    grids(SPELLINGS),
    st.just([]) | st.lists(st.lists(SPELLINGS, max_size=5), max_size=2),
    st.sampled_from(",;"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_the_fast_ways_to_split_agree_with_the_strict_one(rows, ragged, delimiter, quoting):
    text = io.StringIO()
    header = [f"c{position}" for position in range(len(rows[0]))]
    lines = [header, *ragged[1:], *rows, *ragged[:1]]
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows(lines)
    # With a short head, columns are taken for numbers and the parsers meet every odd spelling.
    with patch.object(delimited, "HEAD_ROWS", 2):
        fast = outcome(text.getvalue())
        with patch.object(Splitter, "split_regular", return_value=None):
            assert outcome(text.getvalue()) == fast

from datetime import UTC, datetime, timedelta

import pytest

from relief_core.errors import InputError
from relief_core.reading.limits import TableLimits
from relief_core.reading.read import read_inline
from relief_core.reading.rules import slices, timestamps, vocabulary
from tests.core.reading.helpers import cells, column, notes, read


def inline(*values, **types):
    return read_inline(["row", "x"], list(enumerate(values)), TableLimits(), types)


def seconds(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


@pytest.mark.parametrize("reader", [column, inline])
@pytest.mark.parametrize(
    ("spellings", "expected"),
    [
        (["1", "", "NA", "n/a", "None", "?", "-", "#DIV/0!", "inf"], [1, *[None] * 8]),
        (["1,234.5", "1,234", "12,34,567"], [1234.5, 1234, 1234567]),
        (["1.234,5", "1.234", "1 234", "1'234"], [1234.5, 1234, 1234, 1234]),
        (["2.5", "3,5"], [2.5, 3.5]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["(5)", "5-", "−5", "+5", "１２", "1E3"], [-5, -5, -5, 5, 12, 1000]),
        (["$1,200.50", "-$3", "$ 4"], [1200.5, -3, 4]),
        (["45%", "3.5 %"], [45, 3.5]),
        (["None", "Mild", "", "?", "NA"], ["None", "Mild", None, None, None]),
        (["+", "-", "Na"], ["+", "-", "Na"]),
        (["EU", "NA", "APAC"], ["EU", "NA", "APAC"]),
        (["AA", "NA", "AG"], ["AA", None, "AG"]),
        (["Yes", "yes", "YES", "Yes", "No ", "no", "No"], ["Yes"] * 4 + ["No"] * 3),
        (["Male", "Male", "Male.", "Ｍａｌｅ"], ["Male"] * 4),
        (["New York", "New York", "New\u00a0York", "New  York"], ["New York"] * 4),
        (["Y", "y", "N"], ["Y", "Y", "N"]),
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (["A/A", "A/a", "AaBb", "AABB"], ["A/A", "A/a", "AaBb", "AABB"]),
        (["A", "a"], ["A", "a"]),
        (["AB", "Ab", "aB", "ab"], ["AB", "Ab", "aB", "ab"]),
        (["caf\u00e9", "cafe\u0301"], ["café", "café"]),
        (["TRUE", "False"], ["true", "false"]),
        (["1", "1.0", "a", "b", "c"], ["1", "1", "a", "b", "c"]),
        (["0", "1", "2", "3+"] * 3, ["0", "1", "2", "3+"] * 3),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        (["9007199254740992", "9007199254740993"], ["9007199254740992", "9007199254740993"]),
    ],
)
def test_a_column_of_text(reader, spellings, expected):
    assert cells(reader(*spellings))["x"] == expected


@pytest.mark.parametrize(
    ("spellings", "message"),
    [
        (["kg", "1.5", "2"], "'kg' in line 2.*holds units"),
        (["1.5", "2", "oops"], "'x' has 'oops' in line 4"),
        (["0", "1", "2"] * 30 + ["x"] * 3, "'x' in line 92.*3 of its cells"),
        ([f"{n}.5" for n in range(12)] + ["<0.1"] * 20, "'<0.1' in line 14"),
        (["1 kg", "2 kg", "500 g"], "'500 g' in line 4.* like '1 kg'"),
        (["45%", "50%", "0.4"], "'0.4' in line 4"),
        (["1,234", "999"], "'1,234' in line 2.*Set `decimal`"),
        (["2.5", "3,5", "1.234"], "'1.234' in line 4.*Set `decimal`"),
    ],
)
def test_doubtful_numbers_are_refused(spellings, message):
    with pytest.raises(InputError, match=message):
        column(*spellings)


def test_other_columns_settle_the_decimal_mark():
    assert cells(read("a;b\n1.234;0,5\n"))["a"] == [1234]
    assert cells(read("a;b\n1.234;0.5\n"))["a"] == [1.234]
    with pytest.raises(InputError, match="Set `decimal`"):
        read("a;b\n1.234;5\n")


def test_a_stored_number_is_never_read_under_another_mark():
    assert cells(inline(1.234, "2,5", "1.234"))["x"] == [1.234, 2.5, 1234]


def test_tickets_are_labels_though_most_are_numbers():
    table = column(*range(1000, 1100), *(f"PC {number}" for number in range(40)))
    assert table.columns[1].type == "categorical"
    assert "'x'" in notes(table)["numbers_as_labels"]


def test_each_merge_is_reported():
    messages = [note.message for note in column("Yes", "yes", "No", " No", "maybe").notes]
    assert messages == [
        "In column 'x', ' No', 'No' were read as one label.",
        "In column 'x', 'Yes', 'yes' were read as one label.",
    ]


def test_row_order_never_changes_the_levels():
    labels = ["b", "yes", "a", "Yes", "c"]
    assert column(*labels).table.levels == column(*labels[::-1]).table.levels
    assert column(*labels).table.levels == {1: ["Yes", "a", "b", "c"]}


@pytest.mark.parametrize(
    ("spelling", "expected"),
    [
        *(
            (spelling, seconds(2024, 1, 31))
            for spelling in [
                *[
                    "2024-01-31",
                    "2024/1/31",
                    "2024年1月31日",
                    "31/01/2024",
                    "1/31/24",
                    "31.01.2024",
                ],
                *["31 Jan 2024", "31-JAN-24", "January 31, 2024"],
            ]
        ),
        ("01.02.2024", seconds(2024, 2, 1)),
        ("2024-03", seconds(2024, 3, 1)),
        ("2024-01-31T10:30:15.5Z", seconds(2024, 1, 31, 10, 30, 15, 500_000)),
        ("2024-01-31 10:30-03:30", seconds(2024, 1, 31, 14)),
        ("1/31/2024 12:05 AM", seconds(2024, 1, 31, 0, 5)),
        ("1:30 pm", 13.5 * 3600),
    ],
)
def test_dates_become_seconds(spelling, expected):
    assert cells(column(spelling, "NA"))["x"] == [expected, None]


def test_one_date_settles_the_order_for_its_column():
    assert cells(column("01/02/2024", "13/02/2024"))["x"][0] == seconds(2024, 2, 1)
    assert cells(column("01/02/2024", "02/13/2024"))["x"][0] == seconds(2024, 1, 2)
    assert cells(column("01.02.2024", day_first=False))["x"] == [seconds(2024, 1, 2)]


@pytest.mark.parametrize(
    ("spellings", "reason"),
    [
        (["01/02/2024", "03/04/2024"], "Set `day_first`"),
        (["2024-01-31", "2024-02-30"], "'2024-02-30' in line 3"),
        (["2024-01-30", "2024-01-31", "soon"], "'soon' in line 4"),
        (["31 Dezember 2024", "3 Oktober 2024"], "cannot be read as a date"),
        (["2024-01-31 10:30 CET"], "cannot be read as a date"),
    ],
)
def test_other_dates_are_left_out_with_the_reason(spellings, reason):
    table = column(*spellings)
    assert table.table.names == ["row"]
    assert reason in notes(table)["dates_left_out"]
    with pytest.raises(InputError, match=reason):
        column(*spellings, column_types={"x": "numeric"})


def test_inline_cells():
    rows = [[1.5, "x", True, 2**63], [None, None, False, 2**63 + 1], [float("inf"), "y", None, 1]]
    table = read_inline([" a", "b", "c", "d"], rows, TableLimits())
    assert cells(table) == {
        "a": [1.5, None, None],
        "b": ["x", None, "y"],
        "c": ["true", "false", None],
        "d": [str(2**63), str(2**63 + 1), "1"],
    }
    assert [each.missing for each in table.columns] == [2, 1, 1, 0]


def test_frozen_types_hold_for_a_batch_that_would_read_otherwise():
    assert cells(inline(1, 2.0, None, x="categorical", gone="numeric"))["x"] == ["1", "2", None]
    assert inline(None, None, x="categorical").columns[1].type == "categorical"
    assert inline("", "?", x="numeric").columns[1].type == "numeric"


def test_long_numbers_are_rounded_only_with_a_note():
    assert "long_numbers_rounded" in notes(inline(2**53, 2**53 + 1, x="numeric"))
    assert "long_numbers_rounded" in notes(inline(0.5, 2**53, 2**53 + 1))


@pytest.mark.parametrize(
    ("names", "rows", "message"),
    [
        (["a", "b"], [[1, 2], [3]], "row 2 has 1 cell"),
        (["a", "a"], [[1, 2]], "duplicate name 'a'"),
        (["a"], [[1], [[2]]], "'a' has a list or an object in row 2"),
        (["a"], [["\ud800"]], "half a Unicode character"),
        (["a"], [], "no rows"),
        ([], [[]], "no columns"),
    ],
)
def test_bad_inline_data(names, rows, message):
    with pytest.raises(InputError, match=message):
        read_inline(names, rows, TableLimits())


def test_many_spellings_read_like_few(monkeypatch):
    content = "a;b;c;d\n1,5 kg;Yes;2024-01-31;5%\n2 kg;yes;2024-02-01;6%\n3 kg;NA;NA;7%\n"
    expected = read(content)
    monkeypatch.setattr(slices, "_ROWS_AT_ONCE", 2)
    monkeypatch.setattr(vocabulary, "_FEW_SPELLINGS", 2)
    assert (cells(read(content)), read(content).notes) == (cells(expected), expected.notes)


@pytest.mark.parametrize(
    ("format", "last", "is_regular"),
    [
        ("%Y-%m-%d %H:%M:%S", "NA", True),
        ("%Y-%m-%dT%H:%M:%S.%f-03:30", "", True),
        ("%m/%d/%y %I:%M %p", "12/31/68 12:00 AM", True),
        ("%m/%d/%y %I:%M %p", "12/31/69 12:00 AM", False),
        ("%d/%m/%Y %H:%M", "1/2/2024 7:05", True),
        ("%d/%m/%Y %H:%M", "01/02/24 07:05", False),
        ("%d/%m/%Y %H:%M", "02/13/2024 07:05", False),
        ("01/02/%Y %H:%M", "", False),
        ("%Y-%m-%d %H:%M:%S", "2024-01-31", False),
    ],
)
def test_many_timestamps_read_like_few(monkeypatch, format, last, is_regular):
    moments = [datetime(2020, 1, 1) + timedelta(minutes=997 * n) for n in range(400)]
    rows = [f"{moment:{format}},{'ab'[n % 2]}" for n, moment in enumerate(moments)]
    content = "\n".join(["when,y", *rows, f"{last},c"])
    expected = read(content)
    monkeypatch.setattr(timestamps, "_FEWEST_SPELLINGS", 300)
    if is_regular:
        monkeypatch.delattr("relief_core.reading.rules.columns.ColumnRules._times")
    found = read(content)
    assert found.table.dense(range(found.shape[1])) == pytest.approx(
        expected.table.dense(range(expected.shape[1])), abs=1e-6, rel=0, nan_ok=True
    )
    assert (found.notes, found.table.times) == (expected.notes, expected.table.times)
    assert found.table.levels == expected.table.levels

"""Where the table starts in a text file or a sheet, and whether its first row holds names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_high
from typing import NamedTuple

import numpy as np

from relief_core.data.notes import Note
from relief_core.data.spelling import is_number, to_number
from relief_core.errors import InputError
from relief_core.reading.limits import NoRows
from relief_core.reading.rules.missing import is_usual_marker
from relief_core.reading.rules.numerals import UNITS

HEAD_ROWS = 200
_ROWS_COMPARED = 20
_COLUMNS_COMPARED = 200
_DATE_OR_TIME = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d\d?|\d\d?:\d\d")
_UNIT = re.compile(
    rf"[\[(].*[^\W\d].*[\])]|[\[(][-%°$€£/][\])]|(1|{UNITS}|[$€£AJKN]|years?|days?)[²³23]?(/\w+)?"
)
_YEARS = range(1900, 2101)
_LONG_AXIS = 8


class HeadRow(NamedTuple):
    """One of the first rows that are not blank, with its cells stripped."""

    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")


@dataclass(frozen=True)
class Header:
    names: list[str]
    line: int
    """0 if there is no header."""
    body: Sequence[HeadRow]
    """The first rows of data."""
    notes: list[Note]


def find_header(head: Sequence[HeadRow], header_line: int | None, unit: str) -> Header:
    """`header_line` is the user's choice. `unit` is "line" or "row", for messages."""
    if header_line:
        start = next((at for at, row in enumerate(head) if row.line == header_line), None)
        if start is None:
            raise InputError(f"`header_row` is {header_line}, but that {unit} holds no names.")
    elif head:
        start = _table_start(head)
    else:
        raise InputError("The file is empty. Upload one with a header and rows of data.")
    first, below = head[start], head[start + 1 :]
    notes = []
    is_named = header_line or (header_line is None and not any(map(is_number, first.cells)))
    if is_named and below and _holds_units(below[0], below[1:]):
        message = f"{unit.capitalize()} {below[0].line} holds units, and was skipped."
        notes.append(Note(code="units_row", message=message))
        below = below[1:]
    if start and not header_line:
        message = f"The table starts at {unit} {first.line}; the text above it was skipped."
        notes.append(Note(code="title_skipped", message=message))
    if header_line or (header_line is None and _is_header(first, below)):
        if not below:
            raise NoRows
        return Header(first.cells, first.line, below, notes)
    if header_line is None:
        message = (
            f"The first {unit} looks like data, so the columns are named column_1, column_2 and "
            f"so on. If it holds the names, set `header_row` to {first.line}."
        )
        notes.append(Note(code="no_header", message=message))
    return Header([""] * len(first.cells), 0, head[start:], notes)


def _table_start(head: Sequence[HeadRow]) -> int:
    """Titles, comments and export details fill fewer cells than the header below them."""
    usual = median_high(row.filled for row in head[len(head) // 2 :])
    start = 0
    for at, row in enumerate(head[1:], 1):
        above = head[start]
        if _is_comment(above, row):
            start = at
        elif above.filled >= usual or _lacks_only_index_name(above, usual):
            break
        elif row.filled > above.filled:
            below = head[at + 1 :]
            set_apart = 2 * above.filled <= row.filled or row.line > head[at - 1].line + 1
            if (
                above.filled == 1
                or (set_apart and _is_header(row, below))
                or (not any(map(is_number, row.cells)) and _has_name_over_numbers(row, below))
            ):
                start = at
            elif row.filled >= usual:
                break
    return start


def _is_comment(row: HeadRow, following: HeadRow) -> bool:
    is_unlike_next = len(row.cells) != len(following.cells) or following.cells[0].startswith("# ")
    return row.cells[0].startswith("# ") and is_unlike_next


def _lacks_only_index_name(row: HeadRow, usual: int) -> bool:
    return row.filled == usual - 1 and not row.cells[0] and all(row.cells[1:usual])


def _is_header(row: HeadRow, below: Sequence[HeadRow]) -> bool:
    """Names differ from the cells below them, and do not turn up among those cells."""
    if _has_name_over_numbers(row, below):
        return True
    words = [at for at, cell in enumerate(row.cells) if _is_word(cell)][:_COLUMNS_COMPARED]
    recurring = sum(row.cells[at] in _column(below, at) for at in words)
    if not any(map(is_number, row.cells)):
        return 2 * recurring <= len(words)
    if recurring:
        return False
    over_categories = sum(2 * len(set(_column(below, at))) <= len(below) for at in words)
    return over_categories > 1 or _names_an_axis(row, below)


def _has_name_over_numbers(row: HeadRow, below: Sequence[HeadRow]) -> bool:
    for at, cell in enumerate(row.cells):
        if _is_word(cell):
            known = [each for each in _column(below[:_ROWS_COMPARED], at) if each]
            if known and not any(map(_is_word, known)):
                return True
    return False


def _holds_units(row: HeadRow, below: Sequence[HeadRow]) -> bool:
    """Such as [mm] and °C, above numbers. If no column has a unit, the row is all dashes."""
    if {*row.cells} - {""} == {"-"}:
        return _has_name_over_numbers(
            HeadRow(row.line, [cell and "[-]" for cell in row.cells]), below
        )
    written = [cell for cell in row.cells if not is_usual_marker(cell)]
    units = [cell if _UNIT.fullmatch(cell) else "" for cell in row.cells]
    if not all(map(_is_word, written)) or 2 * sum(map(bool, units)) < len(written):
        return False
    return _has_name_over_numbers(HeadRow(row.line, units), below)


def _names_an_axis(row: HeadRow, below: Sequence[HeadRow]) -> bool:
    """Numbers can be names: a data frame's 0, 1, 2, or years, or a spectrum's wavelengths."""
    if all(cell in _column(below, at) for at, cell in enumerate(row.cells)):
        return False
    return _is_axis(row) and not (below and _is_axis(below[0]))


def _is_axis(row: HeadRow) -> bool:
    numbers = [to_number(cell) for cell in row.cells if is_number(cell)]
    if len(numbers) < 2 or not np.isfinite(numbers).all():
        return False
    steps = np.diff(numbers)
    may_count_from = (0,) if is_number(row.cells[0]) else (0, 1)
    if numbers[0] in may_count_from and (steps == 1).all():
        return True
    are_years = all(number in _YEARS for number in numbers)
    return bool(
        ((steps > 0).all() or (steps < 0).all()) and (are_years or len(numbers) >= _LONG_AXIS)
    )


def _is_word(cell: str) -> bool:
    return not (is_number(cell) or is_usual_marker(cell) or _DATE_OR_TIME.match(cell))


def _column(rows: Sequence[HeadRow], at: int) -> list[str]:
    return [row.cells[at] for row in rows if at < len(row.cells)]

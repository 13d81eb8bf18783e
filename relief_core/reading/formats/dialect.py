"""The delimiter and the decimal mark of a text file, from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

from relief_core.data.spelling import NUMBER, DecimalMark, is_number
from relief_core.reading.formats.header import HeadRow

# On a tie the first wins, because commas also turn up inside numbers.
DELIMITERS = "\t;|,"
_EXCEL_HINT = re.compile(r'"?sep=([\t -!#-~])"?\s*')
_CELLS_SAMPLED = 200
_COLUMNS_SAMPLED = 30


def records(lines: Sequence[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each record, with the number of lines before it. Raises `csv.Error` on broken quoting."""
    # Padding is otherwise kept, so that the labels it splits are reported when they are merged.
    pads_quotes = delimiter == " " or any(' "' in line for line in lines)
    if delimiter != " ":
        padding = re.compile(rf'(?<!")" +(?={re.escape(delimiter)}|$)')
        lines = [padding.sub('"', line) if '" ' in line else line for line in lines]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=pads_quotes, strict=True)
    before = 0
    for cells in reader:
        yield before, cells
        before = reader.line_num


def head_rows(lines: Sequence[str], delimiter: str) -> list[HeadRow]:
    """The rows that are not blank, up to any broken quoting, which the full read reports."""
    rows = []
    with suppress(csv.Error):
        for before, cells in records(lines, delimiter):
            stripped = list(map(str.strip, cells))
            if any(stripped) and not _EXCEL_HINT.fullmatch(lines[before]):
                rows.append(HeadRow(before + 1, stripped))
    return rows


def find_delimiter(lines: Sequence[str]) -> str:
    if lines and (hint := _EXCEL_HINT.fullmatch(lines[0])):
        return hint[1]
    present = [each for each in DELIMITERS if any(each in line for line in lines)]
    fits = {delimiter: _fit(lines, delimiter) for delimiter in present}
    best = max(fits, key=fits.__getitem__, default=",")
    regularity, numbers = fits.get(best, (0, 0))
    if regularity <= 0.5 or not numbers:
        by_space = _fit(lines, " ")
        if by_space[0] > max(regularity, 0.5) and by_space[1]:
            return " "
    return best


def _fit(lines: Sequence[str], delimiter: str) -> tuple[float, float]:
    """The share of rows with the commonest width, and the share of cells that are numbers."""
    rows = [row.cells for row in head_rows(lines, delimiter)]
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    if not widths:
        return 0, 0
    cells = rows[-1][:_CELLS_SAMPLED]
    return max(widths.values()) / len(rows), sum(map(is_number, cells)) / len(cells)


def find_decimal(body: Sequence[HeadRow]) -> DecimalMark | None:
    """The mark that the first rows prove, if they prove exactly one."""
    columns = zip(*(row.cells for row in body), strict=False)
    marked = (column for column in columns if any("." in cell or "," in cell for cell in column))
    numeric = (column for column in islice(marked, _COLUMNS_SAMPLED) if _mostly_numbers(column))
    proven = set()
    for cell in set(chain.from_iterable(numeric)):
        marks = [mark for mark, pattern in NUMBER.items() if pattern.match(cell)]
        if len(marks) == 1:
            proven.add(marks[0])
    return proven.pop() if len(proven) == 1 else None


def _mostly_numbers(cells: Sequence[str]) -> bool:
    return 2 * sum(map(is_number, cells)) > len(cells) - cells.count("")

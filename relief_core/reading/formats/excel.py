"""Excel workbooks."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial, reduce
from itertools import islice
from typing import IO, Any
from zipfile import ZipFile

from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from relief_core.data.notes import Note, listed, quoted
from relief_core.errors import InputError
from relief_core.reading.formats.header import HEAD_ROWS, HeadRow, find_header
from relief_core.reading.formats.rows import from_rows, spelled
from relief_core.reading.formats.source import CHUNK_BYTES, InputFile, parsing, unsupported
from relief_core.reading.limits import TableLimits
from relief_core.reading.options import Format, Reading
from relief_core.reading.raw import RawTable

# A cell with content. Empty cells that only carry a style close their own tag.
_CELL = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{1,7})([0-9]{1,10})["'][^<>]{0,200}(?<!/)>""")
_UNCALCULATED = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")
_LONGEST_TAG = 256
# A first sheet this much smaller than the largest is a cover page or a legend.
_COVER_RATIO = 10


def parse_xlsx(source: InputFile) -> RawTable:
    with parsing("an Excel workbook"), ZipFile(source.rewound()) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise unsupported("a zip archive that is no xlsx workbook")
        source.limits.check_unpacked(sum(part.file_size for part in archive.infolist()))
        uncalculated = False
        for part in archive.infolist():
            with archive.open(part) as xml:
                uncalculated |= _inspect(xml, source.limits)
    raw = _parse(source, "xlsx")
    if uncalculated:
        message = (
            "The workbook has formulas with no stored result, which count as missing cells. "
            "Open and save it in a spreadsheet to calculate them."
        )
        raw.notes.append(Note(code="formulas_without_results", message=message))
    return raw


def parse_xls(source: InputFile) -> RawTable:
    return _parse(source, "xls")


def _inspect(xml: IO[bytes], limits: TableLimits) -> bool:
    """Checks a sheet's span, and tells whether it has formulas that were never calculated.

    calamine allocates the whole rectangle, so two cells in opposite corners would take 500 GB.
    """
    height = width = cells = 0
    uncalculated = False
    tail = b""
    for chunk in iter(partial(xml.read, CHUNK_BYTES), b""):
        text, tail = tail + chunk, chunk[-_LONGEST_TAG:]
        if found := _CELL.findall(text):
            columns, rows = zip(*found, strict=True)
            width = max(width, *map(_column_number, set(columns)))
            height = max(height, *map(int, set(rows)))
        cells += chunk.count(b"</c>")
        limits.check_document_cells(max(cells, height * width))
        uncalculated |= _UNCALCULATED.search(text) is not None
    return uncalculated


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters.upper(), 0)


def _parse(source: InputFile, format: Format) -> RawTable:
    with parsing("an Excel workbook"), _open(source) as book:
        sheet, notes = _choose_sheet(book, source.options.sheet)
        source.limits.check_document_cells(sheet.height * sheet.width)
        top, left = sheet.start or (0, 0)
        rows: list[list[Any]] = sheet.to_python(empty_as_none=True)
        _fill_merged(rows, sheet, top, left)
    header_row = source.options.header_row
    head = list(islice(_filled_rows(rows, top), (header_row or 0) + HEAD_ROWS))
    header = find_header(head, header_row, "row")
    first = header.body[0].line
    raw = from_rows(
        header.names,
        rows[first - top - 1 :],
        Reading(format=format, sheet=sheet.name, header_row=header.line),
        source.limits,
        locate=lambda row: f"row {first + row}",
    )
    return replace(raw, notes=[*notes, *header.notes])


def _open(source: InputFile) -> CalamineWorkbook:
    try:
        return CalamineWorkbook.from_filelike(source.rewound())
    except PasswordError:
        raise InputError("The workbook has a password. Save a copy without one.") from None


def _choose_sheet(book: CalamineWorkbook, wanted: str | None) -> tuple[CalamineSheet, list[Note]]:
    load = partial(book.get_sheet_by_name, load_merged_cells=True)
    if wanted is not None:
        by_number = {str(number): name for number, name in enumerate(book.sheet_names, 1)}
        name = wanted if wanted in book.sheet_names else by_number.get(wanted)
        if name is None:
            sheets = listed(book.sheet_names)
            raise InputError(f"The workbook has no sheet {quoted(wanted)}. Choose among {sheets}.")
        return load(name), []
    visible = [
        each.name
        for each in book.sheets_metadata
        if each.visible == SheetVisibleEnum.Visible and each.typ == SheetTypeEnum.WorkSheet
    ]
    if len(visible) == 1:
        return load(visible[0]), []
    sizes = {name: _table_size(load(name)) for name in visible}
    largest = max(sizes.values(), default=0)
    if not largest:
        raise InputError("No visible sheet of the workbook holds a table. Set `sheet` to one.")
    chosen = next(name for name, size in sizes.items() if size * _COVER_RATIO > largest)
    others = [name for name, size in sizes.items() if size and name != chosen]
    message = f"Only the sheet {quoted(chosen)} was read. Set `sheet` for {listed(others)}."
    return load(chosen), [Note(code="other_sheets", message=message)] if others else []


def _table_size(sheet: CalamineSheet) -> int:
    """Its cells, beyond a first row and column."""
    return max(sheet.height - 1, 0) * max(sheet.width - 1, 0)


def _fill_merged(rows: list[list[Any]], sheet: CalamineSheet, top: int, left: int) -> None:
    """A cell merged down a column is the value of every row that it covers."""
    for (first, column), (last, last_column) in sheet.merged_cell_ranges:
        if column == last_column and first >= top and 0 <= column - left < sheet.width:
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]


def _filled_rows(rows: list[list[Any]], top: int) -> Iterator[HeadRow]:
    for line, cells in enumerate(rows, top + 1):
        if cells.count(None) < len(cells):
            row = HeadRow(line, [spelled(cell).strip() for cell in cells])
            if row.filled:
                yield row

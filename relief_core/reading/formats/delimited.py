"""CSV, TSV and other delimited text, read a block of lines at a time."""

import csv
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from io import BytesIO
from itertools import islice
from typing import TypeAlias

import numpy as np

from relief_core.data.spelling import is_number
from relief_core.data.table import Flags
from relief_core.reading.formats import dialect
from relief_core.reading.formats.blocks import Block, Splitter, broken_quotes
from relief_core.reading.formats.header import HEAD_ROWS, Header, find_header
from relief_core.reading.formats.source import InputFile
from relief_core.reading.narrow import stack
from relief_core.reading.options import Reading
from relief_core.reading.raw import RawTable, Texts
from relief_core.reading.rules import names
from relief_core.runtime.run import Run, all_cores

CheckShape: TypeAlias = Callable[[int, int], None]

_HEAD_BYTES = 2**20
_FEWEST_HEAD_LINES = 6
_MOST_THREADS = 4
_MOST_HEAD_LINES = 20_000
_BLANK = f"{dialect.DELIMITERS} \n"


def parse(source: InputFile, check_shape: CheckShape | None = None) -> RawTable:
    """`check_shape` replaces the usual limit on the rows and columns."""
    options = source.options
    head = _head_lines(source)
    delimiter = options.delimiter or dialect.find_delimiter(head)
    header = _header(head, delimiter, source)
    source.limits.check_columns(len(header.names))
    proven = options.decimal or dialect.find_decimal(header.body)
    # A comma between cells goes with a decimal point. Other delimiters go with either mark.
    decimal = proven or ("." if delimiter == "," else None)
    named = [position + 1 for position, name in enumerate(header.names) if name]
    splitter = Splitter(
        delimiter,
        decimal,
        options.missing,
        named_width=max(named, default=len(header.names)),
        is_text=_given_as_labels(header.names, source),
    )
    splitter, blocks = _read_body(
        source, splitter, header, check_shape or source.limits.check_shape
    )
    lines = np.concatenate([block.lines for block in blocks])
    return RawTable(
        header.names,
        Reading(
            format="csv",
            encoding=source.encoding,
            delimiter=delimiter,
            decimal=decimal or ".",
            header_row=header.line,
        ),
        stack([block.numbers for block in blocks], axis=0),
        np.flatnonzero(splitter.is_text),
        Texts.join([block.texts for block in blocks], axis=0),
        locate=lambda row: f"line {lines[row]}",
        likely_decimal=decimal,
        notes=header.notes,
    )


def _head_lines(source: InputFile) -> list[str]:
    """Enough lines to find the header: a few hundred, or a few if they are very long."""
    header_line = source.options.header_row or 0
    lines: list[str] = []
    size = filled = 0
    for block in source.line_blocks():
        for line in BytesIO(block):
            if len(line) > source.limits.max_columns:
                _check_line_width(line, source)
            lines.append("\n" if len(lines) + 1 < header_line else line.decode())
            size += len(lines[-1])
            filled += bool(lines[-1].strip(_BLANK))
            is_enough = size > _HEAD_BYTES and len(lines) >= header_line + _FEWEST_HEAD_LINES
            if is_enough or filled >= HEAD_ROWS or len(lines) > _MOST_HEAD_LINES:
                return lines
    return lines


def _check_line_width(line: bytes, source: InputFile) -> None:
    """Refuses far too many columns before their cells are made. Numbers may hold commas too."""
    columns = 1 + max(line.count(delimiter.encode()) for delimiter in dialect.DELIMITERS)
    if columns > 3 * source.limits.max_columns:
        source.limits.check_columns(columns)


def _header(head: list[str], delimiter: str, source: InputFile) -> Header:
    rows = dialect.head_rows(head, delimiter)
    if len(rows) < 2:
        line = 1
        try:
            for before, _ in dialect.records(head, delimiter):
                line = before + 2
        except csv.Error as error:
            raise broken_quotes(line) from error
    header = find_header(rows, source.options.header_row, "line")
    return (
        replace(header, names=["", *header.names])
        if _has_row_names(header, head, delimiter)
        else header
    )


def _has_row_names(header: Header, head: list[str], delimiter: str) -> bool:
    """R writes a name before each row, and none above them."""
    body = header.body
    if any(len(row.cells) != len(header.names) + 1 for row in body):
        return False
    firsts = [row.cells[0] for row in body]
    if len(set(firsts)) < len(body) or not any(row.cells[-1] for row in body):
        return False
    if all(head[row.line - 1].startswith('"') for row in body):
        return True
    # A comma too many is far more often part of a name or a number.
    counts_rows = firsts == [str(number) for number in range(1, len(body) + 1)]
    return delimiter != "," and (counts_rows or not any(map(is_number, firsts)))


def _given_as_labels(written: Sequence[str], source: InputFile) -> Flags:
    """These keep their spelling: as labels, 007 is not 7."""
    given = source.options.column_types
    if not given:
        return np.zeros(len(written), bool)
    final = (names.tidy(name) or names.made_up(at) for at, name in enumerate(written))
    return np.array([given.get(name) == "categorical" for name in final])


def _read_body(
    source: InputFile, splitter: Splitter, header: Header, check_shape: CheckShape
) -> tuple[Splitter, list[Block]]:
    """Takes the columns that start with plain numbers to hold nothing else.

    If a later cell shows otherwise, the file is read once more with those columns as text.
    """
    first_line = header.body[0].line
    surprises = splitter.surprises_in([row.cells for row in header.body])
    while True:
        splitter = replace(splitter, is_text=splitter.is_text | surprises)
        blocks = list(_blocks(source, splitter, first_line, check_shape))
        surprises = np.any([block.surprises for block in blocks], axis=0)
        if not surprises.any():
            return splitter, blocks
        del blocks


def _blocks(
    source: InputFile, splitter: Splitter, line: int, check_shape: CheckShape
) -> Iterator[Block]:
    """The blocks from `line` on, with the file's own line numbers."""
    rows, unfinished = 0, b""
    for data, regular in _split_ahead(_from_line(source, line), splitter):
        # After an open quote, what looked like rows is the inside of a cell.
        block = None if unfinished else regular
        block = block or splitter.split_strictly(unfinished + data, line)
        rows += len(block.lines)
        check_shape(rows, splitter.width)
        yield replace(block, lines=line + block.lines)
        line, unfinished = line + block.line_count, block.unfinished
    if unfinished:
        raise broken_quotes(line)


def _split_ahead(
    pieces: Iterator[bytes], splitter: Splitter
) -> Iterator[tuple[bytes, Block | None]]:
    """Each piece with its regular split, several at a time."""
    run = Run(threads=min(all_cores(), _MOST_THREADS))
    while batch := list(islice(pieces, 2 * run.threads)):
        yield from zip(batch, run.map(splitter.split_regular, batch), strict=True)


def _from_line(source: InputFile, line: int) -> Iterator[bytes]:
    to_skip = line - 1
    for data in source.line_blocks():
        if to_skip:
            *skipped, data = data.split(b"\n", to_skip)
            to_skip -= len(skipped)
        if data:
            yield data

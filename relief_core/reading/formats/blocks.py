"""Splitting a block of delimited lines into cells.

The csv module says what the lines mean: it is strict, and knows its line numbers. polars is over
ten times as fast, but pads short rows and is lenient about quotes, so it gets only the blocks that
are checked to be regular.
"""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from io import BytesIO, StringIO
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from relief_core.data.notes import counted
from relief_core.data.spelling import DecimalMark
from relief_core.data.table import Flags, Indices
from relief_core.errors import InputError
from relief_core.reading.formats.dialect import records
from relief_core.reading.narrow import EXACT_WHOLE_NUMBERS, Matrix, compact, narrowed
from relief_core.reading.raw import Texts
from relief_core.reading.rules import missing
from relief_core.reading.rules.numerals import ZERO_PADDED

# Past this, polars spends longer on setting up columns than on parsing them.
_WIDEST_FRAME = 500
_CACHED_BYTES = 2**17


@dataclass(frozen=True)
class Block:
    numbers: Any
    texts: Texts
    surprises: Flags
    """The columns that were expected to hold plain numbers, and did not."""
    lines: Indices
    """The line on which each row starts, counted from 0 at the start of the block."""
    line_count: int
    unfinished: bytes = b""
    """The lines of a last record whose quoted cell goes on in the next block."""


@dataclass(frozen=True)
class Splitter:
    delimiter: str
    decimal: DecimalMark | None
    """None while it is unknown, and then only whole numbers are plain."""
    markers: Sequence[str] | None
    named_width: int
    """A row may lack the unnamed columns after this many."""
    is_text: Flags

    @property
    def width(self) -> int:
        return len(self.is_text)

    def split_regular(self, data: bytes) -> Block | None:
        """`data` is whole lines of UTF-8. None means that they need `split_strictly`."""
        if data.startswith(b"\n") or (self.delimiter == " " and _has_runs_of_spaces(data)):
            return None
        if self.width <= _WIDEST_FRAME:
            types = [pl.String if is_text else pl.Float64 for is_text in self.is_text]
            frame = self._read(data, types) if self._suits_floats(data) else None
            if frame is None:
                frame = self._read(data, [pl.String] * self.width)
            return (
                None
                if frame is None or self._is_ragged(frame, data)
                else self._block_of_frame(frame)
            )
        # With one cell on each line, the width costs nothing.
        delimiter = self.delimiter.encode()
        if any(line.count(delimiter) != self.width - 1 for line in BytesIO(data)):
            return None
        frame = self._read(data.replace(delimiter, b"\n"), [pl.String])
        return None if frame is None else self._block_of_cells(frame.to_series().fill_null(""))

    def surprises_in(self, rows: Sequence[list[str]]) -> Flags:
        """The columns in which these rows have anything but plain numbers."""
        whole = [row[: self.width] for row in rows if len(row) >= self.width]
        cells = pl.Series(list(chain(*whole)), dtype=pl.String)
        return self._block_of_cells(cells).surprises

    def _suits_floats(self, data: bytes) -> bool:
        """A parser of floats would take a thousands point for a decimal one, and 007 for 7."""
        has_doubtful_point = self.decimal != "." and b"." in data
        return not (has_doubtful_point or _may_have_leading_zeros(data, ord(self.delimiter)))

    def _has_tidy_quotes(self, data: bytes) -> bool:
        """Whether every pair of quotes surrounds a whole cell on one line."""
        delimiter = rf"\x{ord(self.delimiter):02x}"
        cells = rf'^(?:(?:"(?:[^"\n]|"")*"|[^"\n{delimiter}]*)[\n{delimiter}])*$'
        return b'"' not in data or bool(pl.Series([data.decode()]).str.contains(cells)[0])

    def _read(self, data: bytes, dtypes: Sequence[type[pl.DataType]]) -> pl.DataFrame | None:
        if not self._has_tidy_quotes(data):
            return None
        types = {str(position): dtype for position, dtype in enumerate(dtypes)}
        # polars takes one marker for each column, and NA is the one that large files use.
        markers = {name: "NA" for name, dtype in types.items() if dtype == pl.Float64}
        try:
            return pl.read_csv(
                data,
                has_header=False,
                separator=self.delimiter,
                quote_char='"' if b'"' in data else None,
                schema=types,
                null_values=markers if markers and self.markers is None and b"N" in data else None,
                decimal_comma=self.decimal == "," and self.delimiter != ",",
            )
        except (pl.exceptions.PolarsError, OSError):
            # An OSError comes from a first cell such as x^2, which looks like compressed data.
            return None

    def _is_ragged(self, frame: pl.DataFrame, data: bytes) -> bool:
        """polars refuses a row that is longer than the first, and fills one that is shorter."""
        first_width = data.count(self.delimiter.encode(), 0, data.index(b"\n")) + 1
        if first_width == self.width and not frame.to_series(-1).has_nulls():
            return False
        hidden = frame.select(pl.col(pl.String).str.count_matches(self.delimiter, literal=True))
        expected = frame.height * (self.width - 1) + sum(int(counts.sum()) for counts in hidden)
        return data.count(self.delimiter.encode()) != expected

    def _block_of_frame(self, frame: pl.DataFrame) -> Block:
        if frame.dtypes.count(pl.String()) > self.is_text.sum():
            row_major = np.arange(frame.height * self.width).reshape(self.width, -1).T.ravel()
            return self._block_of_cells(
                pl.concat(frame.get_columns()).gather(row_major).fill_null("")
            )
        numbers = np.zeros(frame.shape, order="F")
        for position in np.flatnonzero(~self.is_text).tolist():
            start = 0
            for chunk in frame.to_series(position).get_chunks():
                numbers[start : start + len(chunk), position] = chunk.to_numpy()
                start += len(chunk)
        texts = [frame.to_series(position) for position in np.flatnonzero(self.is_text).tolist()]
        cells = pl.concat(texts) if texts else pl.Series(dtype=pl.String)
        return self._block(numbers, cells, surprises=np.zeros(self.width, bool))

    def split_strictly(self, data: bytes, first_line: int) -> Block:
        lines = StringIO(data.decode(), newline="\n").readlines()
        cells: list[str] = []
        starts = []
        finished = 0
        try:
            for before, row in records(lines, self.delimiter):
                finished = before + 1 + "".join(row).count("\n")
                if len(row) != self.width:
                    row = self._fitted(row, first_line + before)
                if row:
                    cells += row
                    starts.append(before)
        except csv.Error as error:
            if "unexpected end of data" not in str(error):
                raise broken_quotes(first_line + finished) from error
        return replace(
            self._block_of_cells(pl.Series(cells, dtype=pl.String)),
            lines=np.array(starts, np.intp),
            line_count=finished,
            unfinished="".join(lines[finished:]).encode(),
        )

    def _fitted(self, row: list[str], line: int) -> list[str]:
        """The row at the table's width if only empty cells differ, or nothing if it is blank."""
        if re.fullmatch(r"[\s\x00\x1a]*", "".join(row)):
            return []
        if len(row) >= self.named_width and not "".join(row[self.width :]).strip():
            return row[: self.width] + [""] * (self.width - len(row))
        if len(row) < self.width:
            cure = "Add the missing cells or delete the line. If it is the last, the file may be "
            cure += "truncated"
        else:
            cure = "Put quotes around any cell that holds the delimiter, and name every column"
        raise InputError(
            f"The rows are ragged: line {line} has {counted(len(row), 'cell')}, but the table has "
            f"{self.width:,} columns separated by {self.delimiter!r}. {cure}."
        )

    def _block_of_cells(self, cells: pl.Series) -> Block:
        """`cells` is in row-major order."""
        text_cells = np.flatnonzero(self.is_text)[:, None] + np.arange(0, len(cells), self.width)
        numbers = self._plain_numbers(cells).to_numpy(writable=True)
        doubtful = np.flatnonzero(np.isnan(numbers))
        doubtful = doubtful[~self.is_text[doubtful % self.width]]
        retried = cells.gather(doubtful).str.strip_chars()
        numbers[doubtful] = self._plain_numbers(retried).to_numpy()
        is_marker = retried.to_frame("text").select(missing.among_numbers(pl.first(), self.markers))
        surprises = np.zeros(self.width, bool)
        stray = np.isnan(numbers[doubtful]) & ~is_marker.to_series().to_numpy()
        surprises[doubtful[stray] % self.width] = True
        numbers[text_cells] = 0
        texts = cells.gather(text_cells.ravel())
        return self._block(numbers.reshape(-1, self.width), texts, surprises)

    def _plain_numbers(self, cells: pl.Series) -> pl.Series:
        if self.decimal != ".":
            swaps = {".": "!", ",": "."} if self.decimal else {".": "!"}
            cells = cells.str.replace_many(swaps)
        return cells.cast(pl.Float64, strict=False).set(cells.str.contains(ZERO_PADDED), None)

    def _block(self, numbers: Matrix, cells: pl.Series, surprises: Flags) -> Block:
        numbers = narrowed(numbers)
        if numbers.dtype.kind == "f" and len(numbers):
            largest = np.fmax(np.fmax.reduce(numbers), -np.fmin.reduce(numbers))
            surprises = surprises | (largest >= EXACT_WHOLE_NUMBERS)
        texts = Texts.of(cells.to_arrow(), (len(numbers), int(self.is_text.sum())))
        return Block(compact(numbers), texts, surprises, np.arange(len(numbers)), len(numbers))


def broken_quotes(line: int) -> InputError:
    return InputError(
        f"The row at line {line} has a quote that is not closed where its cell ends, or a cell of "
        f"over {csv.field_size_limit():,} characters. If the file is not truncated, close the "
        'quote, and write a quote inside a cell as "".'
    )


def _may_have_leading_zeros(data: bytes, delimiter: int) -> bool:
    """Whether some cell starts like 007, and not like 07:30. A regex takes five times as long."""
    for start in range(0, len(data), _CACHED_BYTES):
        piece = np.frombuffer(data, np.uint8)[max(start - 1, 0) : start + _CACHED_BYTES + 2]
        is_digit = piece - ord("0") < 10
        # Line ends, tabs, spaces and quotes all come before "#".
        is_edge = (piece == delimiter) | (piece < ord("#"))
        starts = is_edge[:-3] & (piece[1:-2] == ord("0")) & is_digit[2:-1]
        if starts.any() and (starts & (is_digit | is_edge)[3:]).any():
            return True
    return re.match(rb"0[0-9]+[^-/.:0-9]", data) is not None


def _has_runs_of_spaces(data: bytes) -> bool:
    return b"  " in data or b"\n " in data or data.startswith(b" ")

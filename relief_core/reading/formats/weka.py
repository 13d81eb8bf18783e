"""Weka's ARFF, dense or sparse."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from relief_core.data.notes import Note, counted, quoted
from relief_core.data.table import ColumnType
from relief_core.errors import InputError
from relief_core.reading.formats.rows import from_rows
from relief_core.reading.formats.source import InputFile
from relief_core.reading.options import Reading
from relief_core.reading.raw import RawTable

# Commas and white space both separate tokens, and % starts a comment.
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|%.*|[{}]|[^\s,{}%]+""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
# The letters of Java's SimpleDateFormat, each longer run first.
_DATE_CODES = {
    "yyyy": "%Y",
    "yy": "%y",
    "y": "%Y",
    "MMMM": "%B",
    "MMM": "%b",
    "M": "%m",
    "d": "%d",
    "H": "%H",
    "h": "%I",
    "m": "%M",
    "s": "%S",
    "S": "%f",
    "a": "%p",
    "D": "%j",
    "EEEE": "%A",
    "E": "%a",
    "Z": "%z",
    "X": "%z",
    "z": "%Z",
}


@dataclass(frozen=True)
class Attribute:
    name: str
    type: ColumnType | None
    convert: Callable[[str], Any]
    """Raises ValueError or KeyError for a cell that the declaration does not allow."""
    expected: str
    zero: Any
    """The cell that a sparse row leaves out."""


def parse(source: InputFile) -> RawTable:
    text = source.document().decode()
    lines = _token_lines(text)
    attributes = []
    for line, (keyword, *declaration) in lines:
        if keyword.lower() == "@data":
            break
        if keyword.lower() == "@attribute":
            attributes.append(_attribute(declaration, line))
            source.limits.check_columns(len(attributes))
    else:
        raise InputError("The ARFF file has no @data line, so it may be truncated. Send it whole.")
    rows: list[list[Any]] = []
    row_lines, is_weighted = [], False
    for line, tokens in lines:
        source.limits.check_document_cells((len(rows) + 1) * len(attributes))
        if tokens[-3::2] == ["{", "}"]:
            tokens, is_weighted = tokens[:-3], True
        rows.append(_row(tokens, attributes, line))
        row_lines.append(line)
    reading = Reading(format="arff", encoding=source.encoding)
    names = [attribute.name for attribute in attributes]
    raw = from_rows(names, rows, reading, source.limits, lambda row: f"line {row_lines[row]}")
    message = "The weights in braces after the rows are not used: every row counts the same."
    return replace(
        raw,
        declared={position: each.type for position, each in enumerate(attributes) if each.type},
        notes=[Note(code="row_weights", message=message)] if is_weighted else [],
    )


def _token_lines(text: str) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(text.split("\n"), 1):
        tokens = _TOKEN.findall(line)
        if tokens and tokens[-1].startswith("%"):
            tokens.pop()
        if tokens:
            yield number, tokens


def _unquoted(token: str) -> str:
    if token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])


def _attribute(declaration: list[str], line: int) -> Attribute:
    name, kind, *details = *map(_unquoted, declaration), *[""] * (2 - len(declaration))
    match kind.lower():
        case "numeric" | "integer" | "real":
            return Attribute(name, None, _number, "a number", 0)
        case "{" if details[1:]:
            labels = {label: label for label in details[:-1]}
            return Attribute(name, "categorical", labels.__getitem__, "a nominal value", details[0])
        case "string":
            return Attribute(name, "categorical", str, "text", None)
        case "date":
            read = _date_reader(details[0]) if details else str
            return Attribute(name, None, read, "a date in its declared format", "1970-01-01")
    raise InputError(
        f"The attribute {quoted(name)} in line {line} has the type {quoted(kind)}. Declare it as "
        "numeric, string, date or a list of labels in braces."
    )


def _number(cell: str) -> float:
    """A long whole number stays exact."""
    return int(cell) if len(cell) > 15 and cell.isdecimal() else float(cell)


def _date_reader(java_format: str) -> Callable[[str], Any]:
    def code(run: re.Match[str]) -> str:
        if run[0][0] == "'":
            return run[0][1:-1] or "'"
        return next((code for key, code in _DATE_CODES.items() if run[0].startswith(key)), run[0])

    format = re.sub(r"'[^']*'|([A-Za-z])\1*", code, java_format.replace("%", "%%"))
    has_date, has_time = bool(re.search("%[Yymbd]", format)), bool(re.search("%[HIM]", format))

    def read(cell: str) -> Any:
        moment = datetime.strptime(cell, format)
        return moment if has_date and has_time else moment.time() if has_time else moment.date()

    return read


def _row(tokens: list[str], attributes: list[Attribute], line: int) -> list[Any]:
    cells = [attribute.zero for attribute in attributes]
    pairs: Any = enumerate(tokens)
    if tokens[:1] == ["{"]:
        indices = [int(x) if x.isdecimal() and len(x) < 10 else len(cells) for x in tokens[1:-1:2]]
        if tokens[-1] != "}" or len(tokens) % 2 or max(indices, default=0) >= len(cells):
            raise _bad_row(line, "is no list in braces of an attribute's index and its value")
        pairs = zip(indices, tokens[2::2], strict=True)
    elif len(tokens) != len(cells):
        raise _bad_row(line, f"has {counted(len(tokens), 'cell')} for {len(cells):,} attributes")
    for position, token in pairs:
        attribute = attributes[position]
        try:
            cells[position] = None if token == "?" else attribute.convert(_unquoted(token))
        except (ValueError, KeyError, re.error):
            fault = f"has {quoted(token)} where {quoted(attribute.name)} needs {attribute.expected}"
            raise _bad_row(line, fault) from None
    return cells


def _bad_row(line: int, fault: str) -> InputError:
    return InputError(
        f"The ARFF row in line {line} {fault}. Make every row match the @attribute lines, with ? "
        "for a missing cell and quotes around spaces, and check that the file is not truncated."
    )

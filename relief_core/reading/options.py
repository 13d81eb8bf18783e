"""The choices of the reader: as a user overrides them, and as they were made."""

import codecs
import json
from typing import Any, Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, field_validator

from relief_core.data.model import Model, for_example
from relief_core.data.spelling import DecimalMark
from relief_core.data.table import ColumnType

Format: TypeAlias = Literal[
    "csv",
    "xlsx",
    "xls",
    "parquet",
    "arrow",
    "json",
    "jsonl",
    "arff",
    "mat",
    "libsvm",
    "plink",
    "plink_raw",
]
Compression: TypeAlias = Literal["gzip", "zip"]

_DELIMITER_NAMES = {
    "tab": "\t",
    "\\t": "\t",
    "space": " ",
    "comma": ",",
    "semicolon": ";",
    "pipe": "|",
}
# Python also lists these as text encodings, but no file is saved in them.
_NOT_CHARACTER_SETS = {"idna", "punycode", "unicode-escape", "raw-unicode-escape", "undefined"}


class ReadOptions(BaseModel):
    """Overrides of what the reader would choose."""

    # Not strict, because form fields are text.
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        use_attribute_docstrings=True,
        json_schema_extra={"examples": [{"delimiter": ";", "decimal": ",", "header_row": 3}]},
    )

    format: Format | None = None
    """The file's format, if its content and name mislead. `csv` is any delimited text."""
    delimiter: str | None = None
    """The character between cells, or `tab`, `space`, `comma`, `semicolon` or `pipe`."""
    decimal: DecimalMark | None = None
    """The decimal mark. The other of the two then separates thousands."""
    encoding: str | None = None
    """The encoding of a text file, such as `utf-8`, `gbk` or `windows-1252`."""
    header_row: int | None = Field(default=None, ge=0, le=10_000)
    """The line or sheet row that holds the column names, from 1. 0 or `none`: there is none."""
    sheet: str | None = None
    """The sheet of a workbook, by name or by number from 1."""
    missing: list[str] | None = Field(default=None, max_length=100)
    """The spellings of a missing cell, in place of the usual ones. Empty cells are always missing.
    Repeat the field, or give a JSON list."""
    column_types: dict[str, ColumnType] | None = None
    """A JSON object from column names to `numeric` or `categorical`."""
    day_first: bool | None = None
    """Whether 01/02/2024 is 1 February. Needed only if no date in the column settles it."""
    transpose: bool | None = None
    """Whether the features run down the rows, named by the first column, with one column for each
    sample. The header becomes the column `sample`."""

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, given: str | None) -> str | None:
        if given is None:
            return None
        delimiter = _DELIMITER_NAMES.get(given.lower(), given)
        if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
            raise ValueError(f"give one ASCII character, or one of {', '.join(_DELIMITER_NAMES)}")
        return delimiter

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, given: str | None) -> str | None:
        if given is None:
            return None
        try:
            "a".encode(given)
            if codecs.lookup(given).name not in _NOT_CHARACTER_SETS:
                return given
        except (LookupError, ValueError):
            pass
        raise ValueError("give a text encoding, such as utf-8, utf-16, gbk or windows-1252")

    @field_validator("header_row", mode="before")
    @classmethod
    def _none_is_zero(cls, given: Any) -> Any:
        return 0 if isinstance(given, str) and given.lower() == "none" else given

    @field_validator("missing", mode="before")
    @classmethod
    def _list_from_form(cls, given: Any) -> Any:
        fields = [given] if isinstance(given, str) else given
        if isinstance(fields, list) and len(fields) == 1 and str(fields[0]).startswith("["):
            return _parse_json(str(fields[0]), '["NA", "-999"]')
        return fields

    @field_validator("column_types", mode="before")
    @classmethod
    def _object_from_form(cls, given: Any) -> Any:
        return _parse_json(given, '{"zip": "categorical"}') if isinstance(given, str) else given


def _parse_json(text: str, example: str) -> Any:
    try:
        return json.loads(text, parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        raise ValueError(f"give JSON, such as {example}") from None


class Reading(Model):
    """How a table was read. The upload field of the same name overrides each choice."""

    model_config = for_example(
        {
            "format": "csv",
            "encoding": "utf-8",
            "delimiter": ";",
            "decimal": ",",
            "header_row": 1,
        }
    )

    format: Literal[Format, "inline", "join"]
    """The format that was found. `csv` is any delimited text."""
    compression: Compression | None = None
    """How the file was compressed, if it was."""
    encoding: str | None = None
    """The encoding of a text file."""
    delimiter: str | None = None
    """The character between the cells of delimited text."""
    decimal: DecimalMark | None = None
    """The decimal mark of the numbers that were written as text."""
    header_row: int | None = None
    """The line or sheet row that held the column names, from 1, or 0 if none did."""
    sheet: str | None = None
    """The sheet that was read."""
    missing: list[str] | None = None
    """The spellings of a missing cell, if the upload replaced the usual ones."""
    transpose: bool | None = None
    """True if the file's rows became the columns."""

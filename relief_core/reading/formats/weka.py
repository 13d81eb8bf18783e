"""Weka's ARFF, dense or sparse."""

import re
from dataclasses import replace

import arff

from relief_core.data.table import ColumnType
from relief_core.errors import InputError
from relief_core.reading.formats.rows import from_rows
from relief_core.reading.formats.source import InputFile, parsing
from relief_core.reading.options import Reading
from relief_core.reading.raw import RawTable

_DATA = re.compile(r"(?im)^[ \t]*@data\b")
_ATTRIBUTE = re.compile(
    r"""(?im)^[ \t]*@attribute[ \t]++('(?:[^'\\\n]|\\.)*+'|"[^"\n]*+"|[^\s{]++)[ \t]*+(.*)"""
)
_RELATION = re.compile(r"(?im)^[ \t]*@relation\b.*")


def parse(source: InputFile) -> RawTable:
    text = source.document().decode()
    data = _DATA.search(text)
    if data is None:
        raise InputError("The ARFF file has no @data line, so it may be truncated. Send it whole.")
    header, body = text[: data.start()], text[data.start() :]
    types = [match[2].lower() for match in _ATTRIBUTE.finditer(header)]
    source.limits.check_columns(len(types))
    source.limits.check_document_cells(len(types) * body.count("\n"))
    with parsing("ARFF"):
        try:
            parsed = arff.loads(_for_the_parser(header) + body)
        except arff.ArffException as error:
            raise InputError(_explained(error)) from None
    declared: dict[int, ColumnType] = {
        position: "categorical"
        for position, kind in enumerate(types)
        if kind.startswith(("{", "string"))
    }
    raw = from_rows(
        [name for name, _ in parsed["attributes"]],
        parsed["data"],
        Reading(format="arff", encoding=source.encoding),
        source.limits,
        locate=lambda row: f"data row {row + 1}",
    )
    return replace(raw, declared=declared)


def _for_the_parser(header: str) -> str:
    """Weka accepts more than liac-arff, which lacks dates, and cuts 1.5 to 1 under `integer`."""

    def attribute(match: re.Match[str]) -> str:
        kind = re.sub(r"(?i)^(integer|real|numeric)\b.*", "numeric", match[2])
        return f"@attribute {match[1]} {re.sub(r'(?i)^(date|string).*', 'string', kind)}".rstrip()

    return _ATTRIBUTE.sub(attribute, _RELATION.sub("@relation table", header))


def _explained(error: Exception) -> str:
    # The library formats the offending line into its message with %, which a % in it breaks.
    kind = re.sub(r"(?<!^)(?=[A-Z])", " ", type(error).__name__).lower()
    return (
        f"The ARFF file has a {kind} in line {getattr(error, 'line', '?')}. Make every row match "
        "the @attribute lines, with ? for a missing cell, and check that the file is not truncated."
    )

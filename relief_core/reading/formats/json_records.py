"""JSON and JSON Lines."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any

from relief_core.data.notes import quoted
from relief_core.errors import InputError
from relief_core.reading.formats.rows import from_rows, spelled
from relief_core.reading.formats.source import InputFile
from relief_core.reading.json_outline import outline
from relief_core.reading.limits import TableLimits
from relief_core.reading.options import Reading
from relief_core.reading.raw import RawTable

_SHAPES = (
    'Send a list of records such as [{"a": 1, "b": "x"}], or an object such as '
    '{"columns": ["a", "b"], "rows": [[1, "x"]]}.'
)


def parse_json(source: InputFile) -> RawTable:
    document = _decode(_checked_text(source), first_line=1)
    reading = Reading(format="json", encoding=source.encoding)
    if isinstance(document, dict):
        names, rows = document.get("columns"), document.get("rows") or document.get("data") or []
        if isinstance(names, list) and _is_list_of(rows, list):
            return from_rows(list(map(spelled, names)), rows, reading, source.limits)
        document = _records_in(document, source.limits)
    if not isinstance(document, list):
        raise InputError(f"The JSON is not a table. {_SHAPES}")
    return _raw_table(document, reading, source.limits, lambda row: f"record {row + 1}")


def parse_json_lines(source: InputFile) -> RawTable:
    lines = enumerate(_checked_text(source).split("\n"), 1)
    records = {number: _decode(line, number) for number, line in lines if line.strip()}
    numbers = list(records)
    reading = Reading(format="jsonl", encoding=source.encoding)
    return _raw_table(
        list(records.values()), reading, source.limits, lambda row: f"line {numbers[row]}"
    )


def _checked_text(source: InputFile) -> str:
    """The text, once its depth and its number of values are known to be within the limits."""
    text = source.document()
    for depth, values in outline(text):
        what = "The JSON is nested at least {} levels deep"
        source.limits.check("max_json_depth", depth, what, "Flatten it")
        source.limits.check_document_cells(values)
    source.limits.check_document_cells(text.count(b"\n"))
    return text.decode()


def _record(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        repeated = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise ValueError(f"a record has the duplicate name {quoted(repeated)}")
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_record)


def _decode(text: str, first_line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"The JSON is invalid or truncated at line {first_line + error.lineno - 1}, column "
            f"{error.colno}: {error.msg}. Correct it there. JSON has no comments or last commas."
        ) from None
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"The JSON from line {first_line} is invalid: {error}. Correct it."
        ) from None


def _is_list_of(value: Any, kind: type) -> bool:
    return isinstance(value, list) and set(map(type, value)) == {kind}


def _records_in(document: dict[str, Any], limits: TableLimits) -> list[Any]:
    """An object may wrap the records, hold one entry per column, or be the only record."""
    wrapped = [value for value in document.values() if _is_list_of(value, dict)]
    if len(wrapped) == 1:
        return list(wrapped[0])
    kinds = set(map(type, document.values()))
    if kinds == {list} and len(set(map(len, document.values()))) == 1:
        rows = zip(*document.values(), strict=True)
        return [dict(zip(document, row, strict=True)) for row in rows]
    if kinds == {dict} and all(map(str.isdecimal, next(iter(document.values())))):
        # pandas writes this by default: each column maps row numbers to values.
        row_keys = dict.fromkeys(chain(*document.values()))
        limits.check_document_cells(len(row_keys) * len(document))
        return [{name: cells.get(key) for name, cells in document.items()} for key in row_keys]
    if kinds & {list, dict}:
        raise InputError(f"The JSON is not a table. {_SHAPES}")
    return [document]


def _raw_table(
    records: Sequence[Any], reading: Reading, limits: TableLimits, locate: Callable[[int], str]
) -> RawTable:
    for row, record in enumerate(records):
        if not isinstance(record, dict):
            raise InputError(f"The JSON in {locate(row)} is not an object. {_SHAPES}")
    if dict in set(map(type, chain.from_iterable(map(dict.values, records)))):
        records = [_flattened(record, limits, locate(row)) for row, record in enumerate(records)]
    names = list(dict.fromkeys(chain.from_iterable(records)))
    limits.check_document_cells(len(records) * len(names))
    rows = [list(map(record.get, names)) for record in records]
    return from_rows(names, rows, reading, limits, locate)


def _flattened(record: dict[str, Any], limits: TableLimits, place: str) -> dict[str, Any]:
    """{"a": {"b": 1}} has the column a.b."""

    def leaves(prefix: str, branch: dict[str, Any]) -> Iterator[tuple[str, Any]]:
        limits.check_name(prefix)
        for key, value in branch.items():
            if isinstance(value, dict):
                yield from leaves(f"{prefix}{key}.", value)
            else:
                yield prefix + key, value

    pairs = list(leaves("", record))
    try:
        return _record(pairs)
    except ValueError as error:
        raise InputError(f"In {place}, {error}. Rename one.") from None

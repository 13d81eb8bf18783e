"""Streams a multipart upload to disk.

Starlette's own form parser spools to a nameless file, which a helper process could not open
without a second copy of gigabytes.
"""

import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from anyio import to_thread
from fastapi import HTTPException
from pydantic import ValidationError
from python_multipart.exceptions import FileError, FormParserError
from python_multipart.multipart import Field, File, FormParser, parse_options_header

from relief_core.errors import InputError
from relief_core.reading.options import ReadOptions
from relief_service.http.bodies import declared_bytes, limited
from relief_service.http.dependencies import Call
from relief_service.http.problems import as_input_error
from relief_worker.errors import DiskFull

BATCH_BYTES = 4 * 2**20
HOW = "Send the table as the multipart field `file`, as `curl -F file=@table.csv` does."


@dataclass(frozen=True)
class Upload:
    path: Path
    name: str
    options: ReadOptions


def form_schema() -> dict[str, Any]:
    """The OpenAPI request body of an upload."""
    schema = ReadOptions.model_json_schema()
    file = {"type": "string", "format": "binary", "description": "The table."}
    for field in schema["properties"].values():
        # A form has no null: a field is only left out, or empty.
        field.update(field.pop("anyOf")[0])
        del field["default"]
        # Without an example, /docs would fill the field with a made-up value and send it.
        field["example"] = {"array": [], "object": {}}.get(field["type"], "")
    schema |= {
        "title": "Upload",
        "properties": {"file": file, **schema["properties"]},
        "required": ["file"],
        "examples": [{"file": "vibration;fault\n4,2;no\n5,1;yes\n", "decimal": ","}],
    }
    # Without this, openapi-generator's clients join the list with commas.
    encoding = {"missing": {"style": "form", "explode": True}}
    content = {"multipart/form-data": {"schema": schema, "encoding": encoding}}
    return {"required": True, "content": content}


class _Form:
    def __init__(self, boundary: bytes, folder: Path) -> None:
        self._folder = folder
        self._fields: dict[str, list[str]] = {}
        self._file: tuple[Path, str] | None = None
        config = {
            "UPLOAD_DIR": str(folder),
            "UPLOAD_DELETE_TMP": False,
            "MAX_MEMORY_FILE_SIZE": 0,
            "MAX_FIELDS": 120,
            "MAX_FIELD_SIZE": 2**20,
        }
        self._parser = FormParser(
            "multipart/form-data", self._on_field, self._on_file, boundary=boundary, config=config
        )

    def write(self, chunks: list[bytes]) -> None:
        try:
            self._parser.write(b"".join(chunks))
        except FileError as error:
            raise DiskFull("The upload cannot be written to disk. Give it more room.") from error
        except FormParserError as error:
            raise HTTPException(400, f"The multipart body cannot be read: {error} {HOW}") from None

    def upload(self) -> Upload:
        if self._file is None:
            raise InputError(f"The request has no complete file. {HOW}")
        fields = {name: given if given[1:] else given[0] for name, given in self._fields.items()}
        try:
            return Upload(*self._file, ReadOptions.model_validate(fields))
        except ValidationError as error:
            raise as_input_error(error) from None

    def _on_field(self, field: Field) -> None:
        if field.value:  # a browser sends the fields that were left blank, too
            self._fields.setdefault(_text(field.field_name), []).append(_text(field.value))

    def _on_file(self, file: File) -> None:
        if file.in_memory:
            file.flush_to_disk()
        file.close()
        if file.field_name != b"file" or self._file:
            raise InputError(f"An upload takes exactly one file. {HOW}")
        path = Path(os.fsdecode(file.actual_file_name or b"")).name
        self._file = self._folder / path, _text(file.file_name)


def _text(raw: bytes | None) -> str:
    return (raw or b"").decode(errors="replace")


@asynccontextmanager
async def received(call: Call, folder: Path) -> AsyncIterator[Upload]:
    """While it is entered, the upload counts towards its tenant's quota."""
    with call.backend.files.uploading(call.tenant) as reserve:
        yield await _receive(call, folder, reserve)


async def _receive(call: Call, folder: Path, reserve: Callable[[int], None]) -> Upload:
    request, backend = call.request, call.backend
    kind, parameters = parse_options_header(request.headers.get("content-type"))
    if kind != b"multipart/form-data" or not 0 < len(parameters.get(b"boundary", b"")) <= 200:
        raise HTTPException(415, HOW)
    form = _Form(parameters[b"boundary"], folder)
    cure = "Compress it with gzip or save it as Parquet, or send fewer rows."
    limit = backend.settings.max_upload_bytes
    batch: list[bytes] = []
    size = written = 0

    def write() -> None:
        backend.files.check_room(size - written)
        reserve(size)
        form.write(batch)

    async for chunk in limited(request, limit, "RELIEF_MAX_UPLOAD_BYTES", cure):
        if not size:
            await to_thread.run_sync(reserve, declared_bytes(request))
        batch.append(chunk)
        size += len(chunk)
        if size - written >= BATCH_BYTES:
            await to_thread.run_sync(write)
            batch, written = [], size
    await to_thread.run_sync(write)
    return form.upload()

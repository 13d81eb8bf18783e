"""Request bodies, read within the limits and parsed away from the event loop."""

from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any, Self

from fastapi import HTTPException, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError

from relief_core.errors import InputError
from relief_core.reading.json_outline import nesting
from relief_core.reading.limits import TableLimits, TooLarge
from relief_service.http.offload import by_size
from relief_service.http.problems import as_input_error
from relief_worker.settings import Settings


def declared_bytes(request: Request) -> int:
    """0 for a chunked body."""
    return int(request.headers.get("content-length", 0))


async def limited(request: Request, limit: int, setting: str, cure: str) -> AsyncIterator[bytes]:
    """The body's chunks. A declared length is refused at once, and a chunked body as it passes."""
    refusal = TooLarge(f"The body is larger than the limit of {limit:,} bytes ({setting}). {cure}")
    if declared_bytes(request) > limit:
        raise refusal
    size = 0
    async for chunk in request.stream():
        size += len(chunk)
        if size > limit:
            raise refusal
        yield chunk


def parse(model: type[BaseModel], json: bytes, limits: TableLimits) -> BaseModel:
    if nesting(json) > limits.max_json_depth:
        raise InputError(
            f"The JSON nests deeper than the limit of {limits.max_json_depth} levels "
            "(RELIEF_MAX_JSON_DEPTH). A cell must be a number, text or null."
        )
    try:
        # Windows tools put a byte order mark before JSON.
        return model.model_validate_json(json.removeprefix(b"\xef\xbb\xbf"), context=limits)
    except ValidationError as error:
        raise as_input_error(error) from None


class _JsonRequest(Request):
    """FastAPI asks it for JSON and gets a finished model, which it has no need to validate."""

    async def read(self, model: type[BaseModel]) -> Self:
        if self.headers.get("content-type", "").split(";")[0].strip().lower() != "application/json":
            raise HTTPException(
                415, "Send the body as JSON, with `Content-Type: application/json`."
            )
        settings: Settings = self.state.backend.settings
        cure = "Upload a large table to /v1/datasets, and give its `dataset_id`."
        chunks = limited(self, settings.max_body_bytes, "RELIEF_MAX_BODY_BYTES", cure)
        self._bytes = b"".join([chunk async for chunk in chunks])
        self._model = await by_size(len(self._bytes), parse, model, self._bytes, settings)
        return self

    async def body(self) -> bytes:
        return self._bytes

    async def json(self) -> BaseModel:
        return self._model


class Route(APIRoute):
    """The class of every route. A JSON body is declared as usual, as a pydantic parameter."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        if self.body_field is None:
            return handle
        model: Any = self.body_field.field_info.annotation

        async def parse_and_handle(request: Request) -> Response:
            return await handle(await _JsonRequest(request.scope, request.receive).read(model))

        return parse_and_handle

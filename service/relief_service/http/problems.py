"""Every error, as RFC 9457 problem details."""

import errno
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from relief_core.data.model import Model, for_example
from relief_core.errors import InputError
from relief_core.reading.limits import TooLarge
from relief_worker.errors import (
    Conflict,
    DatabaseFull,
    DiskFull,
    NotFound,
    TooBusy,
    Unavailable,
)
from relief_worker.logs import log

MEDIA_TYPE = "application/problem+json"
RETRY_AFTER_SECONDS = {429: 5, 503: 2, 507: 30}
FAULTS_SHOWN = 5

STATUSES: dict[type[Exception], int] = {
    NotFound: 404,
    Conflict: 409,
    TooLarge: 413,
    InputError: 422,
    TooBusy: 429,
    DiskFull: 507,
    DatabaseFull: 507,
    Unavailable: 503,
}
MEANINGS = {
    400: "The request cannot be read.",
    401: "The API key is missing or wrong.",
    403: "The request comes from another site.",
    404: "There is no such object.",
    409: "The object is not in a state that allows this.",
    413: "The request is past a limit of size.",
    415: "The body has the wrong content type.",
    422: "The request or its table is not valid.",
    429: "The tenant has too much unfinished work.",
    503: "Redis or storage is out of reach.",
    507: "Redis or the disk is full.",
}


class Problem(Model):
    """An error, as RFC 9457 describes it."""

    model_config = for_example(
        {
            "type": "about:blank",
            "title": "Unprocessable Entity",
            "status": 422,
            "detail": "`target` names the column 'falt', which the table does not have. "
            "Did you mean 'fault'?",
        }
    )

    type: str
    """Always `about:blank`: the status says what kind of problem it is."""
    title: str
    """The name of the status."""
    status: int
    """The HTTP status."""
    detail: str
    """The cause and the cure."""


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    # A message may quote a lone surrogate from the input, which UTF-8 cannot carry.
    detail = detail.encode(errors="replace").decode()
    body = Problem(
        type="about:blank", title=HTTPStatus(status).phrase, status=status, detail=detail
    )
    response = Response(body.model_dump_json(), status, headers, MEDIA_TYPE)
    if status in RETRY_AFTER_SECONDS:
        response.headers["Retry-After"] = str(RETRY_AFTER_SECONDS[status])
    return response


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`. Generated clients need the explicit reference to type an error."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": MEANINGS[status], "content": content} for status in statuses}


def _describe(faults: Sequence[Mapping[str, Any]]) -> str:
    """Where each fault is and what it is, without the input, which may be huge or private."""
    sentences = []
    for fault in faults[:FAULTS_SHOWN]:
        place = ".".join(str(part)[:100] for part in fault["loc"])
        message = fault["msg"].removeprefix("Value error, ")[:1000]
        if fault["type"] == "extra_forbidden":
            message = "There is no such field. Check the spelling against /docs"
        stop = "" if message.endswith((".", "?")) else "."
        sentences.append(f"`{place}`: {message}{stop}" if place else message + stop)
    if len(faults) > FAULTS_SHOWN:
        sentences.append(f"There are {len(faults) - FAULTS_SHOWN} more faults.")
    return " ".join(sentences)


def as_input_error(error: ValidationError) -> InputError:
    faults = error.errors(include_input=False, include_url=False)
    for fault in faults:
        if isinstance(cause := fault.get("ctx", {}).get("error"), TooLarge):
            return cause
    return InputError(_describe(faults))


def explain(error: Exception) -> Response:
    for kind, status in STATUSES.items():
        if isinstance(error, kind):
            return problem(status, str(error))
    match error:
        case HTTPException(status_code=404):
            return problem(404, "There is no such route. /docs lists them.")
        case HTTPException():
            return problem(error.status_code, error.detail, error.headers)
        case RequestValidationError():
            return problem(422, _describe(error.errors()))
        case ClientDisconnect():
            return problem(400, "The connection closed before the request was answered.")
        case OSError(errno=errno.ENOSPC | errno.EDQUOT):
            return problem(507, "The disk is full. Delete datasets or jobs, or give it more room.")
        case FileNotFoundError():
            log.warning("stored file missing", exc_info=True)
            return problem(404, "A stored file is gone, most likely deleted during this request.")
    log.exception("request failed")
    return problem(500, "An internal error. The log has it under this response's X-Request-Id.")


def answer_with_problems(app: FastAPI) -> None:
    """Replaces FastAPI's own two answers. All other errors reach `explain` through `Observer`."""

    async def handle(request: Request, error: Exception) -> Response:
        return explain(error)

    app.add_exception_handler(HTTPException, handle)
    app.add_exception_handler(RequestValidationError, handle)

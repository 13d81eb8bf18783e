"""One file for each resource. A route's function name is its operation id."""

from typing import Generic, TypeVar

from fastapi import APIRouter, Response

from relief_core.data.model import Model
from relief_service.http.bodies import Route
from relief_service.http.problems import documented

Item = TypeVar("Item")


class Page(Model, Generic[Item]):
    items: list[Item]
    """Newest first."""
    next_page_token: str | None
    """Pass it as `page_token` for the next page. Null on the last."""


def resource(prefix: str, tag: str) -> APIRouter:
    """A router with the limits and the errors that all of /v1 has."""
    errors = documented(401, 403, 422, 503)
    return APIRouter(prefix=f"/v1{prefix}", tags=[tag], route_class=Route, responses=errors)


def stored_json(json: bytes, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    """Sends JSON that was validated when it was stored."""
    return Response(json, status, headers, "application/json")

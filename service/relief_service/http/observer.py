"""Sees every request through: its id, its log line, its metrics, and an answer to any error."""

import re
import secrets
import time

from prometheus_client import CollectorRegistry, Histogram
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from structlog.contextvars import bound_contextvars

from relief_service.http.prefix import route_path
from relief_service.http.problems import explain
from relief_worker.logs import log

PROBES = {"/healthz", "/readyz", "/metrics"}


class Observer:
    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        self._durations = Histogram(
            "relief_http_request_duration_seconds",
            "The requests that this process has answered.",
            ["operation", "status"],
            registry=registry,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        given = Headers(scope=scope).get("x-request-id", "")
        id = given if re.fullmatch(r"[\w.-]{1,64}", given, re.ASCII) else secrets.token_hex(8)
        scope["state"]["request_id"] = id
        started, status = time.perf_counter(), 0

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                headers = MutableHeaders(scope=message)
                headers["X-Request-Id"] = id
                headers["X-Content-Type-Options"] = "nosniff"
            await send(message)

        with bound_contextvars(request_id=id):
            try:
                await self._app(scope, receive, send_with_id)
            except Exception as error:
                if status:
                    raise
                await explain(error)(scope, receive, send_with_id)
            self._record(scope, status, time.perf_counter() - started)
        return None

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        self._durations.labels(getattr(scope.get("route"), "name", "none"), status).observe(seconds)
        # The query is left out: it may hold column names.
        (log.debug if route_path(scope) in PROBES else log.info)(
            "request",
            method=scope["method"],
            path=scope["path"],
            status=status,
            milliseconds=round(seconds * 1000, 1),
            tenant=scope["state"].get("tenant"),
        )

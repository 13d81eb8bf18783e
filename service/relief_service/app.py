"""Assembles the HTTP application."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from threading import Event

from fastapi import FastAPI
from fastapi.routing import APIRoute
from fastapi_offline import FastAPIOffline
from prometheus_client import CollectorRegistry, ProcessCollector

from relief_core.reading.limits import TableLimits
from relief_service import pages
from relief_service.http.access import Gate
from relief_service.http.bodies import parse
from relief_service.http.observer import Observer
from relief_service.http.openapi import publish
from relief_service.http.prefix import Prefix
from relief_service.http.problems import Problem, answer_with_problems
from relief_service.http.unreached import warn_of_unreached_data
from relief_service.http.waiting import Waiter
from relief_service.pages.shell import ReportLinks
from relief_service.routes import (
    alerts,
    algorithms,
    backfills,
    checks,
    datasets,
    jobs,
    monitors,
    operations,
    results,
    usage,
    webhooks,
)
from relief_worker.datasets.sources import TableRequest
from relief_worker.execution.periodic import repeat
from relief_worker.settings import Settings
from relief_worker.store.backend import Backend
from relief_worker.store.metrics import StoreCollector

ROUTERS = [
    datasets.router,
    jobs.router,
    results.router,
    monitors.router,
    checks.router,
    backfills.router,
    alerts.router,
    webhooks.router,
    algorithms.router,
    usage.router,
    operations.router,
]


def create_app(settings: Settings) -> FastAPI:
    """Connects to nothing until it is served."""
    registry = CollectorRegistry()
    app = FastAPIOffline(
        title="Relief service",
        description="Tells which columns of a table matter, and warns when that changes.",
        version=version("relief-service"),
        redoc_url=None,
        static_url="/static/docs",
        lifespan=lambda app: _connected(app, settings, registry),
        generate_unique_id_function=_operation_id,
        separate_input_output_schemas=False,
    )
    for router in ROUTERS:
        app.include_router(router)
    app.webhooks.include_router(webhooks.outgoing, generate_unique_id_function=_operation_id)
    pages.add_to(app)
    answer_with_problems(app)
    publish(app, Problem)
    app.add_middleware(Gate, settings)
    app.add_middleware(ReportLinks)
    app.add_middleware(Observer, registry)
    app.add_middleware(Prefix, settings.root_path)
    return app


def _operation_id(route: APIRoute) -> str:
    return route.name


@asynccontextmanager
async def _connected(
    app: FastAPI, settings: Settings, registry: CollectorRegistry
) -> AsyncIterator[dict[str, object]]:
    """Yields what every request finds in `request.state`."""
    backend = Backend(settings)
    waiter = app.state.waiter = Waiter(backend)
    registry.register(StoreCollector(backend))
    ProcessCollector(registry=registry)
    stop = Event()
    repeat(backend.files.tidy, 60, stop)
    # Reading a table once spares the first request the imports.
    sample = b'{"data": {"columns": ["a"], "rows": [["x"], ["y"]]}}'
    parse(TableRequest, sample, TableLimits())
    warning = asyncio.to_thread(warn_of_unreached_data, backend)
    tasks = asyncio.gather(waiter.listen(), warning, return_exceptions=True)
    yield {"backend": backend, "waiter": waiter, "registry": registry}
    stop.set()
    tasks.cancel()
    await asyncio.wait([tasks])
    tasks.exception()

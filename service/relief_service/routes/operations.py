"""What orchestrators and monitoring ask."""

from typing import Literal

from fastapi import APIRouter, HTTPException, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.responses import PlainTextResponse

from relief_core.data.model import Model, for_example
from relief_service.http.dependencies import Caller
from relief_service.http.problems import documented
from relief_worker.monitors.metrics import MonitorCollector
from relief_worker.store.presence import obstacles

router = APIRouter(tags=["operations"], responses=documented(403))


class Health(Model):
    """All is well."""

    model_config = for_example({"status": "ok"})

    status: Literal["ok"]
    """Anything else is answered as a problem."""


@router.get("/healthz")
async def get_health() -> Health:
    """200 while this process answers, whatever the state of Redis and the workers."""
    return Health(status="ok")


@router.get("/readyz", responses=documented(503))
def get_readiness(request: Request) -> Health:
    """200 once a job would run. Otherwise 503, with the reasons."""
    if found := obstacles(request.state.backend):
        raise HTTPException(503, " ".join(found))
    return Health(status="ok")


@router.get("/metrics", response_class=PlainTextResponse, responses=documented(401))
def get_metrics(call: Caller) -> Response:
    """Prometheus metrics, summed over all tenants, and for each of the caller's own monitors."""
    collectors = call.request.state.registry, MonitorCollector(call.backend, call.tenant)
    return Response(b"".join(map(generate_latest, collectors)), media_type=CONTENT_TYPE_LATEST)

"""Make, change and delete monitors, and give them rows."""

from typing import Annotated, TypeVar

from anyio import to_thread
from fastapi import Path, Response

from relief_service.http.dependencies import PAGE_SIZE, Caller, IdempotencyKey, PageSize, PageToken
from relief_service.http.offload import by_size
from relief_service.http.problems import documented
from relief_service.routes import Page, resource
from relief_worker.monitors import baselines, batches, lifecycle, records
from relief_worker.monitors.examples import MONITOR
from relief_worker.monitors.models import (
    BaselineRequest,
    Batch,
    BatchRequest,
    LabelsRequest,
    Monitor,
    MonitorPatch,
    MonitorRequest,
)

BYTES_PER_CELL = 8

Rows = TypeVar("Rows", bound=BatchRequest)

router = resource("/monitors", "monitors")
MonitorId = Annotated[str, Path(description="The monitor's id.", examples=[MONITOR["id"]])]


class MonitorPage(Page[Monitor]):
    """A page of monitors."""


@router.post("", status_code=201, responses=documented(400, 404, 409, 413, 415, 429, 507))
def create_monitor(
    call: Caller, body: MonitorRequest, response: Response, key: IdempotencyKey = None
) -> Monitor:
    """Watch for drift from a baseline. The monitor takes batches and checks at once."""
    monitor = lifecycle.create(call.backend, call.tenant, body, call.idempotency(key, body))
    response.headers["Location"] = f"/v1/monitors/{monitor.id}"
    return monitor


@router.get("")
def list_monitors(
    call: Caller, limit: PageSize = PAGE_SIZE, page_token: PageToken = None
) -> MonitorPage:
    """List monitors, newest first."""
    found, token = records.page(call.backend, call.tenant, limit, page_token)
    return MonitorPage(items=found, next_page_token=token)


@router.get("/{id}", responses=documented(404))
def get_monitor(call: Caller, id: MonitorId) -> Monitor:
    """Get a monitor's settings, latest verdict and next run."""
    return records.get(call.backend, call.tenant, id)


@router.patch("/{id}", responses=documented(400, 404, 413, 415, 507))
def update_monitor(call: Caller, id: MonitorId, body: MonitorPatch) -> Monitor:
    """Change settings, or pause or resume the schedule."""
    return lifecycle.amend(call.backend, call.tenant, id, body)


@router.delete("/{id}", status_code=204, responses=documented(404))
def delete_monitor(call: Caller, id: MonitorId) -> None:
    """Delete a monitor with its rows, checks, alerts and deliveries. Datasets stay."""
    lifecycle.delete(call.backend, call.tenant, id)


@router.post("/{id}/baseline", responses=documented(400, 404, 409, 413, 415, 429, 507))
def replace_baseline(
    call: Caller, id: MonitorId, body: BaselineRequest, key: IdempotencyKey = None
) -> Monitor:
    """Replace the baseline, which closes drift alerts. `{}` takes the latest verdict's window."""
    idempotency = call.idempotency(key, body)
    return baselines.replace_baseline(call.backend, call.tenant, id, body, idempotency)


@router.post("/{id}/batches", status_code=201, responses=documented(400, 404, 413, 415, 429, 507))
async def create_batch(
    call: Caller, id: MonitorId, body: BatchRequest, key: IdempotencyKey = None
) -> Batch:
    """Add rows for the next check. They are copied, so their dataset may be deleted."""
    return await _add(call, id, body, key)


@router.post("/{id}/labels", status_code=201, responses=documented(400, 404, 413, 415, 429, 507))
async def create_labels(
    call: Caller, id: MonitorId, body: LabelsRequest, key: IdempotencyKey = None
) -> Batch:
    """Add labels by `row_id` for the next check, in any order. Each row counts once."""
    return await _add(call, id, body, key)


async def _add(call: Caller, id: str, body: BatchRequest, key: str | None) -> Batch:
    body = await read_rows(call, id, body)
    idempotency = call.idempotency(key, body)
    return await to_thread.run_sync(batches.add, call.backend, call.tenant, id, body, idempotency)


async def read_rows(call: Caller, id: str, body: Rows) -> Rows:
    """Reads rows that came in the request, with the types of the monitor's baseline."""
    if not body.data:
        return body
    types = await to_thread.run_sync(batches.column_types, call.backend, call.tenant, id)
    size = BYTES_PER_CELL * len(body.data.rows) * len(body.data.columns)
    return await by_size(size, body.read, call.backend.settings, types)


@router.post("/{id}/batches/restore", status_code=204, responses=documented(404))
def restore_batches(call: Caller, id: MonitorId) -> None:
    """Give the batches that were set aside, because checks kept failing, to the next check."""
    batches.restore(call.backend, call.tenant, id)


@router.delete("/{id}/batches", status_code=204, responses=documented(404))
def discard_batches(call: Caller, id: MonitorId) -> None:
    """Discard the rows that wait for a verdict, and those that were set aside."""
    batches.discard(call.backend, call.tenant, id)

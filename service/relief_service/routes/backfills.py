"""Replay a history through a monitor."""

from typing import Annotated

from anyio import to_thread
from fastapi import Path, Response

from relief_service.http.dependencies import Caller, IdempotencyKey, Wait
from relief_service.http.problems import documented
from relief_service.routes import resource
from relief_service.routes.monitors import MonitorId, read_rows
from relief_worker.monitors import backfills
from relief_worker.monitors.examples import BACKFILL
from relief_worker.monitors.models import Backfill, BackfillRequest

router = resource("/monitors/{id}/backfill", "monitors")
BackfillId = Annotated[str, Path(description="The backfill's id.", examples=[BACKFILL["id"]])]


@router.post("", status_code=202, responses=documented(400, 404, 413, 415, 429, 507))
async def create_backfill(
    call: Caller,
    id: MonitorId,
    body: BackfillRequest,
    response: Response,
    wait: Wait = 0,
    key: IdempotencyKey = None,
) -> Backfill:
    """Check a history, period by period. The checks join the monitor's; no alert opens."""
    body = await read_rows(call, id, body)
    work = await to_thread.run_sync(
        backfills.submit,
        call.backend,
        call.tenant,
        id,
        body,
        call.idempotency(key, body),
        call.request_id,
    )
    response.headers["Location"] = f"/v1/monitors/{id}/backfill/{work.id}"
    return await to_thread.run_sync(backfills.shown, call.backend, await call.wait(work, wait))


@router.get("/{backfill_id}", responses=documented(404))
async def get_backfill(
    call: Caller, id: MonitorId, backfill_id: BackfillId, wait: Wait = 0
) -> Backfill:
    """Get a backfill's status and, once it has succeeded, each period's verdict."""
    work = await to_thread.run_sync(backfills.find, call.backend, call.tenant, id, backfill_id)
    return await to_thread.run_sync(backfills.shown, call.backend, await call.wait(work, wait))


@router.post("/{backfill_id}/cancel", responses=documented(404))
def cancel_backfill(call: Caller, id: MonitorId, backfill_id: BackfillId) -> Backfill:
    """Stop a backfill. It then adds no checks."""
    call.backend.work.cancel(backfills.find(call.backend, call.tenant, id, backfill_id).id)
    return backfills.shown(call.backend, backfills.find(call.backend, call.tenant, id, backfill_id))

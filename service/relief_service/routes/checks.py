"""Start and read a monitor's checks."""

from typing import Annotated

from anyio import to_thread
from fastapi import Path, Response

from relief_service.http.dependencies import (
    PAGE_SIZE,
    Caller,
    IdempotencyKey,
    PageSize,
    PageToken,
    Wait,
)
from relief_service.http.problems import documented
from relief_service.routes import Page, resource
from relief_service.routes.monitors import MonitorId
from relief_worker.monitors import checks
from relief_worker.monitors.examples import CHECK
from relief_worker.monitors.models import Check

router = resource("/monitors/{id}/checks", "monitors")
CheckId = Annotated[str, Path(description="The check's id.", examples=[CHECK["id"]])]


class CheckPage(Page[Check]):
    """A page of checks."""


@router.post("", status_code=202, responses=documented(404, 429, 507))
async def create_check(
    call: Caller, id: MonitorId, response: Response, wait: Wait = 0, key: IdempotencyKey = None
) -> Check:
    """Check now, on the batches sent so far and the source's new rows."""
    work = await to_thread.run_sync(
        checks.submit, call.backend, call.tenant, id, call.idempotency(key, None), call.request_id
    )
    response.headers["Location"] = f"/v1/monitors/{id}/checks/{work.id}"
    return await to_thread.run_sync(checks.shown, call.backend, await call.wait(work, wait))


@router.get("", responses=documented(404))
def list_checks(
    call: Caller, id: MonitorId, limit: PageSize = PAGE_SIZE, page_token: PageToken = None
) -> CheckPage:
    """List a monitor's checks with their weights, newest first."""
    found, token = checks.page(call.backend, call.tenant, id, limit, page_token)
    return CheckPage(items=found, next_page_token=token)


@router.get("/{check_id}", responses=documented(404))
async def get_check(call: Caller, id: MonitorId, check_id: CheckId, wait: Wait = 0) -> Check:
    """Get a check's status and, once it has succeeded, its verdict."""
    work = await to_thread.run_sync(checks.find, call.backend, call.tenant, id, check_id)
    return await to_thread.run_sync(checks.shown, call.backend, await call.wait(work, wait))


@router.post("/{check_id}/cancel", responses=documented(404))
def cancel_check(call: Caller, id: MonitorId, check_id: CheckId) -> Check:
    """Stop a check. Its rows wait for the next one."""
    call.backend.work.cancel(checks.find(call.backend, call.tenant, id, check_id).id)
    return checks.shown(call.backend, checks.find(call.backend, call.tenant, id, check_id))

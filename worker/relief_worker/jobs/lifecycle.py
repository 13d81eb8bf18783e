"""Scoring jobs, as the API submits and reads them."""

import json
from dataclasses import replace
from pathlib import Path

from relief_core.data.table import Table
from relief_core.errors import InputError
from relief_core.job.plan import plan
from relief_core.job.request import ScoreRequest
from relief_core.job.steps import check
from relief_core.runtime.cost import Cost
from relief_worker.datasets import lifecycle as datasets
from relief_worker.datasets.sources import RequestedTable
from relief_worker.errors import Conflict, NotFound
from relief_worker.execution.outbound import check_allowed
from relief_worker.jobs.models import Job, JobPayload, JobRequest
from relief_worker.settings import Settings
from relief_worker.store.backend import Backend
from relief_worker.store.database import new_id
from relief_worker.store.updates import NOTHING, Stale
from relief_worker.store.work import Idempotency, Order, Work
from relief_worker.webhooks import deliveries

KIND = "job"


def listing(tenant: str) -> str:
    return f"jobs:{tenant}"


def check_cost(cost: Cost, settings: Settings) -> None:
    cure = "Set `sample` in `algorithm` to score fewer target rows, or choose fewer `features`."
    if cost.seconds > settings.max_job_seconds:
        raise InputError(
            f"This job would take about {cost.seconds:,.0f} seconds of one core, and the limit is "
            f"{settings.max_job_seconds:,g} (RELIEF_MAX_JOB_SECONDS). {cure}"
        )
    if cost.bytes > settings.max_job_bytes:
        raise InputError(
            f"This job would need about {cost.bytes / 1e6:,.0f} MB of memory, and the limit is "
            f"{settings.max_job_bytes / 1e6:,.0f} MB (RELIEF_MAX_JOB_BYTES). {cure}"
        )


def admit(table: Table, request: ScoreRequest, settings: Settings) -> Cost:
    """Refuses a request that is wrong for this table, or past a limit."""
    target = plan(table, request).target
    if target.task == "classification":
        classes = int(target.classes.max()) + 1
        cure = "Merge rare classes, or choose another target"
        settings.check("max_classes", classes, "The target has {} classes", cure)
    cost = check(table, request)
    check_cost(cost, settings)
    return cost


def submit(
    backend: Backend,
    tenant: str,
    request: JobRequest,
    idempotency: Idempotency | None = None,
    request_id: str = "",
) -> Work:
    if first := backend.work.repeated(tenant, idempotency):
        return first
    job = order(backend, request.open(backend, tenant), request)
    try:
        return backend.work.submit(replace(job, idempotency=idempotency, request_id=request_id))
    except Stale:
        raise NotFound.of("dataset", str(request.dataset_id)) from None


def order(
    backend: Backend, source: RequestedTable, request: JobRequest, monitor_id: str | None = None
) -> Order:
    check_allowed(backend.settings, request.webhook_url, "webhook_url")
    cost = admit(source.table, request, backend.settings)
    id, tenant = new_id(KIND), source.tenant
    file, keep, on_end = source.keep_for(backend, id)
    payload = JobPayload(
        request=request, table_file=file, notes=source.notes, shareable=cost.shareable
    )
    on_delete = NOTHING
    if request.webhook_url:
        delivery = new_id("delivery")
        on_end += deliveries.creation(tenant, id, delivery, request.webhook_url)
        on_delete = deliveries.deletion(tenant, id, delivery)
    summary = {"dataset_id": source.dataset_id, "target": request.target, "monitor_id": monitor_id}
    return Order(
        id=id,
        kind=KIND,
        tenant=tenant,
        listing=listing(tenant),
        payload=payload.model_dump_json(exclude_unset=True).encode(),
        seconds=cost.seconds,
        summary=json.dumps(summary),
        on_submit=keep + backend.files.within_quota(tenant),
        on_end=on_end,
        on_delete=on_delete,
    )


def result(backend: Backend, tenant: str, id: str) -> bytes:
    """A `Ranking` as JSON."""
    work = backend.work.get(tenant, KIND, id)
    if work.result is not None:
        return backend.files.document(work.result)
    if work.error:
        raise Conflict(f"The job failed, so it has no result. {work.error}")
    if work.ended:
        raise Conflict("The job was cancelled, so it has no result. Submit it again.")
    raise Conflict(f"The job is still {work.status}. GET /v1/jobs/{id}?wait=60 waits for its end.")


def table_path(backend: Backend, tenant: str, id: str) -> Path:
    """The table that the job scored."""
    dataset_id = Job.of(backend.work.get(tenant, KIND, id)).dataset_id
    try:
        if dataset_id:
            datasets.check_owner(backend, tenant, dataset_id)
    except NotFound:
        raise Conflict(
            "This needs the job's dataset, which has been deleted. Upload it again and score it, "
            "or give /table the new `dataset_id`."
        ) from None
    return backend.files.path(datasets.table_file(dataset_id or id))

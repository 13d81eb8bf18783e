"""Submit, watch, cancel and delete scoring jobs."""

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
from relief_worker.jobs import lifecycle as jobs
from relief_worker.jobs.models import Job, JobRequest

router = resource("/jobs", "jobs")
JobId = Annotated[
    str, Path(description="The job's id.", examples=["job_0665f1c2b07e11d94f3a60c8e2"])
]


class JobPage(Page[Job]):
    """A page of jobs."""


@router.post("", status_code=202, responses=documented(400, 404, 409, 413, 415, 429, 507))
async def create_job(
    call: Caller, body: JobRequest, response: Response, wait: Wait = 0, key: IdempotencyKey = None
) -> Job:
    """Score a table. An accepted job ends exactly once, with a result or a reason."""
    idempotency = call.idempotency(key, body)
    work = await to_thread.run_sync(
        jobs.submit, call.backend, call.tenant, body, idempotency, call.request_id
    )
    response.headers["Location"] = f"/v1/jobs/{work.id}"
    return Job.of(await call.wait(work, wait))


@router.get("")
def list_jobs(call: Caller, limit: PageSize = PAGE_SIZE, page_token: PageToken = None) -> JobPage:
    """List jobs, newest first."""
    found, token = call.backend.work.page(jobs.listing(call.tenant), limit, page_token)
    return JobPage(items=[Job.of(work) for work in found], next_page_token=token)


@router.get("/{id}", responses=documented(404))
async def get_job(call: Caller, id: JobId, wait: Wait = 0) -> Job:
    """Get a job's status, progress and time remaining."""
    work = await to_thread.run_sync(call.backend.work.get, call.tenant, jobs.KIND, id)
    return Job.of(await call.wait(work, wait))


@router.post("/{id}/cancel", responses=documented(404))
def cancel_job(call: Caller, id: JobId) -> Job:
    """Stop a job. One that has already ended stays as it is."""
    store = call.backend.work
    store.cancel(store.get(call.tenant, jobs.KIND, id).id)
    return Job.of(store.get(call.tenant, jobs.KIND, id))


@router.delete("/{id}", status_code=204, responses=documented(404))
def delete_job(call: Caller, id: JobId) -> None:
    """Delete a job and its result, stopping it first if need be."""
    store = call.backend.work
    store.delete(store.get(call.tenant, jobs.KIND, id).id)

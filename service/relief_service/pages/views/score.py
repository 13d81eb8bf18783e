"""Score: choose a file, ask a question of it, and read the answer."""

from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, Depends, Query, Response

from relief_service.http.dependencies import Call, Caller
from relief_service.http.offload import answer
from relief_service.pages.job.columns import ColumnQuery
from relief_service.pages.job.report import Origin, job_view
from relief_service.pages.rendering import page, render
from relief_service.pages.tables import Head, file_name
from relief_service.pages.views.alerts import open_alerts
from relief_service.routes.results import Chosen, ScoredTable
from relief_worker.datasets import lifecycle as datasets
from relief_worker.jobs import lifecycle as jobs
from relief_worker.jobs.models import Job, JobPayload

# A short job is over before its progress would be drawn.
PATIENCE_SECONDS = 0.5

router = APIRouter()


def settings_of(call: Call, job_id: str) -> dict[str, Any]:
    """The body that would score the job's dataset again."""
    work = call.backend.work.get(call.tenant, jobs.KIND, job_id)
    request = JobPayload.model_validate_json(call.backend.files.document(work.payload)).request
    given = request.model_dump(mode="json", exclude_unset=True)
    return given | {"dataset_id": Job.of(work).dataset_id}


@router.get("/score")
def view_start(call: Caller) -> Response:
    return page(render("views/start.html", **open_alerts(call)))


@router.get("/tables/{id}")
def view_question(call: Caller, id: str, job: Annotated[str | None, Query()] = None) -> Response:
    table = Head.of(datasets.describe(call.backend, call.tenant, id))
    settings = (settings_of(call, job) if job else {}) | {"dataset_id": id}
    return page(render("views/question.html", table=table, settings=settings))


@router.get("/jobs/{id}")
async def view_job(
    call: Caller,
    id: str,
    selection: Chosen,
    scored: ScoredTable,
    query: Annotated[ColumnQuery, Depends()],
) -> Response:
    work = await to_thread.run_sync(call.backend.work.get, call.tenant, jobs.KIND, id)
    job = Job.of(await call.wait(work, PATIENCE_SECONDS))
    origin = Origin(job, await to_thread.run_sync(file_name, call, job.dataset_id))
    if job.status != "succeeded":
        return page(render("views/unfinished.html", job=job, file=origin.file))
    result = await to_thread.run_sync(jobs.result, call.backend, call.tenant, id)
    settings = await to_thread.run_sync(settings_of, call, id) if origin.file else None
    size = None if scored else len(result)
    shown = (result, origin, selection, scored, query, settings)
    return page(await answer(call.request, size, job_view, *shown))

"""Score: choose a file, ask a question of it, and read the answer."""

from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Depends, Query, Response

from relief_service.http.dependencies import Caller
from relief_service.pages.datasets import DatasetHead
from relief_service.pages.job.features import FeatureQuery
from relief_service.pages.job.origin import Origin, settings_of
from relief_service.pages.job.recent import read_report
from relief_service.pages.job.report import job_view
from relief_service.pages.rendering import html_response, render
from relief_service.pages.views.alerts import open_alerts
from relief_service.routes.results import Chosen, ScoredTable
from relief_worker.datasets import lifecycle as datasets
from relief_worker.jobs import lifecycle as jobs
from relief_worker.jobs.models import Job

# A short job is over before its progress would be drawn.
PATIENCE_SECONDS = 0.5

router = APIRouter()


@router.get("/score")
def view_start(call: Caller) -> Response:
    return html_response(render("views/start.html", **open_alerts(call)))


@router.get("/tables/{id}")
def view_question(call: Caller, id: str, job: Annotated[str | None, Query()] = None) -> Response:
    table = DatasetHead.of(datasets.describe(call.backend, call.tenant, id))
    settings = (settings_of(call, job) if job else {}) | {"dataset_id": id}
    return html_response(render("views/question.html", table=table, settings=settings))


@router.get("/jobs/{id}")
async def view_job(
    call: Caller,
    id: str,
    selection: Chosen,
    scored: ScoredTable,
    query: Annotated[FeatureQuery, Depends()],
) -> Response:
    work = await to_thread.run_sync(call.backend.work.get, call.tenant, jobs.KIND, id)
    job = Job.of(await call.wait(work, PATIENCE_SECONDS))
    origin = await to_thread.run_sync(Origin.of, call, job)
    if job.status != "succeeded":
        return html_response(render("views/unfinished.html", job=job, file=origin.file))
    report = await read_report(call, job, selection, scored)
    settings = await to_thread.run_sync(settings_of, call, id) if origin.file else None
    html = await to_thread.run_sync(job_view, report, origin, selection, query, settings)
    return html_response(html)

"""The routes of the two reports."""

from typing import Annotated

from fastapi import Depends, Response

from relief_service.http.dependencies import Caller
from relief_service.http.offload import answer
from relief_service.http.problems import documented
from relief_service.pages.job.origin import Origin
from relief_service.pages.job.report import job_report
from relief_service.pages.monitor.history import History, read_history
from relief_service.pages.monitor.report import monitor_report
from relief_service.pages.rendering import html_response
from relief_service.routes import resource
from relief_service.routes.jobs import JobId
from relief_service.routes.monitors import MonitorId
from relief_service.routes.results import Chosen, Result, ScoredTable
from relief_worker.jobs import lifecycle as jobs
from relief_worker.jobs.models import Job

router = resource("", "reports")
router.responses |= {
    200: {
        "description": "One HTML file that needs nothing else, and runs no script.",
        "content": {"text/html": {"schema": {"type": "string"}, "example": "<!doctype html>..."}},
    },
    **documented(404),
}


def _origin(call: Caller, id: JobId) -> Origin:
    return Origin.of(call, Job.of(call.backend.work.get(call.tenant, jobs.KIND, id)))


@router.get("/jobs/{id}/report", response_class=Response, responses=documented(409))
async def get_job_report(
    call: Caller,
    result: Result,
    origin: Annotated[Origin, Depends(_origin)],
    selection: Chosen,
    scored: ScoredTable,
) -> Response:
    """Get a job's answer as a page to read or send on. A `rule` moves the cut."""
    size = None if scored else len(result)
    return html_response(
        await answer(call.request, size, job_report, result, origin, selection, scored)
    )


def _history(call: Caller, id: MonitorId) -> History:
    return read_history(call.backend, call.tenant, id)


@router.get("/monitors/{id}/report", response_class=Response)
async def get_monitor_report(
    call: Caller, history: Annotated[History, Depends(_history)]
) -> Response:
    """Get a monitor's verdict, alerts, findings, and skill over time as a page."""
    return html_response(await answer(call.request, history.size, monitor_report, history))

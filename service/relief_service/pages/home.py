"""The page at `/`. It is the same for everyone, and its script fetches the rest with the key."""

from fastapi import APIRouter, Response

from relief_core.reading.options import ReadOptions
from relief_service.http.dependencies import Caller
from relief_service.pages.file_names import file_name
from relief_service.pages.rendering import HOME_POLICY, page, render
from relief_worker.jobs import lifecycle as jobs
from relief_worker.jobs.models import Job
from relief_worker.monitors import records

MOST_JOBS = 10
MOST_MONITORS = 50

router = APIRouter(include_in_schema=False)


@router.get("/")
def get_home() -> Response:
    return page(render("home.html", read_options=ReadOptions.model_fields), HOME_POLICY)


@router.get("/recent")
def get_recent(call: Caller) -> Response:
    found, _ = call.backend.work.page(jobs.listing(call.tenant), MOST_JOBS, None)
    recent = [Job.of(work) for work in found]
    files = {id: file_name(call, id) for id in {job.dataset_id for job in recent}}
    monitors, more = records.page(call.backend, call.tenant, MOST_MONITORS, None)
    return page(render("recent.html", jobs=recent, files=files, monitors=monitors, more=more))

"""The wide results that were read last, since a reader who searches one asks again and again."""

from pathlib import Path

from anyio import to_thread

from relief_core.selection.rules import Selection
from relief_service.http.dependencies import Call
from relief_service.http.offload import answer
from relief_service.pages.job.report import JobReport
from relief_worker.jobs import lifecycle as jobs
from relief_worker.jobs.models import Job

MOST_KEPT = 4
# Fewer are read again in no time.
FEWEST_FEATURES = 1_000

# Oldest first. A result never changes, and only the event loop's thread comes here.
_kept: dict[tuple[str, Selection], JobReport] = {}


async def read_report(call: Call, job: Job, asked: Selection, scored: Path | None) -> JobReport:
    """`job` must be the caller's own."""
    report = _kept.pop((job.id, asked), None)
    if report is None:
        result = await to_thread.run_sync(jobs.result, call.backend, call.tenant, job.id)
        size = None if scored else len(result)
        report = await answer(call.request, size, JobReport.read, result, asked, scored)
    if len(report.features) >= FEWEST_FEATURES:
        _kept[job.id, asked] = report
        if len(_kept) > MOST_KEPT:
            del _kept[next(iter(_kept))]
    return report

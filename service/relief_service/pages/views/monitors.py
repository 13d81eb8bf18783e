"""Monitors: see where they stand, start one, and run it."""

from anyio import to_thread
from fastapi import APIRouter, Response

from relief_service.http.dependencies import Caller
from relief_service.http.offload import answer
from relief_service.http.unreached import unreached_data
from relief_service.pages.browsing import Paged, matches
from relief_service.pages.datasets import DatasetHead
from relief_service.pages.job.origin import settings_of
from relief_service.pages.monitor.history import read_history
from relief_service.pages.monitor.report import monitor_view
from relief_service.pages.monitor.status import MonitorStatus
from relief_service.pages.rendering import html_response, render
from relief_service.pages.views.alerts import open_alerts
from relief_worker.datasets import lifecycle as datasets
from relief_worker.errors import Conflict
from relief_worker.monitors import records
from relief_worker.monitors.models import MonitorSettings

router = APIRouter(prefix="/monitors")


@router.get("")
def view_monitors(call: Caller, search: str = "", page: int = 1) -> Response:
    now, newest_first = call.backend.database.now(), records.every(call.backend, call.tenant)[::-1]
    found = [
        MonitorStatus.of(record, now)
        for record in newest_first
        if matches(search, record.state.options.name, record.state.baseline.target, record.id)
    ]
    html = render(
        "views/monitors.html",
        statuses=Paged(sorted(found, key=lambda status: status.urgency), page),
        search=search,
        unreached=None if newest_first else unreached_data(call.backend),
        **open_alerts(call),
    )
    return html_response(html)


@router.get("/new")
def view_new_monitor(call: Caller, job: str) -> Response:
    baseline = settings_of(call, job)
    if baseline["dataset_id"] is None:
        raise Conflict("This job's rows came in its request. Upload them as a file, and score it.")
    table = DatasetHead.of(datasets.describe(call.backend, call.tenant, baseline["dataset_id"]))
    options = MonitorSettings(name=table.name[:200] or "monitor", time=baseline.get("time"))
    return _settings(call, options, baseline=baseline, table=table, monitor=None)


@router.get("/{id}")
async def view_monitor(call: Caller, id: str, check: str | None = None, page: int = 1) -> Response:
    history = await to_thread.run_sync(read_history, call.backend, call.tenant, id, check)
    html = await answer(call.request, history.size, monitor_view, history, check, page)
    return html_response(html)


@router.get("/{id}/settings")
def view_monitor_settings(call: Caller, id: str) -> Response:
    monitor = records.get(call.backend, call.tenant, id)
    return _settings(call, monitor, monitor=monitor)


@router.get("/{id}/rows")
def view_monitor_rows(call: Caller, id: str) -> Response:
    monitor = records.get(call.backend, call.tenant, id)
    return html_response(render("views/monitor_rows.html", monitor=monitor))


def _settings(call: Caller, options: MonitorSettings, **context: object) -> Response:
    may_call_out = bool(call.backend.settings.outbound_hosts)
    html = render(
        "views/monitor_settings.html", options=options, may_call_out=may_call_out, **context
    )
    return html_response(html)

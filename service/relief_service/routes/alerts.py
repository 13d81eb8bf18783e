"""Read the alerts of all monitors."""

from typing import Annotated

from fastapi import Path, Query

from relief_service.http.dependencies import PAGE_SIZE, Caller, PageSize, PageToken
from relief_service.http.problems import documented
from relief_service.routes import Page, resource
from relief_worker.monitors import alerts
from relief_worker.monitors.examples import ALERT, MONITOR
from relief_worker.monitors.models import Alert, AlertStatus

router = resource("/alerts", "monitors")
AlertId = Annotated[str, Path(description="The alert's id.", examples=[ALERT["id"]])]
OfMonitor = Annotated[
    str | None, Query(description="Only those of this monitor.", examples=[MONITOR["id"]])
]
WithStatus = Annotated[AlertStatus | None, Query(description="Only open or only closed alerts.")]


class AlertPage(Page[Alert]):
    """A page of alerts."""


@router.get("", responses=documented(404))
def list_alerts(
    call: Caller,
    monitor_id: OfMonitor = None,
    status: WithStatus = None,
    limit: PageSize = PAGE_SIZE,
    page_token: PageToken = None,
) -> AlertPage:
    """List alerts, newest first."""
    found, token = alerts.page(call.backend, call.tenant, limit, page_token, monitor_id, status)
    return AlertPage(items=found, next_page_token=token)


@router.get("/{id}", responses=documented(404))
def get_alert(call: Caller, id: AlertId) -> Alert:
    """Get an alert."""
    return alerts.get(call.backend, call.tenant, id)


@router.post("/{id}/acknowledge", responses=documented(404))
def acknowledge_alert(call: Caller, id: AlertId) -> Alert:
    """Say that someone has seen an alert. It stays open until its cause is gone."""
    return alerts.acknowledge(call.backend, call.tenant, id)

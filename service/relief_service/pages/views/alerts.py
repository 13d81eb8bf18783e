"""The open alerts that head the front page and the list of monitors."""

from relief_service.http.dependencies import Call
from relief_service.pages.monitor.status import OpenAlert
from relief_worker.monitors import alerts

MOST_READ, MOST_SHOWN = 1_000, 5


def open_alerts(call: Call) -> dict[str, object]:
    """Those that nobody has seen come first."""
    found, _ = alerts.page(call.backend, call.tenant, MOST_READ, None, None, "open")
    found.sort(key=lambda alert: alert.acknowledged_at is not None)
    shown = [OpenAlert.of(call.backend, alert) for alert in found[:MOST_SHOWN]]
    return {"open_alerts": shown, "further_alerts": len(found) - len(shown)}

"""Alerts, as they are stored, announced and read."""

from typing import Literal

from relief_core.data.model import for_example
from relief_worker.errors import NotFound
from relief_worker.monitors import examples, records
from relief_worker.monitors.models import Alert, AlertStatus, Ending
from relief_worker.monitors.records import Record
from relief_worker.store import clock, keys, metrics
from relief_worker.store.backend import Backend
from relief_worker.store.database import NOTHING, Step, delist, enlist, new_id, write
from relief_worker.webhooks import deliveries
from relief_worker.webhooks.models import Event


class AlertEvent(Event):
    """The body of an alert's webhook."""

    model_config = for_example(
        {
            "type": "alert.opened",
            "timestamp": examples.ALERT["opened_at"],
            "data": examples.ALERT,
        }
    )

    type: Literal["alert.opened", "alert.closed"]
    """What happened."""
    data: Alert
    """The alert as it was then."""


def listing(tenant: str, monitor_id: str | None = None, status: AlertStatus | None = None) -> str:
    return f"alerts:{tenant}:{monitor_id or ''}:{status or ''}"


def _listings(tenant: str, monitor_id: str, *statuses: AlertStatus | None) -> list[str]:
    return [listing(tenant, scope, status) for scope in (None, monitor_id) for status in statuses]


def find(backend: Backend, tenant: str, id: str) -> Alert | None:
    owner, json = backend.database.redis.hmget(keys.ALERT + id, "tenant", "alert")
    return Alert.model_validate_json(json) if owner == tenant else None


def get(backend: Backend, tenant: str, id: str) -> Alert:
    if alert := find(backend, tenant, id):
        return alert
    raise NotFound.of("alert", id)


def page(
    backend: Backend,
    tenant: str,
    limit: int,
    after: str | None,
    monitor_id: str | None = None,
    status: AlertStatus | None = None,
) -> tuple[list[Alert], str | None]:
    """Newest first."""
    if monitor_id:
        records.load(backend, tenant, monitor_id)
    ids, last = backend.database.page(listing(tenant, monitor_id, status), limit, after)
    return [alert for id in ids if (alert := find(backend, tenant, id))], last


def opening(backend: Backend, record: Record, alert: Alert) -> Step:
    """Also lets the oldest closed alerts go."""
    event = AlertEvent(type="alert.opened", timestamp=alert.opened_at, data=alert)
    step = _announced(record, event) + metrics.count("alerts_opened", kind=alert.kind)
    step += write("SADD", keys.OPEN_ALERTS, alert.id)
    for name in _listings(record.tenant, record.id, None, "open"):
        step += enlist(name, alert.id)
    closed = keys.LISTING + listing(record.tenant, record.id, "closed")
    for id in backend.database.redis.zrange(closed, 0, -backend.settings.max_history):
        step += deletion(backend, record, id)
    return step


def closing(backend: Backend, record: Record, id: str, because: Ending) -> Step:
    alert, now = find(backend, record.tenant, id), clock.now(backend)
    if alert is None:  # the monitor is being deleted, so the step will not run
        return NOTHING
    ending = {"status": "closed", "closed_at": now, "closed_because": because}
    event = AlertEvent(type="alert.closed", timestamp=now, data=alert.model_copy(update=ending))
    step = _announced(record, event) + write("SREM", keys.OPEN_ALERTS, id)
    for scope in (None, record.id):
        step += delist(listing(record.tenant, scope, "open"), id)
        step += enlist(listing(record.tenant, scope, "closed"), id)
    return step


def deletion(backend: Backend, record: Record, id: str) -> Step:
    step = write("DEL", keys.ALERT + id) + write("SREM", keys.OPEN_ALERTS, id)
    for name in _listings(record.tenant, record.id, None, "open", "closed"):
        step += delist(name, id)
    for delivery in backend.database.redis.hmget(keys.ALERT + id, "alert.opened", "alert.closed"):
        if delivery:
            step += deliveries.deletion(record.tenant, record.id, delivery)
    return step


def _announced(record: Record, event: AlertEvent) -> Step:
    """Writes the alert together with its webhook."""
    key = keys.ALERT + event.data.id
    step = write("HSET", key, "tenant", record.tenant, "alert", event.data.model_dump_json())
    if url := record.state.options.webhook_url:
        id = new_id("delivery")
        step += write("HSET", key, event.type, id)
        step += deliveries.creation(record.tenant, record.id, id, url, event)
    return step

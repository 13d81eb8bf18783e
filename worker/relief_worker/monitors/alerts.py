"""Alerts, as they are stored, announced and read."""

from contextlib import suppress
from typing import Literal

from relief_core.data.model import for_example
from relief_worker.errors import NotFound
from relief_worker.monitors import examples, records
from relief_worker.monitors.models import Alert, AlertStatus, Ending
from relief_worker.monitors.records import Record
from relief_worker.store import clock, keys, metrics, updates
from relief_worker.store.backend import Backend
from relief_worker.store.database import new_id
from relief_worker.store.updates import NOTHING, Stale, Update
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
    owner, json, seen = backend.database.fields(
        keys.ALERT + id, "tenant", "alert", "acknowledged_at"
    )
    if owner != tenant:
        return None
    alert = Alert.model_validate_json(json)
    seen_at = clock.from_stored(seen) if seen else None
    return alert.model_copy(
        update={"since": alert.since or alert.opened_at, "acknowledged_at": seen_at}
    )


def acknowledge(backend: Backend, tenant: str, id: str) -> Alert:
    """The time is a field of its own, so a check that closes the alert meanwhile loses nothing."""
    key, now = keys.ALERT + id, clock.to_stored(backend.database.now())
    with suppress(Stale):
        unseen = updates.expect(key, tenant=tenant, acknowledged_at="")
        backend.database.apply(unseen + updates.put(key, acknowledged_at=now))
    return get(backend, tenant, id)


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


def opening(backend: Backend, record: Record, alert: Alert) -> Update:
    """Also lets the oldest closed alerts go."""
    event = AlertEvent(type="alert.opened", timestamp=alert.opened_at, data=alert)
    update = _announced(record, event) + metrics.count("alerts_opened", kind=alert.kind)
    update += updates.include(keys.OPEN_ALERTS, alert.id)
    for name in _listings(record.tenant, record.id, None, "open"):
        update += updates.enlist(name, alert.id)
    closed = listing(record.tenant, record.id, "closed")
    for id in backend.database.listed(closed, but_newest=backend.settings.max_history - 1):
        update += deletion(backend, record, id)
    return update


def closing(backend: Backend, record: Record, id: str, because: Ending) -> Update:
    alert, now = find(backend, record.tenant, id), backend.database.now()
    if alert is None:  # the monitor is being deleted, so the update will not run
        return NOTHING
    ending = {"status": "closed", "closed_at": now, "closed_because": because}
    event = AlertEvent(type="alert.closed", timestamp=now, data=alert.model_copy(update=ending))
    update = _announced(record, event) + updates.exclude(keys.OPEN_ALERTS, id)
    for scope in (None, record.id):
        update += updates.delist(listing(record.tenant, scope, "open"), id)
        update += updates.enlist(listing(record.tenant, scope, "closed"), id)
    return update


def deletion(backend: Backend, record: Record, id: str) -> Update:
    update = updates.erase(keys.ALERT + id) + updates.exclude(keys.OPEN_ALERTS, id)
    for name in _listings(record.tenant, record.id, None, "open", "closed"):
        update += updates.delist(name, id)
    for delivery in backend.database.fields(keys.ALERT + id, "alert.opened", "alert.closed"):
        if delivery:
            update += deliveries.deletion(record.tenant, record.id, delivery)
    return update


def _announced(record: Record, event: AlertEvent) -> Update:
    """Writes the alert together with its webhook."""
    key = keys.ALERT + event.data.id
    update = updates.put(key, tenant=record.tenant, alert=event.data.model_dump_json())
    if url := record.state.options.webhook_url:
        id = new_id("delivery")
        update += updates.put(key, **{event.type: id})
        update += deliveries.creation(record.tenant, record.id, id, url, event)
    return update

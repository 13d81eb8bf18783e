"""Deliveries, as they are stored and read. Each is deleted with its job or alert."""

import json
from datetime import UTC, datetime
from typing import Any

from pydantic import TypeAdapter

from relief_worker.errors import Conflict, NotFound
from relief_worker.execution.outbound import endpoint
from relief_worker.store import clock, keys, updates
from relief_worker.store.backend import Backend
from relief_worker.store.updates import Stale, Update
from relief_worker.webhooks.models import Delivery, DeliveryAttempt, Event

ATTEMPTS = TypeAdapter(list[DeliveryAttempt])


def listing(tenant: str, subject: str | None = None) -> str:
    return f"deliveries:{tenant}:{subject or ''}"


def creation(tenant: str, subject: str, id: str, url: str, event: Event | None = None) -> Update:
    """`subject` is a monitor's id, or a job's, whose event is read from the job once it ends."""
    body = {"body": event.model_dump_json()} if event else {}
    record = updates.put(
        keys.DELIVERY + id, tenant=tenant, subject=subject, url=url, attempts="[]", **body
    )
    listed = updates.enlist(listing(tenant), id) + updates.enlist(listing(tenant, subject), id)
    return record + listed + _due_now(id)


def deletion(tenant: str, subject: str, id: str) -> Update:
    delisted = updates.delist(listing(tenant), id) + updates.delist(listing(tenant, subject), id)
    return updates.erase(keys.DELIVERY + id) + updates.unschedule(keys.OUTBOX, id) + delisted


def _due_now(id: str) -> Update:
    pending = updates.put(keys.DELIVERY + id, status="pending", failures=0)
    return pending + updates.schedule(keys.OUTBOX, id)


def find(backend: Backend, tenant: str, id: str) -> Delivery | None:
    fields: dict[str, Any] = backend.database.record(keys.DELIVERY + id)
    if fields.get("tenant") != tenant:
        return None
    subject, body = fields["subject"], fields.get("body")
    now = datetime.now(UTC)
    due = clock.from_stored(fields["due"]) if "due" in fields else now
    job_status = None if body else backend.database.field(keys.WORK + subject, "status")
    return Delivery(
        id=id,
        type=json.loads(body)["type"] if body else f"job.{job_status}",
        job_id=None if body else subject,
        monitor_id=subject if body else None,
        url=endpoint(fields["url"]),
        status=fields["status"],
        attempts=ATTEMPTS.validate_json(fields["attempts"]),
        next_attempt_at=max(due, now) if fields["status"] == "pending" else None,
    )


def get(backend: Backend, tenant: str, id: str) -> Delivery:
    if delivery := find(backend, tenant, id):
        return delivery
    raise NotFound.of("delivery", id)


def page(
    backend: Backend, tenant: str, limit: int, after: str | None, subject: str | None = None
) -> tuple[list[Delivery], str | None]:
    ids, last = backend.database.page(listing(tenant, subject), limit, after)
    return [delivery for id in ids if (delivery := find(backend, tenant, id))], last


def retry(backend: Backend, tenant: str, id: str) -> Delivery:
    """Starts a delivery's attempts over."""
    status = get(backend, tenant, id).status
    unchanged = updates.expect(keys.DELIVERY + id, status=status)
    try:
        backend.database.apply(unchanged + updates.unset(keys.DELIVERY + id, "due") + _due_now(id))
    except Stale:
        raise Conflict("The delivery has just changed. Look at it again before a retry.") from None
    return get(backend, tenant, id)

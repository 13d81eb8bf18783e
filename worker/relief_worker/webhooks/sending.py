"""One attempt at a delivery, and when to make the next."""

import random
from asyncio import to_thread
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from http import HTTPStatus

from relief_core.errors import InputError
from relief_worker.execution import outbound
from relief_worker.execution.dispatcher import CallLimits, Outbox
from relief_worker.logs import log
from relief_worker.store import clock, keys, metrics, updates
from relief_worker.store.backend import Backend
from relief_worker.store.updates import NOTHING, Update
from relief_worker.store.work import Work
from relief_worker.webhooks import signing
from relief_worker.webhooks.deliveries import ATTEMPTS
from relief_worker.webhooks.models import DeliveryAttempt, Event

LONGEST_PAUSE_SECONDS = 6 * 3600
ATTEMPTS_KEPT = 100


def pause_after(failures: int) -> timedelta:
    """With a little chance in it, so that a receiver that comes back is not hit all at once."""
    seconds = min(2 ** (failures - 1), LONGEST_PAUSE_SECONDS)
    return timedelta(seconds=seconds * random.uniform(1, 1.1))


def outbox(event_of: Callable[[Work], Event]) -> Outbox:
    """`event_of` gives the body for a job that has ended."""
    return Outbox(keys.OUTBOX, partial(_deliver, event_of))


async def _deliver(
    event_of: Callable[[Work], Event], backend: Backend, limits: CallLimits, id: str
) -> Update:
    database, key = backend.database, keys.DELIVERY + id
    url = await to_thread(database.field, key, "url")
    if not url:  # deleted meanwhile
        return NOTHING
    async with limits.to(url):
        fields = await to_thread(database.record, key)
        body = await to_thread(_body, event_of, backend, fields) if fields else None
        if not body:
            return NOTHING
        headers = await to_thread(signing.headers, backend, fields["tenant"], id, body)
        attempt = await _post(backend, url, headers, body)
    return await to_thread(_recorded, backend, id, fields, attempt)


def _body(
    event_of: Callable[[Work], Event], backend: Backend, fields: dict[str, str]
) -> str | None:
    if "body" in fields:
        return fields["body"]
    work = backend.work.find(fields["subject"])
    return event_of(work).model_dump_json() if work else None


async def _post(backend: Backend, url: str, headers: dict[str, str], body: str) -> DeliveryAttempt:
    began, seconds = datetime.now(UTC), backend.settings.webhook_seconds
    try:
        outbound.check_allowed(backend.settings, url, "webhook_url")
        async with outbound.call("POST", url, seconds, headers, body.encode()) as response:
            error = None if response.is_success else outbound.refusal(response)
            return DeliveryAttempt(at=began, status_code=response.status_code, error=error)
    except (InputError, outbound.Unreachable) as reason:
        return DeliveryAttempt(at=began, status_code=None, error=str(reason))


def _recorded(
    backend: Backend, id: str, fields: dict[str, str], attempt: DeliveryAttempt
) -> Update:
    key, failures = keys.DELIVERY + id, int(fields["failures"]) + 1
    update = updates.unschedule(keys.OUTBOX, id)
    if attempt.error is None:
        status = "delivered"
    elif failures >= backend.settings.webhook_attempts or attempt.status_code == HTTPStatus.GONE:
        status = "failed"
    else:
        status, due = "pending", backend.database.now() + pause_after(failures)
        update += updates.schedule(keys.OUTBOX, id, due)
        update += updates.put(key, due=clock.to_stored(due), failures=failures)
    log.info("webhook attempted", delivery_id=id, status=status, error=attempt.error)
    attempts = [*ATTEMPTS.validate_json(fields["attempts"]), attempt][-ATTEMPTS_KEPT:]
    update += updates.put(key, status=status, attempts=ATTEMPTS.dump_json(attempts).decode())
    unchanged = updates.expect(key, attempts=fields["attempts"])
    return unchanged + update + metrics.count("webhook_attempts", status=status)

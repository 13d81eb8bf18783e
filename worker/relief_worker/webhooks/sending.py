"""One attempt at a delivery, and when to make the next."""

import random
from asyncio import to_thread
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from http import HTTPStatus

from relief_core.errors import InputError
from relief_worker.execution import outbound
from relief_worker.execution.dispatcher import Errands, Lanes
from relief_worker.logs import log
from relief_worker.store import clock, keys, metrics
from relief_worker.store.backend import Backend
from relief_worker.store.database import NOTHING, Step, write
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


def outbox(event_of: Callable[[Work], Event]) -> Errands:
    """`event_of` gives the body for a job that has ended."""
    return Errands(keys.OUTBOX, partial(_deliver, event_of))


async def _deliver(
    event_of: Callable[[Work], Event], backend: Backend, lanes: Lanes, id: str
) -> Step:
    redis, key = backend.database.redis, keys.DELIVERY + id
    url = await to_thread(redis.hget, key, "url")
    if url is None:  # deleted meanwhile
        return NOTHING
    async with lanes.to(url):
        fields = await to_thread(redis.hgetall, key)
        body = fields and await to_thread(_body, event_of, backend, fields)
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


def _recorded(backend: Backend, id: str, fields: dict[str, str], attempt: DeliveryAttempt) -> Step:
    key, failures = keys.DELIVERY + id, int(fields["failures"]) + 1
    step = write("ZREM", keys.OUTBOX, id)
    if attempt.error is None:
        status = "delivered"
    elif failures >= backend.settings.webhook_attempts or attempt.status_code == HTTPStatus.GONE:
        status = "failed"
    else:
        status, due = "pending", clock.to_stored(clock.now(backend) + pause_after(failures))
        step += write("ZADD", keys.OUTBOX, due, id)
        step += write("HSET", key, "due", due, "failures", str(failures))
    log.info("webhook attempted", delivery_id=id, status=status, error=attempt.error)
    attempts = [*ATTEMPTS.validate_json(fields["attempts"]), attempt][-ATTEMPTS_KEPT:]
    step += write("HSET", key, "status", status, "attempts", ATTEMPTS.dump_json(attempts).decode())
    unchanged = Step(requires=((key, "attempts", fields["attempts"]),))
    return unchanged + step + metrics.count("webhook_attempts", status=status)

"""Work of any kind, which ends exactly once whatever happens to the processes that run it.

Work is written first and its message sent second. A worker claims it with a lease and a token,
renews the lease while it computes, and can commit only while the token holds. The sweep sends
again whatever lost its lease or its message. Each change of state is one script in lua/.
"""

import json
import os
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from typing import Any, Literal, TypeAlias

from pydantic import BaseModel, ConfigDict

from relief_core.errors import InputError
from relief_worker.errors import NotFound, OverQuota, TooBusy
from relief_worker.logs import log
from relief_worker.settings import Settings
from relief_worker.store import clock, keys, updates
from relief_worker.store.broker import QUEUES, Broker, Queue
from relief_worker.store.database import Database
from relief_worker.store.files import Files
from relief_worker.store.updates import NOTHING, Stale, Update

Status: TypeAlias = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class Work(BaseModel):
    """A work hash. `payload` and `result` are read with `Files.document`."""

    model_config = ConfigDict(frozen=True)

    id: str
    kind: str
    tenant: str
    status: Status
    summary: str
    payload: str
    seconds: float
    request_id: str
    created_at: datetime
    queue: Queue = "short"
    started_at: datetime | None = None
    finished_at: datetime | None = None
    expires_at: datetime | None = None
    progress: float = 0
    eta_seconds: float | None = None
    error: str | None = None
    result: str | None = None

    @property
    def ended(self) -> bool:
        return self.finished_at is not None


@dataclass(frozen=True)
class Idempotency:
    """The client's key for a request, and a digest of what the request asked for."""

    key: str
    fingerprint: str

    def redis_key(self, tenant: str) -> str:
        return f"{keys.IDEMPOTENCY}{tenant}:{sha256(self.key.encode()).hexdigest()}"

    def check_repeats(self, fingerprint: str, outcome: str) -> None:
        """Refuses a request unlike the key's first, which had this fingerprint and outcome."""
        if fingerprint != self.fingerprint:
            raise InputError(
                f"This Idempotency-Key {outcome}, with a different request. "
                "Repeat that request unchanged, or use a new key."
            )


@dataclass(frozen=True)
class Order:
    """Work to be submitted."""

    id: str
    kind: str  # chooses the function in `roles.worker.KINDS` that does it
    tenant: str
    listing: str  # the list that it appears in
    payload: bytes  # JSON of any size, for that function
    seconds: float  # the estimate on one core, which chooses the queue
    summary: str = "{}"  # small JSON, for lists
    request_id: str = ""
    ttl_seconds: float | None = None  # how long it is kept once it has ended, if not as usual
    idempotency: Idempotency | None = None
    on_submit: Update = NOTHING
    on_end: Update = NOTHING  # written however it ends: success, failure, cancel or deletion
    on_delete: Update = NOTHING  # written when it is deleted or expires

    def seconds_kept(self, settings: Settings) -> float:
        return self.ttl_seconds or settings.result_ttl_seconds


def parking(id: str, parked: bool = True) -> Update:
    """Parked short work stays queued, but out of line."""
    return Update((("ZADD", keys.QUEUED + "short", "XX", "-1" if parked else "0", id),))


def _parse(fields: dict[str, Any] | list[str]) -> Work:
    if isinstance(fields, list):  # a script's HGETALL
        fields = dict(zip(fields[::2], fields[1::2], strict=True))
    times = {name: clock.from_stored(at) for name, at in fields.items() if name.endswith("_at")}
    return Work.model_validate(fields | times)


class WorkStore:
    def __init__(
        self, settings: Settings, database: Database, files: Files, broker: Broker
    ) -> None:
        self._settings = settings
        self._database = database
        self._files = files
        self._broker = broker
        self._lease = round(settings.lease_seconds * 1000)

    def submit(self, order: Order) -> Work:
        """Queues the order, or returns the work that its idempotency key already started."""
        self._files.check_room()  # Redis may be logging to the same disk
        payload, keep_payload = self._files.put_document(f"{order.id}/payload.json", order.payload)
        queue: Queue = "short" if order.seconds < self._settings.short_seconds else "long"
        update = order.on_submit + keep_payload + updates.enlist(order.listing, order.id)
        try:
            reply = self._write(order, queue, payload, update)
        except (Stale, OverQuota):
            self._files.abandon(update)
            raise
        if isinstance(reply, list):
            self._broker.send("perform", queue, queue)
            return _parse(reply)
        self._files.abandon(update)
        if reply == "repeat" and (first := self.repeated(order.tenant, order.idempotency)):
            return first
        raise TooBusy(
            f"You have {self._settings.max_queued:,} unfinished jobs and checks, which is the "
            "limit (RELIEF_MAX_QUEUED). Try again when some have finished, or cancel some."
        )

    def _write(self, order: Order, queue: Queue, payload: str, update: Update) -> Any:
        on_delete = order.on_delete + updates.delist(order.listing, order.id)
        guard = {}
        if order.idempotency:
            key = guard["idempotency"] = order.idempotency.redis_key(order.tenant)
            update += updates.put(key, id=order.id, fingerprint=order.idempotency.fingerprint)
            on_delete += updates.erase(key)
        fields = {
            "id": order.id,
            "kind": order.kind,
            "tenant": order.tenant,
            "queue": queue,
            "summary": order.summary,
            "payload": payload,
            "seconds": order.seconds,
            "request_id": order.request_id,
            "ttl": round(order.seconds_kept(self._settings) * 1000),
            "on_end": json.dumps(order.on_end.writes),
            "on_delete": json.dumps(on_delete.writes),
        }
        limit = self._settings.max_queued
        return self._database.run(
            "submit", update, id=order.id, fields=fields, max_queued=limit, **guard
        )

    def repeated(self, tenant: str, idempotency: Idempotency | None) -> Work | None:
        """The work that an earlier request with the same key started."""
        first = idempotency and self._database.record(idempotency.redis_key(tenant))
        if not (idempotency and first):
            return None
        idempotency.check_repeats(first["fingerprint"], f"started '{first['id']}'")
        return self.find(first["id"])

    def find(self, id: str) -> Work | None:
        fields = self._database.record(keys.WORK + id)
        return _parse(fields) if fields else None

    def get(self, tenant: str, kind: str, id: str) -> Work:
        work = self.find(id)
        if work is None or (work.tenant, work.kind) != (tenant, kind):
            raise NotFound.of(kind, id)
        return work

    def page(self, listing: str, limit: int, after: str | None) -> tuple[list[Work], str | None]:
        ids, last = self._database.page(listing, limit, after)
        found = self._database.records(keys.WORK + id for id in ids)
        return [_parse(fields) for fields in found if fields], last

    def cancel(self, id: str) -> None:
        """Does nothing to work that has ended."""
        self._database.run("cancel", id=id)

    def delete(self, id: str) -> None:
        self._database.run("delete", id=id)
        self._files.discard(id)

    def next_turn(self, queue: Queue) -> str | None:
        """The work to claim. Tenants take turns, so a message stands for any work of its queue."""
        return self._database.run("next_turn", queue=queue) or None

    def claim(self, id: str, token: str, node: str = "") -> Work | None:
        """For this process, which is one of the worker `node`."""
        holder = f"{node}/{os.getpid()}"
        fields = self._database.run("claim", id=id, token=token, holder=holder, lease=self._lease)
        return _parse(fields) if fields else None

    def renew(self, id: str, token: str, progress: float, eta_seconds: float) -> bool:
        """False once the work is cancelled, deleted or given to another attempt."""
        state = {"progress": progress, "eta_seconds": eta_seconds, "lease": self._lease}
        return bool(self._database.run("renew", NOTHING, id=id, token=token, **state))

    def release(self, id: str, token: str, queue: Queue | None = None) -> None:
        self._database.run("release", id=id, token=token, queue=queue or False)

    def commit(self, id: str, token: str, status: Status, update: Update) -> bool:
        """Ends the work and runs `update`, unless the lease is lost. Safe to repeat."""
        return bool(self._database.run("commit", update, id=id, token=token, status=status))

    def admit_large(self, id: str, most: int) -> bool:
        """Whether a large check may run, as one of at most so many."""
        return bool(self._database.run("admit_large", id=id, most=most))

    def reclaim_lapsed(self) -> None:
        self._reclaim("reclaim_lapsed")

    def reclaim_orphans(self, node: str, queue: Queue, pids: list[int]) -> None:
        """Runs again at once what a worker's dead processes held. Those with `pids` are alive."""
        living = [f"{node}/{pid}" for pid in pids]
        if self._reclaim("reclaim_orphans", node=node, queue=queue, living=living):
            self.send_missing_messages()

    def _reclaim(self, script: str, **arguments: Any) -> list[str]:
        attempts = self._settings.max_attempts
        error = (
            f"The worker died or stalled on each of {attempts} attempts, most likely for lack of "
            "memory. Score fewer rows or features, or give the workers more memory."
        )
        ids: list[str] = self._database.run(script, max_attempts=attempts, error=error, **arguments)
        for id in ids:
            log.warning("lease lost", work_id=id)
        return ids

    def send_missing_messages(self) -> None:
        for queue in QUEUES:
            for _ in range(min(self._database.run("line_up", queue=queue), 500)):
                self._broker.send("perform", queue, queue)

    def delete_expired(self) -> None:
        for id in self._database.due(keys.EXPIRY):
            self.delete(id)

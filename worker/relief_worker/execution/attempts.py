"""One worker's attempt at one piece of work: claim, compute, commit."""

import errno
import secrets
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeAlias

from structlog.contextvars import bound_contextvars

from relief_core.errors import InputError
from relief_core.runtime.run import Run
from relief_worker.errors import Damaged, DatabaseDown, DiskFull, StorageDown, Unavailable
from relief_worker.execution.heartbeat import Heartbeat, Stopped, pool
from relief_worker.logs import log
from relief_worker.store import keys, updates
from relief_worker.store.backend import Backend
from relief_worker.store.broker import Queue
from relief_worker.store.updates import NOTHING, Stale, Update
from relief_worker.store.work import Status, Work


@dataclass(frozen=True)
class Completion:
    """`result` is any JSON, committed with `update`. If that is stale, the work runs again."""

    result: bytes
    update: Update = NOTHING


class Postponed(Exception):
    """Raised by work that cannot be done yet. It is tried again in about a second."""


class Attempt:
    def __init__(self, backend: Backend, work: Work, token: str) -> None:
        self.backend = backend
        self.work = work
        self.token = token
        self.heartbeat = Heartbeat(self._renew)
        self.run = Run(backend.settings.threads, self._report)
        self.on_beat: list[Callable[[], object]] = []
        self._progress = 0.0
        self._recent = deque([(time.monotonic(), 0.0)], maxlen=120)

    def payload(self) -> bytes:
        return self.heartbeat.patiently(lambda: self.backend.files.document(self.work.payload))

    def release(self, queue: Queue | None = None) -> None:
        self.backend.work.release(self.work.id, self.token, queue)

    def succeed(self, outcome: Completion) -> None:
        name = f"{self.work.id}/result-{self.token}.json"
        result, keep = self.heartbeat.patiently(
            lambda: self.backend.files.put_document(name, outcome.result)
        )
        record = updates.put(keys.WORK + self.work.id, result=result, progress=1)
        self._commit("succeeded", record + keep + outcome.update)

    def fail(self, reason: str) -> None:
        self._commit("failed", updates.put(keys.WORK + self.work.id, error=reason))

    def _commit(self, status: Status, update: Update) -> None:
        with suppress(Stale):
            if self.heartbeat.patiently(
                lambda: self.backend.work.commit(self.work.id, self.token, status, update)
            ):
                log.info("work ended", status=status)
                return
        self.backend.files.abandon(update)
        raise Stopped

    def _report(self, fraction: float) -> None:
        self.heartbeat.check()
        self._progress = max(self._progress, min(float(fraction), 1.0))

    def _renew(self) -> bool:
        if pool.draining.value:
            self.release()
            return False
        for also in self.on_beat:
            also()
        progress = round(self._progress, 4)
        return self.backend.work.renew(self.work.id, self.token, progress, round(self._eta(), 1))

    def _eta(self) -> float:
        """From the pace of the last minute, which follows workers as they join and leave."""
        now, progress = time.monotonic(), self._progress
        self._recent.append((now, progress))
        then, earlier = self._recent[0]
        if progress > earlier:
            return (1 - progress) * (now - then) / (progress - earlier)
        return (1 - progress) * self.work.seconds / self.run.threads


Handler: TypeAlias = Callable[[Attempt], Completion]


def perform(backend: Backend, handlers: Mapping[str, Handler], id: str) -> None:
    token = secrets.token_hex(8)
    try:
        if work := backend.work.claim(id, token, pool.node):
            attempt = Attempt(backend, work, token)
            with bound_contextvars(work_id=id, request_id=work.request_id), attempt.heartbeat:
                _see_through(attempt, handlers[work.kind])
    except (Unavailable, Stopped) as error:
        log.warning("left to the sweep", work_id=id, cause=type(error).__name__)


def _see_through(attempt: Attempt, handler: Handler) -> None:
    log.info("work started")
    try:
        attempt.succeed(handler(attempt))
    except (Stopped, Postponed, StorageDown, DatabaseDown) as reason:
        log.info("work let go", cause=type(reason).__name__)
        attempt.release()
    except Exception as error:
        attempt.fail(_explain(error))


def _explain(error: Exception) -> str:
    if isinstance(error, InputError | DiskFull | Damaged):
        return str(error)
    if isinstance(error, MemoryError):
        return "The worker ran out of memory. Score fewer rows or features, or give it more."
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return "The worker's disk is full. Make room, and submit the work again."
    log.exception("work failed")
    if isinstance(error, FileNotFoundError):
        return "A stored file is missing. Give the API and all workers one RELIEF_STORAGE_URL."
    return f"An internal error ({type(error).__name__}) ended the work. The worker's log has more."

"""Runs errands, which are calls to other servers, on an event loop in the beat role.

They take no worker's slot, so they neither wait behind jobs nor hold any up. An errand is a member
of a sorted set, scored by when it is due. Taking it moves that time on by a lease, so whatever a
dead courier held comes due again.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from threading import Event
from typing import Any
from weakref import WeakValueDictionary

from redis import RedisError

from relief_worker.errors import StorageDown
from relief_worker.execution.outbound import endpoint
from relief_worker.logs import log
from relief_worker.store.backend import Backend
from relief_worker.store.database import Stale, Step

LOOK_SECONDS = 0.2
CALLS_PER_ENDPOINT = 8
MOST_CALLS = 256


class Lanes:
    """Bounds the calls under way, so that a slow endpoint delays only its own."""

    def __init__(self) -> None:
        self._all = asyncio.Semaphore(MOST_CALLS)
        self._lanes: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    @asynccontextmanager
    async def to(self, url: str) -> AsyncIterator[None]:
        lane = self._lanes.setdefault(endpoint(url), asyncio.Semaphore(CALLS_PER_ENDPOINT))
        async with lane, self._all:
            yield


@dataclass(frozen=True)
class Errands:
    """`run` returns the step that records the outcome, and ends or reschedules the errand."""

    key: str
    run: Callable[[Backend, Lanes, str], Coroutine[Any, Any, Step]]
    then: Callable[[Backend, str], None] | None = None


def run_errands(backend: Backend, errands: Errands, stop: Event) -> None:
    asyncio.run(_Courier(backend, errands).serve(stop))


class _Courier:
    def __init__(self, backend: Backend, errands: Errands) -> None:
        self._backend = backend
        self._errands = errands
        self._held: dict[str, asyncio.Task[Step]] = {}
        self._renewed = 0.0

    async def serve(self, stop: Event) -> None:
        # Name lookups use these threads too, and a few slow ones must not take them all.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(64))
        lanes = Lanes()
        # Recording and renewing take turns, so no renewal overwrites the time of a retry.
        while not stop.is_set():
            try:
                await asyncio.to_thread(self._record_finished)
                for id in await asyncio.to_thread(self._take_due):
                    if id not in self._held:
                        errand = self._errands.run(self._backend, lanes, id)
                        self._held[id] = asyncio.create_task(errand)
            except (RedisError, StorageDown) as error:
                log.warning("errands put off", cause=type(error).__name__)
                await asyncio.sleep(1)
            await asyncio.sleep(LOOK_SECONDS)
        with suppress(RedisError, StorageDown):
            self._record_finished()
            if self._held:
                due_now = dict.fromkeys(self._held, 0)
                self._backend.database.redis.zadd(self._errands.key, due_now, xx=True)

    def _take_due(self) -> list[str]:
        lease = self._backend.settings.lease_seconds
        renewing = time.monotonic() - self._renewed > lease / 4
        held = list(self._held) if renewing else []
        due = self._backend.database.run(
            "errands", key=self._errands.key, held=held, lease=round(lease * 1000)
        )
        if renewing:
            self._renewed = time.monotonic()
        return list(due)

    def _record_finished(self) -> None:
        for id in [id for id, task in self._held.items() if task.done()]:
            if error := self._held[id].exception():
                log.error("errand left to its lease", errand=id, cause=type(error).__name__)
            else:
                self._record(id, self._held[id].result())
            del self._held[id]

    def _record(self, id: str, step: Step) -> None:
        try:
            self._backend.database.apply(step)
        except Stale:
            self._backend.files.abandon(step)
            return
        if self._errands.then:
            self._errands.then(self._backend, id)

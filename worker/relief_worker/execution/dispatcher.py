"""Makes calls to other servers, on an event loop in the beat role.

They take no worker's slot, so they neither wait behind jobs nor hold any up. A call waits in a
schedule. Taking it moves its time on by a lease, so whatever a dead dispatcher held is due again.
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

from relief_worker.errors import Unavailable
from relief_worker.execution.outbound import endpoint
from relief_worker.logs import log
from relief_worker.store.backend import Backend
from relief_worker.store.updates import Stale, Update

LOOK_SECONDS = 0.2
CALLS_PER_ENDPOINT = 8
MOST_CALLS = 256


class CallLimits:
    """Bounds the calls under way, so that a slow endpoint delays only its own."""

    def __init__(self) -> None:
        self._all = asyncio.Semaphore(MOST_CALLS)
        self._endpoints: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    @asynccontextmanager
    async def to(self, url: str) -> AsyncIterator[None]:
        limit = self._endpoints.setdefault(endpoint(url), asyncio.Semaphore(CALLS_PER_ENDPOINT))
        async with limit, self._all:
            yield


@dataclass(frozen=True)
class Outbox:
    """`run` returns the update that records the outcome, and ends or reschedules the call."""

    key: str
    run: Callable[[Backend, CallLimits, str], Coroutine[Any, Any, Update]]
    then: Callable[[Backend, str], None] | None = None


def dispatch(backend: Backend, outbox: Outbox, stop: Event) -> None:
    asyncio.run(_Dispatcher(backend, outbox).serve(stop))


class _Dispatcher:
    def __init__(self, backend: Backend, outbox: Outbox) -> None:
        self._backend = backend
        self._outbox = outbox
        self._held: dict[str, asyncio.Task[Update]] = {}
        self._renewed = 0.0

    async def serve(self, stop: Event) -> None:
        # Name lookups use these threads too, and a few slow ones must not take them all.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(64))
        limits = CallLimits()
        # Recording and renewing take turns, so no renewal overwrites the time of a retry.
        while not stop.is_set():
            try:
                await asyncio.to_thread(self._record_finished)
                for id in await asyncio.to_thread(self._take_due):
                    if id not in self._held:
                        call = self._outbox.run(self._backend, limits, id)
                        self._held[id] = asyncio.create_task(call)
            except Unavailable as error:
                log.warning("calls put off", cause=type(error).__name__)
                await asyncio.sleep(1)
            await asyncio.sleep(LOOK_SECONDS)
        with suppress(Unavailable):
            self._record_finished()
            self._backend.database.release(self._outbox.key, list(self._held))

    def _take_due(self) -> list[str]:
        lease = self._backend.settings.lease_seconds
        renewing = time.monotonic() - self._renewed > lease / 4
        held = list(self._held) if renewing else []
        due = self._backend.database.lease_due(self._outbox.key, held, lease)
        if renewing:
            self._renewed = time.monotonic()
        return due

    def _record_finished(self) -> None:
        for id in [id for id, task in self._held.items() if task.done()]:
            if error := self._held[id].exception():
                log.error("call left to its lease", call=id, cause=type(error).__name__)
            else:
                self._record(id, self._held[id].result())
            del self._held[id]

    def _record(self, id: str, update: Update) -> None:
        with suppress(Stale):
            self._backend.files.apply(update)
            if self._outbox.then:
                self._outbox.then(self._backend, id)

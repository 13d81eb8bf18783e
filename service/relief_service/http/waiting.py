"""`?wait=`: holds requests until their work ends, on one subscription for the whole process."""

import asyncio
from collections import defaultdict
from contextlib import suppress

from anyio import to_thread
from fastapi import Request

from relief_worker.errors import Unavailable
from relief_worker.store.backend import Backend
from relief_worker.store.work import Work

# An announcement is missed while the subscription reconnects, so waiters also look for themselves.
LOOK_SECONDS = 1.0


class Waiter:
    def __init__(self, backend: Backend) -> None:
        self.closing = False
        self._backend = backend
        self._events: dict[str, set[asyncio.Event]] = defaultdict(set)

    async def listen(self) -> None:
        """Runs until it is cancelled."""
        while True:
            async for id in self._backend.database.endings():
                for event in self._events.get(id, ()):
                    event.set()
            await asyncio.sleep(LOOK_SECONDS)

    async def wait(self, request: Request, work: Work, seconds: float) -> Work:
        """The work as it is when it ends, the time is up or the server stops."""
        if work.ended or not seconds:
            return work
        now = asyncio.get_running_loop().time
        deadline, ended = now() + seconds, asyncio.Event()
        self._events[work.id].add(ended)
        try:
            while True:
                ended.clear()
                # The work has been accepted. A 503 now would make the client submit it again.
                with suppress(Unavailable):
                    work = await to_thread.run_sync(
                        self._backend.work.get, work.tenant, work.kind, work.id
                    )
                if work.ended or now() >= deadline or self.closing:
                    return work
                try:
                    await asyncio.wait_for(ended.wait(), min(LOOK_SECONDS, deadline - now()))
                except TimeoutError:
                    if await request.is_disconnected():
                        return work
        finally:
            self._events[work.id].discard(ended)
            if not self._events[work.id]:
                del self._events[work.id]

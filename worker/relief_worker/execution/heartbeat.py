"""Keeps a lease alive beside a computation, and stops the computation when the lease is gone."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from threading import Event, Thread
from types import SimpleNamespace
from typing import Self, TypeVar

from billiard.sharedctypes import RawValue

from relief_worker.errors import DatabaseDown, Unavailable
from relief_worker.logs import log
from relief_worker.store.presence import new_node

Reply = TypeVar("Reply")

BEAT_SECONDS = 0.5
GRACE_SECONDS = 1.0


def new_flags() -> dict[str, object]:
    """Whether a pool has been asked to stop, and whether any of its processes took a message."""
    return {"draining": RawValue("b", 0), "has_run": RawValue("b", 0)}


# What a pool shares with its processes. One that replaces a dead one inherits its name, by a fork.
pool = SimpleNamespace(node=new_node(), **new_flags())


class Stopped(Exception):
    """The computation is no longer wanted from this process."""


class Heartbeat:
    """Calls `renew` twice a second until that returns False. For pool processes only."""

    def __init__(self, renew: Callable[[], bool]) -> None:
        self._renew = renew
        self._lost = False
        self._finished = Event()

    def __enter__(self) -> Self:
        Thread(target=self._beat, daemon=True).start()
        return self

    def __exit__(self, *raised: object) -> None:
        self._finished.set()

    def check(self) -> None:
        if self._lost:
            raise Stopped

    def patiently(self, call: Callable[[], Reply]) -> Reply:
        """Outlasts a Redis outage, so that what has been computed is not thrown away."""
        while True:
            with suppress(DatabaseDown):
                return call()
            self.check()
            time.sleep(BEAT_SECONDS)

    def _beat(self) -> None:
        while not self._lost:
            if self._finished.wait(BEAT_SECONDS):
                return
            try:
                self._lost = not self._renew()
            except Unavailable:
                self._lost = bool(pool.draining.value)
        if not self._finished.wait(GRACE_SECONDS):
            # Native code cannot be interrupted. The pool starts a new process at once.
            log.info("ending a process that did not stop in time")
            os._exit(1)

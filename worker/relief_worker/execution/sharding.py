"""Shares the long passes of one job between workers.

The job's owner and its helpers all run the same request, so they meet the same passes in the same
order. Each takes the shards that nobody living holds, and stores their sums until the job ends.
Losing any of them, the owner too, therefore costs only the shard that it was computing.
"""

import time
from collections.abc import Callable
from functools import partial, reduce

import numpy as np

from relief_core.data.table import Floats
from relief_worker.errors import Damaged
from relief_worker.execution.heartbeat import Heartbeat, Stopped, pool
from relief_worker.logs import log
from relief_worker.store.backend import Backend
from relief_worker.store.shards import Shards

POLL_SECONDS = 0.05


class Participant:
    """One process's part in a shared job. It is the `Share` that the engine calls."""

    def __init__(self, backend: Backend, id: str, heartbeat: Heartbeat) -> None:
        self.heartbeat = heartbeat
        self._id = id
        self._shards = Shards(backend, id, pool.node, is_owner=isinstance(self, Owner))
        self._joined = False
        self._computing = False

    def __call__(
        self,
        key: str,
        count: int,
        compute: Callable[[int], Floats],
        report: Callable[[float], None],
    ) -> Floats:
        name, patiently = f"{key}/{count}", self.heartbeat.patiently
        patiently(self._join)
        while taken := patiently(partial(self._shards.take, name, count)):
            finished, shard = taken
            report(finished / count)
            if finished == count:
                # In shard order, so that the sum does not depend on who computed what.
                return reduce(np.add, (self._sums(name, one, compute) for one in range(count)))
            if shard < 0:
                time.sleep(POLL_SECONDS)
                continue
            self._computing = True
            if isinstance(self, Owner):
                patiently(self._shards.invite_idle_workers)
            patiently(partial(self._shards.finish, name, shard, compute(shard)))
            self._computing = False
        raise Stopped

    def leave(self) -> None:
        """Frees this participant's shard now, rather than when its lease ends."""
        if self._joined:
            self._joined = False
            self._shards.leave()

    def _join(self) -> str:
        self._joined = True
        return self._shards.join()

    def _sums(self, name: str, shard: int, compute: Callable[[int], Floats]) -> Floats:
        self.heartbeat.check()
        try:
            sums = self.heartbeat.patiently(partial(self._shards.sums, name, shard))
        except Damaged:
            log.warning("computing a damaged shard again", work_id=self._id)
            return compute(shard)
        if sums is None:
            raise Stopped
        return sums


class Owner(Participant):
    """Holds the job's lease, and invites idle workers for as long as there are shards to take."""

    def renew(self) -> None:
        if self._joined:
            self._join()


class Helper(Participant):
    """Helps until the job ends or other work waits for its slot."""

    def __init__(self, backend: Backend, id: str) -> None:
        super().__init__(backend, id, Heartbeat(self.renew))
        self._others_wait = False

    def renew(self) -> bool:
        if pool.draining.value:
            self.leave()
            return False
        reply = self._join()
        self._others_wait = reply == "others wait"
        return reply != "refused"

    def report(self, fraction: float) -> None:
        self.heartbeat.check()
        if self._others_wait and not self._computing:
            log.info("making way for queued work", work_id=self._id)
            raise Stopped

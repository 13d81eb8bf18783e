"""Shares the long passes of one job between workers.

The job's owner and its guests all run the same request, so they meet the same passes in the same
order. Each takes the shards that nobody living holds, and stores their sums until the job ends.
Losing any of them, the owner too, therefore costs only the shard that it was computing.
"""

import secrets
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from relief_core.data.table import Floats
from relief_worker.execution.heartbeat import Heartbeat, Stopped, draining
from relief_worker.logs import log
from relief_worker.store import keys
from relief_worker.store.backend import Backend
from relief_worker.store.presence import NODE, present

POLL_SECONDS = 0.05


class Member:
    """One process's part in a job's crew. It is the `Share` that the engine calls."""

    role: str

    def __init__(self, backend: Backend, id: str, heartbeat: Heartbeat) -> None:
        self.heartbeat = heartbeat
        self._backend = backend
        self._id = id
        self._token = secrets.token_hex(6)
        self._name = f"{NODE}/{self._token}"
        self._run = partial(backend.database.run, id=id, member=self._name)
        self._joined = False
        self._computing = False

    def __call__(
        self,
        key: str,
        count: int,
        compute: Callable[[int], Floats],
        report: Callable[[float], None],
    ) -> Floats:
        name = f"{key}/{count}"
        self.heartbeat.patiently(self._stay)
        while True:
            finished, shard = self.heartbeat.patiently(partial(self._take, name, count))
            report(finished / count)
            if finished == count:
                return self._add_up(name, count)
            if shard < 0:
                time.sleep(POLL_SECONDS)
                continue
            self._computing = True
            self.heartbeat.patiently(self._before_shard)
            self.heartbeat.patiently(partial(self._store, name, shard, compute(shard)))
            self._computing = False

    def leave(self) -> None:
        """Frees this member's shard now, rather than when its lease ends."""
        if self._joined:
            self._joined = False
            self._backend.database.redis.zrem(keys.CREW + self._id, self._name)

    def _before_shard(self) -> None:
        """Nothing, unless this is the owner."""

    def _stay(self) -> str:
        self._joined = True
        lease = round(self._backend.settings.lease_seconds * 1000)
        return str(self._run("crew_stay", lease=lease, guest=self.role == "guest"))

    def _take(self, name: str, count: int) -> list[int]:
        reply: list[int] | None = self._run("shard_take", pass_name=name, count=count)
        if reply is None:
            raise Stopped
        return reply

    def _store(self, name: str, shard: int, sums: Floats) -> None:
        files = self._backend.files
        file = f"{self._id}/shards/{secrets.token_hex(8)}.npy"
        with files.scratch() as folder:
            np.save(folder / "shard.npy", sums, allow_pickle=False)
            keep = files.put(file, folder / "shard.npy")
        if not self._run(
            "shard_finish", keep, pass_name=name, shard=shard, file=file, by=self.role
        ):
            files.abandon(keep)

    def _add_up(self, name: str, count: int) -> Floats:
        """In shard order, so that the sum does not depend on who computed what."""
        redis, bucket = self._backend.database.redis, self._backend.files.bucket
        fields = [f"{name}#{shard}" for shard in range(count)]
        files = self.heartbeat.patiently(lambda: redis.hmget(keys.SHARDS + self._id, fields))
        if None in files:
            raise Stopped
        total: Floats = np.load(bucket.path(files[0]), allow_pickle=False)
        for file in files[1:]:
            self.heartbeat.check()
            total += np.load(bucket.path(file), allow_pickle=False)
        return total


class Owner(Member):
    """Holds the job's lease, and invites idle workers for as long as there are shards to take."""

    role = "owner"

    def renew(self) -> None:
        if self._joined:
            self._stay()

    def _before_shard(self) -> None:
        backend, redis = self._backend, self._backend.database.redis
        nodes = present(backend, "long")
        if len(nodes) > redis.zcard(keys.CREW + self._id) and not redis.llen(
            keys.MESSAGES + "long"
        ):
            # One for every slot, since a spare slot on a member's node takes one and declines.
            for _ in range(len(nodes) * backend.settings.long_slots - 1):
                backend.broker.send("assist", self._id, "long")


class Guest(Member):
    """Helps until the job ends or other work waits for its slot."""

    role = "guest"

    def __init__(self, backend: Backend, id: str) -> None:
        super().__init__(backend, id, Heartbeat(self.renew))
        self._others_wait = False

    def renew(self) -> bool:
        if draining.value:
            self.leave()
            return False
        reply = self._stay()
        self._others_wait = reply == "others wait"
        return reply != "refused"

    def report(self, fraction: float) -> None:
        self.heartbeat.check()
        if self._others_wait and not self._computing:
            log.info("making way for queued work", work_id=self._id)
            raise Stopped

"""Who takes part in a shared job, which shard each holds, and the sums of the finished ones."""

import secrets
from functools import partial

import numpy as np

from relief_core.data.table import Floats
from relief_worker.store import keys, presence, updates
from relief_worker.store.backend import Backend


class Shards:
    """One participant's view of one job."""

    def __init__(self, backend: Backend, id: str, node: str, is_owner: bool) -> None:
        self._backend = backend
        self._id = id
        self._is_owner = is_owner
        self._name = f"{node}/{secrets.token_hex(6)}"
        self._run = partial(backend.database.run, id=id, participant=self._name)

    def join(self) -> str:
        """Also renews. Answers "refused", "others wait" or "welcome"."""
        lease = round(self._backend.settings.lease_seconds * 1000)
        return str(self._run("shard_join", lease=lease, helper=not self._is_owner))

    def leave(self) -> None:
        self._backend.database.apply(updates.unschedule(keys.PARTICIPANTS + self._id, self._name))

    def invite_idle_workers(self) -> None:
        backend, database = self._backend, self._backend.database
        nodes = len(presence.present(backend, "long"))
        is_idle = not database.length(keys.MESSAGES + "long")
        if is_idle and nodes > database.size(keys.PARTICIPANTS + self._id):
            # One for every slot, since a spare slot on a participant's node takes one and declines.
            for _ in range(nodes * backend.settings.long_slots - 1):
                backend.broker.send("assist", self._id, "long")

    def take(self, name: str, count: int) -> tuple[int, int] | None:
        """How many of a pass's shards are finished, and the next (or -1). None once it is over."""
        reply = self._run("shard_take", pass_name=name, count=count)
        return (reply[0], reply[1]) if reply else None

    def finish(self, name: str, shard: int, sums: Floats) -> None:
        files, file = self._backend.files, f"{self._id}/shards/{secrets.token_hex(8)}.npy"
        keep = files.write(file, lambda path: np.save(path, sums, allow_pickle=False))
        by = "owner" if self._is_owner else "helper"
        if not self._run("shard_finish", keep, pass_name=name, shard=shard, file=file, by=by):
            files.abandon(keep)

    def sums(self, name: str, shard: int) -> Floats | None:
        """Of a finished shard. None if the job has ended."""
        file = self._backend.database.field(keys.SHARDS + self._id, f"{name}#{shard}")
        return np.load(self._backend.files.path(file), allow_pickle=False) if file else None

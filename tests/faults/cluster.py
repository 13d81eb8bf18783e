"""Every role as a process of its own, for tests to kill and freeze."""

import sys
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import psutil
from redis import Redis

from relief_service.local.supervisor import relief_command
from relief_worker.settings import Settings
from relief_worker.store import keys
from tests.support.calls import TINY, get_job, metrics, submit, weights
from tests.support.processes import Api, RedisServer, Role, eventually

LEASE_SECONDS = 3
MAX_ATTEMPTS = 3
# Work resumes within 30 s by default, of which the lease is all that these tests shorten.
RESUME_SECONDS = 30 - Settings.model_fields["lease_seconds"].default + LEASE_SECONDS
PASSWORD = "redis-hunter2"
# What remains when nothing is stored.
LASTING = (keys.FORMAT, keys.METRICS, keys.PROBE, keys.PRESENT, keys.CELERY)


def body(target="label"):
    """A small job. `rigged.py` lists the targets that do something else first."""
    return {"data": TINY | {"columns": ["signal", "noise", target]}, "target": target}


def rig(role, folder, spawn=False):
    """Makes a role run as `rigged.py` says, before it is started."""
    role.command = [
        sys.executable,
        "-m",
        "tests.faults.rigged",
        *role.command[len(relief_command()) :],
    ]
    role.env |= {"PYTHONPATH": str(Path(__file__).parents[2]), "RIGGED_FOLDER": str(folder)}
    if spawn:
        role.env["RIGGED_SPAWN"] = "yes"
    return role


class Cluster(ExitStack):
    """All work is long here, so it goes to `worker`. `other` runs only where a test starts it."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.server = self.enter_context(RedisServer(PASSWORD))
        self.redis = self.enter_context(
            Redis.from_url(self.server.url, protocol=2, decode_responses=True)
        )
        settings = {
            "redis_url": self.server.url,
            "lease_seconds": LEASE_SECONDS,
            "max_attempts": MAX_ATTEMPTS,
            "short_seconds": 0,
            "threads": 1,
        }
        self.api = self._rigged(Api(folder, **settings))
        self.beat = self._rigged(Role(folder, "beat", **settings))
        self.short, self.worker, self.other = (
            self._rigged(Role(folder, "worker", "--queue", queue, **settings))
            for queue in ("short", "long", "long")
        )
        self.client = self.enter_context(self.api.client())
        self._counted = Counter()

    def _rigged(self, role):
        self.callback(role.kill)
        return rig(role, self.folder)

    def heal(self, *also):
        """Starts whatever does not run, and waits for it."""
        roles = [self.server, self.api, self.beat, self.short, self.worker, *also]
        for role in roles:
            if not role.is_running():
                role.log.write_text("")
                role.start()
        for worker in roles[3:]:
            worker.wait_for(lambda worker=worker: "worker ready" in worker.output())
        self.api.wait_for(self.api.is_ready)
        self.beat.wait_for(lambda: self.redis.exists(keys.PRESENT + "beat"))

    def start_counting(self):
        self._counted = metrics(self.client)

    def counted(self, name, *labels):
        """How much a counter has grown during this test."""
        series = (f"relief_{name}_total", *labels)
        return metrics(self.client)[series] - self._counted[series]

    def journal(self, job, kind):
        file = self.folder / f"{job['id']}.{kind}"
        lines = file.read_text().splitlines() if file.exists() else []
        return [tuple(map(int, line.split())) for line in lines]

    def attempts(self, job):
        """The process id of each attempt."""
        return [pid for (pid,) in self.journal(job, "attempts")]

    def attempt(self, job, number):
        """The process of an attempt, once that has begun."""
        eventually(lambda: len(self.attempts(job)) >= number, RESUME_SECONDS)
        return psutil.Process(self.attempts(job)[number - 1])

    def hold(self, target="held"):
        """A job that is running, and stays so until `let_go`."""
        job = submit(self.client, **body(target))
        self.attempt(job, 1)
        return job

    def let_go(self, job, *shards):
        for gate in [f"{shard}.go" for shard in shards] or ["go"]:
            (self.folder / f"{job['id']}.{gate}").touch()

    def succeeds(self, *jobs):
        """Lets them go. Each must end with the right result, and no job may end twice."""
        for job in jobs:
            self.let_go(job)
        for job in jobs:
            assert get_job(self.client, job, RESUME_SECONDS)["status"] == "succeeded"
            assert weights(self.client, job)["features"][0]["name"] == "signal"
        assert self.counted("work_ended", "job", "succeeded") == len(jobs)

    def clear(self):
        """Deletes everything through the API."""
        for resource in ("monitors", "jobs", "datasets"):
            for item in self.client.get(f"/v1/{resource}").json()["items"]:
                self.client.delete(f"/v1/{resource}/{item['id']}").raise_for_status()

    def stored(self):
        """The keys and files that belong to some object."""
        found = [key for key in self.redis.scan_iter() if not key.startswith(LASTING)]
        return found + list(self.api.data_dir.glob("files/*"))

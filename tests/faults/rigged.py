"""The `relief` command, rigged so that a test chooses the moment of a fault.

    python -m tests.faults.rigged FOLDER ARGUMENTS

The store, Celery and the scoring are the real ones. What is added depends on a job's target:

    held     waits for the file FOLDER/ID.go, and stops if it is told to
    stuck    waits for that file whatever it is told, as native code would
    fatal    kills its process
    unsent   kills the API, between writing the job and sending its message

Each shard waits for FOLDER/ID.SHARD.go. Whoever begins an attempt or a shard first adds a line to
FOLDER/ID.attempts or FOLDER/ID.shards.
"""

import json
import os
import signal
import sys
import time
from pathlib import Path

from relief_core.runtime import cost
from relief_service.cli import main


def note(file, *numbers):
    with file.open("a") as journal:
        print(*numbers, file=journal)


def wait_for(file, meanwhile):
    while not file.exists():
        meanwhile()
        time.sleep(0.05)


def rig_jobs(folder):
    from relief_worker.roles.worker import KINDS

    score = KINDS["job"]

    def score_rigged(attempt):
        id, target = attempt.work.id, json.loads(attempt.work.summary)["target"]
        note(folder / f"{id}.attempts", os.getpid())
        if target == "fatal":
            os.kill(os.getpid(), signal.SIGKILL)
        if target == "held":
            wait_for(folder / f"{id}.go", attempt.heartbeat.check)
        if target == "stuck":
            wait_for(folder / f"{id}.go", lambda: None)
        return score(attempt)

    KINDS["job"] = score_rigged


def rig_shards(folder):
    from relief_worker.execution.sharding import Participant

    share = Participant.__call__

    def share_rigged(member, key, count, compute, report):
        def compute_rigged(shard):
            note(folder / f"{member._id}.shards", os.getpid(), shard, count)
            wait_for(folder / f"{member._id}.{shard}.go", member.heartbeat.check)
            return compute(shard)

        return share(member, key, count, compute_rigged, report)

    Participant.__call__ = share_rigged


def rig_sending():
    from relief_worker.store.work import WorkStore

    write = WorkStore._write

    def write_rigged(store, order, *arguments):
        reply = write(store, order, *arguments)
        if json.loads(order.summary).get("target") == "unsent":
            os.kill(os.getpid(), signal.SIGKILL)
        return reply

    WorkStore._write = write_rigged


if __name__ == "__main__":
    folder = Path(sys.argv.pop(1))
    cost.SHARD_SECONDS = 0.05  # so that a small table is shared
    if sys.argv[1] == "worker":
        rig_jobs(folder)
        rig_shards(folder)
    if sys.argv[1] == "api":
        rig_sending()
    main()

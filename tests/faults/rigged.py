"""The `relief` command, rigged so that a test chooses the moment of a fault.

    RIGGED_FOLDER=FOLDER python -m tests.faults.rigged ARGUMENTS

The store, Celery and the scoring are the real ones. What is added depends on a job's target:

    held     waits for the file FOLDER/ID.go, and stops if it is told to
    stuck    waits for that file whatever it is told, as native code would
    busy     computes until FOLDER/busy.go is there, and stops if it is told to
    endless  has a /table that is never ready; each export adds a line to FOLDER/exports
    fatal    kills its process
    unsent   kills the API, between writing the job and sending its message

Each shard waits for FOLDER/ID.SHARD.go. Whoever begins an attempt or a shard first adds a line to
FOLDER/ID.attempts or FOLDER/ID.shards. While FOLDER/broken exists, a pool's process fails to start
on a message, and adds a line to it. With RIGGED_SPAWN set, processes are spawned, as on macOS.
"""

import json
import os
import signal
import sys
import time
from pathlib import Path

import billiard

from relief_core.runtime import cost
from relief_service.cli import main
from relief_service.local.loading import loading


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


def rig_scoring(folder):
    from relief_worker.jobs import scoring

    score = scoring.score

    def score_rigged(table, request, run):
        while request.target == "busy" and not (folder / "busy.go").exists():
            run.report(0)
        return score(table, request, run)

    scoring.score = score_rigged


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


def rig_pool(folder):
    from relief_worker.roles import worker

    backend = worker._backend

    def backend_rigged():
        if (folder / "broken").exists():
            note(folder / "broken", os.getpid())
            raise RuntimeError
        return backend()

    worker._backend = backend_rigged


def export_rigged(result, *arguments):
    from relief_worker.jobs.results import export

    if json.loads(result)["target"] == "endless":
        note(FOLDER / "exports", os.getpid())
        time.sleep(600)
    export(result, *arguments)


def rig_exports():
    from relief_worker.jobs import results

    results.export = export_rigged


FOLDER = Path(os.environ["RIGGED_FOLDER"])
cost.SHARD_SECONDS = 0.05  # so that a small table is shared
if sys.argv[1:2] in (["worker"], ["serve"]):  # in a spawned process too
    with loading():
        rig_jobs(FOLDER)
        rig_scoring(FOLDER)
        rig_shards(FOLDER)
        rig_pool(FOLDER)
if __name__ == "__main__":
    if "RIGGED_SPAWN" in os.environ:
        billiard.set_start_method("spawn")
    if sys.argv[1] in ("api", "serve"):
        with loading():
            rig_sending()
            rig_exports()
    main()

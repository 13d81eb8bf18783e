"""The worker role: a Celery pool that takes one queue. Its processes may be forked or spawned."""

import gc
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import Event
from typing import Any

from billiard import active_children, get_start_method
from celery import bootsteps, current_app, shared_task, signals
from filelock import FileLock

from relief_core.warm_up import warm_up
from relief_worker.errors import Unavailable
from relief_worker.execution.attempts import Handler, perform
from relief_worker.execution.heartbeat import new_flags, pool
from relief_worker.execution.periodic import repeat
from relief_worker.jobs import scoring
from relief_worker.logs import configure_logs, log
from relief_worker.monitors.backfills import run_backfill
from relief_worker.monitors.checking import run_check
from relief_worker.store import keys, presence
from relief_worker.store.backend import Backend
from relief_worker.store.broker import Queue

# The function that does each kind of work.
KINDS: dict[str, Handler] = {"job": scoring.score_job, "check": run_check, "backfill": run_backfill}
# A spawned process loads the kernels before it reports, and compiles them if there is no cache.
START_SECONDS = 600
LOOK_SECONDS = 0.1


@cache
def load_kernels(data_dir: Path) -> None:
    """One process compiles while the others wait to load its cache. A fork inherits the kernels."""
    with FileLock(data_dir / "compile.lock", mode=0o600):
        warm_up()


def run_worker(backend: Backend, queue: Queue) -> None:
    """Until SIGTERM or Ctrl-C, which hands running work back."""
    settings, celery = backend.settings, backend.broker.celery
    load_kernels(settings.data_dir)
    vars(pool).update(new_flags())  # A fork would share them with the other pool.
    # The configuration is all that a spawned process gets from this one.
    celery.conf.update(
        imports=[__name__],
        worker_proc_alive_timeout=START_SECONDS,
        relief_settings=settings,
        relief_pool=vars(pool),
    )
    celery.steps["consumer"].add(_ReplaceTheDead)
    _connect_signals(backend, queue)
    worker = celery.Worker(
        hostname=f"{queue}@{pool.node}",
        queues=[keys.MESSAGES + queue],
        pool="prefork",
        concurrency=settings.short_slots if queue == "short" else settings.long_slots,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
        redirect_stdouts=False,
        quiet=True,
    )
    gc.freeze()  # or the collector's visits would copy every page into each forked process
    worker.start()
    with suppress(Unavailable):
        presence.withdraw(backend, queue, pool.node)


class _ReplaceTheDead(bootsteps.StartStopStep):
    """Celery often looks a moment before a dying process has ended, and next after 5 seconds."""

    _looking: Any = None

    def start(self, parent: Any) -> None:
        self._looking = parent.timer.call_repeatedly(LOOK_SECONDS, parent.pool.maintain_pool)

    def stop(self, parent: Any) -> None:
        if self._looking:
            self._looking.cancel()


def _connect_signals(backend: Backend, queue: Queue) -> None:
    stop, ready = Event(), Event()

    def announce_once_proven() -> None:
        """A worker counts only when a message has gone all the way to one of its processes."""
        if not pool.has_run.value and not backend.database.length(keys.MESSAGES + queue):
            backend.broker.send("perform", queue, queue)
            stop.wait(0.1)
        if pool.has_run.value:
            presence.announce(backend, queue, pool.node)
            if not ready.is_set():
                log.info("worker ready", queue=queue)
                ready.set()

    def start_chores(**_: object) -> None:
        repeat(announce_once_proven, 1, stop)
        repeat(backend.files.tidy, 60, stop)

    def reclaim_orphans(**_: object) -> None:
        """The pool makes a process when one has died, so its work need not wait out its lease."""
        living = [process.pid for process in active_children() if process.pid]
        with suppress(Unavailable):
            backend.work.reclaim_orphans(pool.node, queue, living)

    def drain(**_: object) -> None:
        pool.draining.value = 1
        stop.set()

    signals.worker_ready.connect(start_chores, weak=False)
    signals.worker_before_create_process.connect(reclaim_orphans, weak=False)
    signals.worker_shutting_down.connect(drain, weak=False)


@signals.setup_logging.connect
def _keep_our_logging(**_: object) -> None:
    """Celery leaves logging alone if anything listens to this signal."""


@signals.worker_process_init.connect
def _catch_up_if_spawned(**_: object) -> None:
    if get_start_method() != "fork":
        vars(pool).update(current_app.conf.relief_pool)
        configure_logs("worker", current_app.conf.relief_settings.log_level)
        warm_up()


@cache
def _backend() -> Backend:
    return Backend(current_app.conf.relief_settings)


@shared_task(name="perform")
def _perform(queue: Queue) -> None:
    backend = _backend()
    pool.has_run.value = 1
    with suppress(Unavailable):  # the sweep sends another message
        if id := backend.work.next_turn(queue):
            perform(backend, KINDS, id)


@shared_task(name="assist")
def _assist(id: str) -> None:
    pool.has_run.value = 1
    try:
        scoring.assist_job(_backend(), id)
    except Exception:  # Celery would log the message, which may quote a cell
        log.exception("assisting failed", work_id=id)

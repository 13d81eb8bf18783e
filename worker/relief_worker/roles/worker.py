"""The worker role: a Celery pool that takes one queue."""

from contextlib import suppress
from functools import partial
from threading import Event

from celery import signals
from filelock import FileLock

from relief_core.warm_up import warm_up
from relief_worker.errors import Unavailable
from relief_worker.execution.attempts import Handler, perform
from relief_worker.execution.heartbeat import draining
from relief_worker.execution.periodic import repeat
from relief_worker.jobs import scoring
from relief_worker.logs import log
from relief_worker.monitors.backfills import run_backfill
from relief_worker.monitors.checking import run_check
from relief_worker.store import keys
from relief_worker.store.backend import Backend
from relief_worker.store.broker import Queue
from relief_worker.store.presence import NODE, announce, withdraw

# The function that does each kind of work.
KINDS: dict[str, Handler] = {"job": scoring.score_job, "check": run_check, "backfill": run_backfill}


def run_worker(backend: Backend, queue: Queue) -> None:
    """Until SIGTERM or Ctrl-C, which hands running work back."""
    settings, celery = backend.settings, backend.broker.celery
    # One process compiles while the others wait to load its cache. The pool inherits the kernels.
    with FileLock(settings.data_dir / "compile.lock"):
        warm_up()

    @celery.task(name="perform")
    def perform_work(id: str) -> None:
        perform(backend, KINDS, id)

    @celery.task(name="assist")
    def assist_job(id: str) -> None:
        try:
            scoring.assist_job(backend, id)
        except Exception:  # Celery would log the message, which may quote a cell
            log.exception("assisting failed", work_id=id)

    _connect_signals(backend, queue)
    celery.Worker(
        hostname=f"{queue}@{NODE}",
        queues=[keys.MESSAGES + queue],
        pool="prefork",
        concurrency=settings.short_slots if queue == "short" else settings.long_slots,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
        redirect_stdouts=False,
        quiet=True,
    ).start()
    with suppress(Unavailable):
        withdraw(backend, queue)


def _connect_signals(backend: Backend, queue: Queue) -> None:
    stop = Event()

    def keep_our_logging(**_: object) -> None:
        """Celery leaves logging alone if anything listens to this signal."""

    def ready(**_: object) -> None:
        log.info("worker ready", queue=queue)
        repeat(partial(announce, backend, queue), 1, stop)
        repeat(backend.files.tidy, 60, stop)

    def drain(**_: object) -> None:
        draining.value = 1
        stop.set()

    signals.setup_logging.connect(keep_our_logging, weak=False)
    signals.worker_ready.connect(ready, weak=False)
    signals.worker_shutting_down.connect(drain, weak=False)

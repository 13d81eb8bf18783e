"""The beat role: chores that run every second. Any number of beats may run at once."""

import signal
from collections.abc import Callable
from functools import partial
from threading import Event

from relief_worker.execution.dispatcher import run_errands
from relief_worker.execution.periodic import repeat
from relief_worker.jobs.models import JobEvent
from relief_worker.logs import log
from relief_worker.monitors.alerting import count_failures
from relief_worker.monitors.downloads import DOWNLOADS
from relief_worker.monitors.lifecycle import purge_deleted
from relief_worker.monitors.scheduler import start_due_checks
from relief_worker.store import keys
from relief_worker.store.backend import Backend
from relief_worker.store.broker import QUEUES
from relief_worker.store.presence import announce
from relief_worker.webhooks.sending import outbox


def reclaim_lapsed_work(backend: Backend) -> None:
    settings = backend.settings
    error = (
        f"The worker died or stalled on each of {settings.max_attempts} attempts, most likely for "
        "lack of memory. Score fewer rows or features, or give the workers more memory."
    )
    for id in backend.database.run("reclaim", max_attempts=settings.max_attempts, error=error):
        log.warning("lease lost", work_id=id)


def send_missing_messages(backend: Backend) -> None:
    grace = round(backend.settings.lease_seconds * 1000 / 3)
    for queue in QUEUES:
        for id in backend.database.run("unsent", queue=queue, grace=grace):
            backend.broker.send("perform", id, queue)


def delete_expired_work(backend: Backend) -> None:
    for id in backend.database.due(keys.EXPIRY):
        backend.work.delete(id)


def collect_garbage(backend: Backend) -> None:
    backend.files.collect_garbage()


# Each has a thread of its own, so a slow one delays no other. Each must be safe to run twice.
CHORES: list[Callable[[Backend], None]] = [
    partial(announce, role="beat"),
    reclaim_lapsed_work,
    send_missing_messages,
    delete_expired_work,
    collect_garbage,
    start_due_checks,
    count_failures,
    purge_deleted,
]
DELIVERIES = outbox(JobEvent.of)
ERRANDS = [DELIVERIES, DOWNLOADS]


def run_beat(backend: Backend) -> None:
    """Until SIGTERM or Ctrl-C."""
    endings = {signal.SIGINT, signal.SIGTERM}
    stop = Event()
    for ending in endings:
        signal.signal(ending, lambda *_: stop.set())
    threads = [repeat(partial(chore, backend), 1, stop) for chore in CHORES]
    threads += [repeat(partial(run_errands, backend, one, stop), 1, stop) for one in ERRANDS]
    for thread in threads:
        thread.join()

"""The beat role: chores that run every second. Any number of beats may run at once."""

import signal
from collections.abc import Callable
from functools import partial
from threading import Event

from relief_worker.execution.dispatcher import dispatch
from relief_worker.execution.periodic import repeat
from relief_worker.jobs.models import JobEvent
from relief_worker.monitors.downloads import DOWNLOADS
from relief_worker.monitors.failures import count_failures
from relief_worker.monitors.lifecycle import purge_deleted
from relief_worker.monitors.scheduler import start_due_checks
from relief_worker.store.backend import Backend
from relief_worker.store.presence import announce, new_node
from relief_worker.webhooks.sending import outbox

DELIVERIES = outbox(JobEvent.of)


def run_beat(backend: Backend) -> None:
    """Until SIGTERM or Ctrl-C."""
    stop = Event()
    for ending in (signal.SIGINT, signal.SIGTERM):
        signal.signal(ending, lambda *_: stop.set())
    # Each has a thread of its own, so a slow one delays no other. Each must be safe to run twice.
    chores: list[Callable[[], None]] = [
        backend.database.check_rights,
        backend.database.check_format,
        partial(announce, backend, "beat", new_node()),
        backend.work.reclaim_lapsed,
        backend.work.send_missing_messages,
        backend.work.delete_expired,
        backend.files.collect_garbage,
        backend.files.record_old_files,
        partial(start_due_checks, backend),
        partial(count_failures, backend),
        partial(purge_deleted, backend),
        partial(dispatch, backend, DELIVERIES, stop),
        partial(dispatch, backend, DOWNLOADS, stop),
    ]
    for thread in [repeat(chore, 1, stop) for chore in chores]:
        thread.join()

"""Starts the checks that are due. The update that starts one also moves the next run on."""

from contextlib import suppress

from relief_worker.errors import TooBusy
from relief_worker.monitors import checks, records
from relief_worker.monitors.records import Record
from relief_worker.monitors.schedule import GROWTH_PATIENCE
from relief_worker.store import clock, keys, updates
from relief_worker.store.backend import Backend
from relief_worker.store.updates import Stale

# All of them, so that monitors which must wait cannot hide the others.
MOST_DUE = 1_000_000


def start_due_checks(backend: Backend) -> None:
    for id in backend.database.due(keys.SCHEDULE, MOST_DUE):
        # While a check is unfinished the run stays due, so all that are missed fold into one.
        if not backend.database.length(keys.TURNS + id) and (record := records.find(backend, id)):
            with suppress(Stale, TooBusy):
                fire(backend, record)


def fire(backend: Backend, record: Record) -> None:
    """Raises Stale if another scheduler came first."""
    schedule, due, now = record.state.options.schedule, record.next_run_at, backend.database.now()
    if schedule is None or due is None or due > now:
        return
    claim = record.unchanged() + updates.expect(record.key, next_run=clock.to_stored(due))
    # The rows that made a growth schedule due may since have had their verdict.
    if schedule.new_rows_fraction and not record.state.has_grown(record.pending_rows):
        patience_ends = (record.batch_at or record.state.created_at) + GROWTH_PATIENCE
        if now < patience_ends:
            backend.database.apply(claim + record.run_next(patience_ends))
            return
    checks.start(backend, record, "schedule", claim + record.run_next(schedule.after(now, due)))

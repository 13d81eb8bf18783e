"""Failed checks: they are counted, and the batch that fails them is found and set aside.

A check that kills its worker runs no code of its own as it fails. So it notes beforehand how many
batches it takes, and a chore does the rest. From the second failure on, checks take only the first
half of the suspects, until one batch fails alone.
"""

from contextlib import suppress

from relief_core.data.notes import counted
from relief_worker.execution.attempts import Attempt
from relief_worker.monitors import batches, checks, records
from relief_worker.monitors.changes import Change
from relief_worker.monitors.records import State, StoredRows
from relief_worker.store import keys, updates
from relief_worker.store.backend import Backend
from relief_worker.store.updates import Stale
from relief_worker.store.work import Work

FAILURES_TO_NARROW = 2
FAILURES_TO_SET_ASIDE = 3


def most_batches(state: State) -> int | None:
    """How many batches the next check may take, while suspects are being narrowed down."""
    return max(state.suspects // 2, 1) if state.suspect_failures >= FAILURES_TO_NARROW else None


def suspect(attempt: Attempt, n_batches: int) -> None:
    """Says that, if this attempt fails from here on, one of its batches may be the cause."""
    key = keys.WORK + attempt.work.id
    with suppress(Stale):
        update = updates.expect(key, token=attempt.token) + updates.put(key, batches=n_batches)
        attempt.backend.database.apply(update)


def acquit(change: Change, n_batches: int) -> None:
    """After a check that succeeded on the first `n_batches`."""
    left = max(change.state.suspects - n_batches, 0) if most_batches(change.state) else 0
    change.set(suspects=left, suspect_failures=change.state.suspect_failures if left else 0)


def count_failures(backend: Backend) -> None:
    for id in backend.database.due(keys.UNSETTLED):
        work = backend.work.find(id)
        record = records.find(backend, checks.monitor_of(work)) if work else None
        if work and record and work.error and id > record.state.latest_check_id:
            with suppress(Stale):
                _after_failure(Change(backend, record), work)
        else:
            backend.database.apply(checks.settled(id))


def _after_failure(change: Change, check: Work) -> None:
    failures = change.state.failures + 1
    change.set(failures=failures, latest_check_id=check.id)
    if failures >= change.state.options.alert_after and not change.is_open("failing"):
        message = f"{counted(failures, 'check')} in a row failed. {check.error}"
        change.open_alert("failing", check.id, message)
    if taken := int(change.backend.database.field(keys.WORK + check.id, "batches") or 0):
        change.set(suspects=taken, suspect_failures=change.state.suspect_failures + 1)
        if taken == 1 and change.state.suspect_failures >= FAILURES_TO_SET_ASIDE:
            _set_aside(change, check)
    change.add(checks.settled(check.id))
    change.commit()


def _set_aside(change: Change, check: Work) -> None:
    """Rows that waited for more go with the batch: they may fail only once there are enough."""
    state, record = change.state, change.record
    change.set(suspects=0, suspect_failures=0)
    first = batches.pending(
        change.backend, record.id, change.backend.database.item(keys.BATCHES + record.id, 0)
    )
    if not first:
        return
    aside = [
        *([state.waiting] if state.waiting else []),
        StoredRows(file=first[0].file, count=first[0].rows),
    ]
    change.add(batches.removed(record, first))
    change.set(waiting=None, set_aside=[*state.set_aside, *aside])
    waited = f", with {counted(state.waiting.count, 'row')} that waited" if state.waiting else ""
    message = (
        f"Checks kept failing on '{first[0].id}', so it was set aside{waited}. {check.error} "
        "Restore the monitor's batches to try it again."
    )
    change.open_alert("batch_set_aside", check.id, message)

"""When alerts open and close."""

from contextlib import suppress

from relief_core.data.notes import counted, listed
from relief_core.drift import DriftReport
from relief_worker.monitors import checks, records
from relief_worker.monitors.changes import Change
from relief_worker.store import keys
from relief_worker.store.backend import Backend
from relief_worker.store.updates import Stale
from relief_worker.store.work import Work


def after_success(change: Change, check_id: str, report: DriftReport, had_rows: bool) -> None:
    change.add(checks.settled(check_id))
    change.close_alerts("failing")
    is_idle = not had_rows and report.verdict == "insufficient_data"
    idle_checks = change.state.idle_checks + 1 if is_idle else 0
    change.set(failures=0, idle_checks=idle_checks, latest_check_id=check_id)
    if not is_idle:
        change.close_alerts("no_data")
    elif idle_checks >= change.state.options.alert_after and not change.is_open("no_data"):
        message = (
            f"{counted(idle_checks, 'check')} in a row found no new labelled rows. "
            "Look at whatever sends or exports them."
        )
        change.open_alert("no_data", check_id, message)
    if report.verdict == "stable":
        change.close_alerts("drift")
    elif report.verdict == "drift":
        _alert_on_new_features(change, check_id, report)


def _alert_on_new_features(change: Change, check_id: str, report: DriftReport) -> None:
    alerted = change.backend.database.members(keys.ALERTED + change.record.id)
    if new := [finding for finding in report.findings if finding.feature not in alerted]:
        names = listed([finding.feature for finding in new])
        message = f"Drift has {'spread to' if alerted else 'started in'} {names}."
        change.open_alert("drift", check_id, message, new)


def count_failures(backend: Backend) -> None:
    """A chore, because a check that kills its worker runs no code of its own as it fails."""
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
    change.add(checks.settled(check.id))
    change.commit()

"""The alerts that a successful check opens and closes."""

from relief_core.data.notes import counted
from relief_worker.monitors import alerts, checks
from relief_worker.monitors.changes import Change
from relief_worker.monitors.episodes import Watch, advance, subject
from relief_worker.monitors.windows import Judged
from relief_worker.store import keys, updates


def after_success(change: Change, check_id: str, judged: Judged | None, had_rows: bool) -> None:
    change.add(checks.settled(check_id))
    change.close_alerts("failing")
    has_verdict = judged is not None and judged.checked.report.verdict != "insufficient_data"
    is_idle = not (had_rows or has_verdict)
    idle_checks = change.state.idle_checks + 1 if is_idle else 0
    change.set(failures=0, idle_checks=idle_checks, latest_check_id=check_id)
    if not is_idle:
        change.close_alerts("no_data")
    elif idle_checks >= change.state.options.alert_after and not change.is_open("no_data"):
        message = (
            f"{counted(idle_checks, 'check')} in a row found no new rows or labels. "
            "Look at whatever sends or exports them."
        )
        change.open_alert("no_data", check_id, message)
    if judged and has_verdict:
        _follow_drift(change, check_id, judged)


def _follow_drift(change: Change, check_id: str, judged: Judged) -> None:
    key, before = keys.ALERTED + change.record.id, _watches(change)
    alerted = change.backend.database.members(key)
    turn = advance(before, alerted, judged.checked, change.state.options, judged.novelty)
    for id in [id for id in before if id not in turn.open]:
        change.close_alert(id)
        for watch in before[id]:
            change.add(updates.exclude(key, subject(watch)))
    if not turn.open:
        change.add(updates.erase(key))
    watches = turn.open
    if turn.new:
        since = judged.checked.report.from_
        id = change.open_alert("drift", check_id, turn.message, turn.new, since)
        change.add(updates.include(key, *map(subject, turn.new)))
        watches = watches | {id: turn.watches}
    change.set(watches=watches)


def _watches(change: Change) -> dict[str, list[Watch]]:
    """An alert of format 1 has no watches, and the sizes of its findings are unknown."""
    state, found = change.state, {}
    for id in [id for id, kind in state.open_alerts.items() if kind == "drift"]:
        if id in state.watches:
            found[id] = state.watches[id]
        elif alert := alerts.find(change.backend, change.record.tenant, id):
            found[id] = [Watch.of(finding) for finding in alert.findings]
    return found

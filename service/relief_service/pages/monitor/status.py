"""Where a monitor stands, and the alerts that ask for a person."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Self

from relief_core.drift import Skill
from relief_worker.monitors import checks
from relief_worker.monitors.models import Alert, Monitor
from relief_worker.monitors.records import Record
from relief_worker.store.backend import Backend

OVERDUE = timedelta(minutes=5)
WORST_FIRST = ["failing", "overdue", "drift", "no_rows", "paused", "no_verdict", "stable"]


@dataclass(frozen=True)
class MonitorStatus:
    """`states` are worst first. A verdict of `stable` counts only while nothing else is amiss."""

    monitor: Monitor
    states: list[str]

    @classmethod
    def of(cls, record: Record, now: datetime) -> Self:
        state, alerted = record.state, record.state.open_alerts.values()
        holds = {
            "failing": state.failures > 0 or "batch_set_aside" in alerted,
            "overdue": record.next_run_at is not None and record.next_run_at < now - OVERDUE,
            "drift": state.verdict == "drift" or "drift" in alerted,
            "no_rows": state.idle_checks > 0,
            "paused": state.options.paused,
        }
        states = [name for name in WORST_FIRST if holds.get(name)]
        return cls(record.shown(), states or [state.verdict or "no_verdict"])

    @property
    def urgency(self) -> tuple[bool, int]:
        """Lowest first."""
        return not self.monitor.open_alerts, WORST_FIRST.index(self.states[0])


@dataclass(frozen=True)
class OpenAlert:
    """`skill` is that of the check that opened it, which tells what the change costs."""

    alert: Alert
    skill: Skill | None

    @classmethod
    def of(cls, backend: Backend, alert: Alert) -> Self:
        work = backend.work.find(alert.check_id) if alert.kind == "drift" else None
        return cls(alert, checks.shown(backend, work).skill if work else None)

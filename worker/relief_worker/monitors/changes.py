"""One change to a monitor, gathered piece by piece and committed as one step."""

import secrets
from collections.abc import Sequence

from relief_core.data.table import Table
from relief_core.drift import Finding
from relief_worker.datasets.sources import keep_table
from relief_worker.monitors import alerts, records
from relief_worker.monitors.models import Alert, AlertKind, Ending
from relief_worker.monitors.records import Record, Rows
from relief_worker.store import clock, keys
from relief_worker.store.backend import Backend
from relief_worker.store.database import NOTHING, Step, new_id, write

FINDINGS_SHOWN = 50


class Change:
    def __init__(self, backend: Backend, record: Record) -> None:
        self.backend = backend
        self.record = record
        self.state = record.state
        self._step = NOTHING

    def add(self, step: Step) -> None:
        self._step += step

    def set(self, **fields: object) -> None:
        self.state = self.state.model_copy(update=fields)

    def step(self) -> Step:
        """Holds only if the monitor is still as it was read. Files it no longer needs go."""
        unused = self.record.state.files() - self.state.files()
        return self.record.save(self.state) + self._step + records.drop(*unused)

    def commit(self) -> None:
        records.apply(self.backend, self.step())

    def keep(self, table: Table, count: int) -> Rows:
        rows = Rows(file=f"{self.record.id}/{secrets.token_hex(8)}", count=count)
        self.add(keep_table(self.backend, rows.file, table))
        return rows

    def is_open(self, kind: AlertKind) -> bool:
        return kind in self.state.open_alerts.values()

    def open_alert(
        self, kind: AlertKind, check_id: str, message: str, findings: Sequence[Finding] = ()
    ) -> None:
        shown = list(findings[:FINDINGS_SHOWN])
        alert = Alert(
            id=new_id("alert"),
            monitor_id=self.record.id,
            monitor_name=self.state.options.name,
            kind=kind,
            status="open",
            message=message,
            features=[finding.feature for finding in shown],
            findings=shown,
            check_id=check_id,
            opened_at=clock.now(self.backend),
        )
        self.add(alerts.opening(self.backend, self.record, alert))
        alerted = keys.ALERTED + self.record.id
        self.add(Step(tuple(("SADD", alerted, finding.feature) for finding in findings)))
        self.set(open_alerts={**self.state.open_alerts, alert.id: kind})

    def close_alerts(self, kind: AlertKind, because: Ending = "recovered") -> None:
        still_open = dict(self.state.open_alerts)
        for id in [id for id in still_open if still_open[id] == kind]:
            self.add(alerts.closing(self.backend, self.record, id, because))
            del still_open[id]
        if kind == "drift":
            self.add(write("DEL", keys.ALERTED + self.record.id))
        self.set(open_alerts=still_open)

"""One change to a monitor, gathered piece by piece and committed as one update."""

import secrets
from collections.abc import Sequence

from relief_core.data.table import Table
from relief_core.drift import Finding
from relief_worker.monitors import alerts
from relief_worker.monitors.models import Alert, AlertKind, Ending
from relief_worker.monitors.records import Record, StoredRows
from relief_worker.store import keys, updates
from relief_worker.store.backend import Backend
from relief_worker.store.database import new_id
from relief_worker.store.updates import NOTHING, Update

FINDINGS_SHOWN = 50


class Change:
    def __init__(self, backend: Backend, record: Record) -> None:
        self.backend = backend
        self.record = record
        self.state = record.state
        self._update = NOTHING

    def add(self, update: Update) -> None:
        self._update += update

    def set(self, **fields: object) -> None:
        self.state = self.state.model_copy(update=fields)

    def update(self) -> Update:
        """Holds only if the monitor is still as it was read. Files it no longer needs go."""
        unused = self.record.state.files() - self.state.files()
        return self.record.save(self.state) + self._update + updates.discard(*unused)

    def commit(self) -> None:
        self.backend.files.apply(self.update())

    def keep(self, table: Table, count: int) -> StoredRows:
        rows = StoredRows(file=f"{self.record.id}/{secrets.token_hex(8)}", count=count)
        self.add(self.backend.files.put_table(rows.file, table))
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
            opened_at=self.backend.database.now(),
        )
        self.add(alerts.opening(self.backend, self.record, alert))
        alerted = keys.ALERTED + self.record.id
        self.add(updates.include(alerted, *(finding.feature for finding in findings)))
        self.set(open_alerts={**self.state.open_alerts, alert.id: kind})

    def close_alerts(self, kind: AlertKind, because: Ending = "recovered") -> None:
        still_open = dict(self.state.open_alerts)
        for id in [id for id in still_open if still_open[id] == kind]:
            self.add(alerts.closing(self.backend, self.record, id, because))
            del still_open[id]
        if kind == "drift":
            self.add(updates.erase(keys.ALERTED + self.record.id))
        self.set(open_alerts=still_open)

"""One change to a monitor, gathered piece by piece and committed as one update."""

import secrets
from collections.abc import Sequence
from datetime import datetime

from relief_core.data.table import Table
from relief_core.drift import Finding
from relief_worker.monitors import alerts
from relief_worker.monitors.episodes import FINDINGS_SHOWN
from relief_worker.monitors.models import Alert, AlertKind, Ending
from relief_worker.monitors.records import Record, StoredRows
from relief_worker.store import keys, updates
from relief_worker.store.backend import Backend
from relief_worker.store.database import new_id
from relief_worker.store.updates import NOTHING, Update


class Change:
    def __init__(self, backend: Backend, record: Record) -> None:
        self.backend = backend
        self.record = record
        self.state = record.state
        self._update = NOTHING
        self._written: set[str] = set()

    def add(self, update: Update) -> None:
        self._update += update

    def set(self, **fields: object) -> None:
        self.state = self.state.model_copy(update=fields)

    def update(self, spared: Sequence[str] = ()) -> Update:
        """Holds only if the monitor is still as it was read. Files it no longer needs go."""
        unused = (self.record.state.files() | self._written) - self.state.files()
        return (
            self.record.save(self.state)
            + self._update
            + updates.discard(*unused.difference(spared))
        )

    def commit(self) -> None:
        self.backend.files.apply(self.update())

    def keep(self, table: Table, count: int | None = None) -> StoredRows:
        file = f"{self.record.id}/{secrets.token_hex(8)}"
        self.add(self.backend.files.put_table(file, table))
        self._written.add(file)
        return StoredRows(file=file, count=table.n_rows if count is None else count)

    def tables(self, *stored: StoredRows | None) -> list[Table]:
        return [self.backend.files.table(rows.file) for rows in stored if rows]

    def is_open(self, kind: AlertKind) -> bool:
        return kind in self.state.open_alerts.values()

    def open_alert(
        self,
        kind: AlertKind,
        check_id: str,
        message: str,
        findings: Sequence[Finding] = (),
        since: datetime | None = None,
    ) -> str:
        shown, now = list(findings[:FINDINGS_SHOWN]), self.backend.database.now()
        alert = Alert(
            id=new_id("alert"),
            monitor_id=self.record.id,
            monitor_name=self.state.options.name,
            kind=kind,
            status="open",
            message=message,
            features=list(dict.fromkeys(finding.feature for finding in shown if finding.feature)),
            findings=shown,
            check_id=check_id,
            opened_at=now,
            since=since or now,
        )
        self.add(alerts.opening(self.backend, self.record, alert))
        self.set(open_alerts={**self.state.open_alerts, alert.id: kind})
        return alert.id

    def close_alert(self, id: str, because: Ending = "recovered") -> None:
        self.add(alerts.closing(self.backend, self.record, id, because))
        self.set(
            open_alerts={
                other: kind for other, kind in self.state.open_alerts.items() if other != id
            }
        )

    def close_alerts(self, kind: AlertKind, because: Ending = "recovered") -> None:
        for id in [id for id, its_kind in self.state.open_alerts.items() if its_kind == kind]:
            self.close_alert(id, because)
        if kind == "drift":
            self.add(updates.erase(keys.ALERTED + self.record.id))
            self.set(watches={})

"""A check, as a worker runs it."""

from pathlib import Path

from relief_core.data.notes import Note
from relief_core.data.table import Table
from relief_core.drift import DriftReport
from relief_worker.errors import DiskFull
from relief_worker.execution.attempts import Attempt, Completion, Postponed
from relief_worker.monitors import (
    alerting,
    batches,
    checks,
    downloads,
    failures,
    fetched,
    records,
    windows,
)
from relief_worker.monitors.batches import Pending
from relief_worker.monitors.changes import Change
from relief_worker.monitors.checks import CheckPayload
from relief_worker.monitors.labels import Ledger
from relief_worker.monitors.records import Record
from relief_worker.monitors.rows import WatchedSchema
from relief_worker.monitors.windows import Judged
from relief_worker.store import keys, metrics
from relief_worker.store.presence import present

# Past any of these, a check may take more than about a second.
LARGE_ROWS = 5_000
LARGE_CELLS = 200_000
LARGE_BATCHES = 200
BYTES_PER_FETCHED_CELL = 4


def run_check(attempt: Attempt) -> Completion:
    backend, id = attempt.backend, checks.monitor_of(attempt.work)
    payload = CheckPayload.model_validate_json(attempt.payload())
    file = downloads.downloaded(attempt) if payload.fetches else None
    has_turn = backend.database.item(keys.TURNS + id, 0) == attempt.work.id
    record = records.find(backend, id)
    if record is None or not has_turn:
        raise Postponed
    try:
        return _Check(attempt, record).outcome(file, payload.last_batch)
    except FileNotFoundError:
        since = records.find(backend, id)
        if since and since.revision == record.revision:
            raise
        raise Postponed from None  # a new baseline has let the file go


class _Check:
    def __init__(self, attempt: Attempt, record: Record) -> None:
        self._attempt = attempt
        self._backend = attempt.backend
        self._record = record
        self._state = record.state
        self._options = record.state.options
        self._change = Change(attempt.backend, record)
        self._notes: list[Note] = []

    def outcome(self, file: Path | None, last_batch: str | None) -> Completion:
        id, change = self._attempt.work.id, self._change
        pushed = batches.pending(self._backend, self._record.id, last_batch)
        if pushed and (most := failures.most_batches(self._state)):
            pushed, file = pushed[:most], None  # The source's rows will still be new next time.
        judged, had_rows = None, False
        if file or pushed or self._state.waiting:
            self._make_room(file, len(pushed))
            try:
                judged, had_rows = self._judge(file, pushed)
            except DiskFull:
                failures.suspect(self._attempt, 0)
                raise
        report = judged.checked.report if judged else self._nothing_new()
        if report.verdict != "insufficient_data":
            change.set(
                verdict=report.verdict,
                verdict_check_id=id,
                verdict_at=self._backend.database.now(),
                skill=report.skill or self._state.skill,
            )
        if judged and judged.checked.used_labels:
            change.set(labels_at=change.state.verdict_at)
        failures.acquit(change, len(pushed) or self._state.suspects)
        alerting.after_success(change, id, judged, had_rows)
        change.add(metrics.count("drift_checks", verdict=report.verdict))
        for kind in {finding.kind for finding in report.findings}:
            change.add(metrics.count("drift_findings", kind=kind))
        report = report.model_copy(update={"notes": [*report.notes, *self._notes]})
        return Completion(report.model_dump_json().encode(), change.update())

    def _make_room(self, file: Path | None, n_batches: int) -> None:
        """Checks run in the short pool, to be on time. Large ones leave a slot of it free."""
        state = self._state
        n_rows = state.baseline.rows + self._record.pending_rows
        if state.judged and (self._options.window_rows or self._options.compare_to == "previous"):
            n_rows += state.judged.count
        if file:
            n_rows += file.stat().st_size // (BYTES_PER_FETCHED_CELL * state.width)
        if n_rows > LARGE_ROWS or n_rows * state.width > LARGE_CELLS or n_batches > LARGE_BATCHES:
            slots = len(present(self._backend, "short")) * (self._backend.settings.short_slots - 1)
            if not self._backend.work.admit_large(self._attempt.work.id, max(slots, 1)):
                raise Postponed

    def _judge(self, file: Path | None, pushed: list[Pending]) -> tuple[Judged | None, bool]:
        """What the rows show, if there are any, and whether any row or label was new."""
        change, schema = self._change, records.schema(self._backend, self._state)
        from_source = self._fetched(schema, file) if file else []
        failures.suspect(self._attempt, len(pushed))
        table = self._backend.files.table
        batched = [table(batch.file) for batch in pushed if not batch.holds_labels]
        labels = [table(batch.file) for batch in pushed if batch.holds_labels]
        self._notes += schema.notes(batched)
        change.add(batches.taken(self._record, pushed))

        waiting = schema.join(change.tables(self._state.waiting))
        new = schema.join([*batched, *from_source])
        ledger = Ledger(change, schema)
        if self._options.row_id:
            fresh, late = ledger.match(waiting, new, labels)
        else:
            fresh, late = schema.join([waiting, new]), []
        judged = None
        if fresh.n_rows or late:
            judged = windows.judge(change, schema, ledger, fresh, late, self._attempt.run)
            self._notes += judged.notes
        self._notes += ledger.notes
        return judged, bool(fresh.n_rows > waiting.n_rows or late or labels)

    def _fetched(self, schema: WatchedSchema, file: Path) -> list[Table]:
        table, notes = schema.read(file, self._options.source_options, self._backend.settings)
        if table is None:
            return []
        self._notes += notes + schema.notes([table])
        return [fetched.new_rows(self._change, schema, table)]

    def _nothing_new(self) -> DriftReport:
        cure = "Wait for the source to change" if self._options.source_url else "Send a batch"
        message = f"No rows wait to be checked. {cure}."
        return DriftReport(
            verdict="insufficient_data",
            findings=[],
            features=[],
            shifts=[],
            baseline_rows=self._state.baseline.rows,
            window_rows=0,
            labelled_rows=0,
            unlabelled_rows=0,
            notes=[Note(code="nothing_new", message=message)],
        )

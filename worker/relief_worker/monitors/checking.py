"""A check, as a worker runs it."""

from pathlib import Path

from relief_core.data.notes import Note
from relief_core.data.table import Table
from relief_core.drift import DriftReport, check_drift
from relief_core.errors import InputError
from relief_worker.execution.attempts import Attempt, Completion, Postponed
from relief_worker.monitors import alerting, batches, checks, downloads, records, rows
from relief_worker.monitors.changes import Change
from relief_worker.monitors.checks import CheckPayload
from relief_worker.monitors.records import Record, StoredRows
from relief_worker.monitors.rows import Frame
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
        report, had_rows = self._nothing_new(), False
        if file or pushed or self._state.waiting:
            self._make_room(file, len(pushed))
            baseline = self._backend.files.table(self._state.baseline_file)
            request = records.request_of(self._backend, self._state)
            frame = Frame(baseline, request, self._attempt.run)
            new = [self._backend.files.table(batch.file) for batch in pushed]
            self._notes += frame.notes(new)
            change.add(batches.taken(self._record, pushed))
            report, had_rows = self._judge(frame, new + self._fetched(frame, file))
        alerting.after_success(change, id, report, had_rows)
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

    def _stored(self, stored: StoredRows | None) -> list[Table]:
        return [self._backend.files.table(stored.file)] if stored else []

    def _fetched(self, frame: Frame, file: Path | None) -> list[Table]:
        """The source's new rows. The baseline's own count as seen: an export often holds them."""
        if file is None:
            return []
        table, notes = frame.read(file, self._options.source_options, self._backend.settings)
        if table is None:
            return []
        self._notes += notes + frame.notes([table])
        table, baseline, state = frame.join([table]), frame.join([frame.baseline]), self._state
        earlier = self._stored(state.fetched)
        files = [(earlier[0], state.fetched.count)] if state.fetched else []
        is_first = state.fetched_under != state.baseline.job_id
        if is_first:
            earlier.insert(0, baseline)
            files.append((baseline, baseline.n_rows))
        is_new = rows.new_rows(table, baseline, files)
        if table.n_rows and (is_first or is_new.any()):
            fetched = self._change.keep(rows.remember(table, frame.join(earlier)), table.n_rows)
            self._change.set(fetched=fetched, fetched_under=state.baseline.job_id)
        return [table.take_rows(is_new.nonzero()[0])] if is_new.any() else []

    def _judge(self, frame: Frame, new: list[Table]) -> tuple[DriftReport, bool]:
        """The report, and whether any labelled row was new."""
        state, size = self._state, self._options.window_rows
        tables = [*self._stored(state.waiting), *new]
        waiting = frame.join(tables) if tables else None
        if waiting is None or not waiting.n_rows:
            return self._nothing_new(), False
        had_rows = waiting.n_rows > (state.waiting.count if state.waiting else 0)
        if size:
            recent = rows.last(frame.join([*self._stored(state.judged), waiting]), 2 * size)
            window, previous = rows.last(recent, size), rows.last(recent, size, before=size)
            report = self._compare(frame, window, previous)
        else:
            recent = window = waiting
            report = self._compare(frame, window, self._latest_window())
        if report.verdict != "insufficient_data":
            self._change.set(
                waiting=None,
                judged=self._change.keep(recent, window.n_rows),
                verdict=report.verdict,
                verdict_check_id=self._attempt.work.id,
            )
        elif had_rows:
            self._change.set(waiting=self._change.keep(waiting, waiting.n_rows))
        return report, had_rows

    def _latest_window(self) -> Table | None:
        wanted = self._options.compare_to == "previous"
        return records.latest_window(self._backend, self._state) if wanted else None

    def _compare(self, frame: Frame, window: Table, previous: Table | None) -> DriftReport:
        options, run = self._options, self._attempt.run
        if options.compare_to == "previous":
            reason = "There is no previous window of `min_rows` rows yet."
            if previous and previous.n_rows >= options.min_rows:
                request = rows.for_window(frame.request, previous, self._state.baseline.task)
                try:
                    return check_drift(previous, window, request, options, run)
                except InputError as error:
                    reason = f"The previous window cannot be scored. {error}"
            message = f"This window was compared with the baseline. {reason}"
            self._notes.append(Note(code="compared_with_baseline", message=message))
        return check_drift(frame.baseline, window, frame.request, options, run)

    def _nothing_new(self) -> DriftReport:
        cure = "Wait for the source to change" if self._options.source_url else "Send a batch"
        message = f"No labelled rows wait to be checked. {cure}."
        return DriftReport(
            verdict="insufficient_data",
            findings=[],
            features=[],
            shifts=[],
            baseline_rows=self._state.baseline.rows,
            window_rows=0,
            notes=[Note(code="nothing_new", message=message)],
        )

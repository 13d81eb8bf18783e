"""Which rows a check covers, and which it leaves waiting."""

from dataclasses import dataclass, field

from relief_core.data.notes import Note
from relief_core.data.table import Table
from relief_core.drift import Checked, Reference, check_window
from relief_core.errors import InputError
from relief_core.runtime.run import Run
from relief_worker.monitors import records
from relief_worker.monitors.changes import Change
from relief_worker.monitors.labels import Ledger
from relief_worker.monitors.rows import WatchedSchema, for_window, last


@dataclass(frozen=True)
class Judged:
    """`novelty` is the share of the window's rows that no earlier verdict rested on."""

    checked: Checked
    novelty: float
    notes: list[Note] = field(default_factory=list)


def judge(
    change: Change, schema: WatchedSchema, ledger: Ledger, fresh: Table, late: list[Table], run: Run
) -> Judged:
    """`fresh` rows have had no verdict. `late` ones had one on their columns, and got labels."""
    state, size = change.state, change.state.options.window_rows

    def slid(earlier: records.StoredRows | None, rows: Table) -> Table:
        """With `window_rows`, the window after the one before it. Otherwise just the rows."""
        return last(schema.join([*change.tables(earlier), rows]), 2 * size) if size else rows

    def window_of(rows: Table) -> Table:
        return last(rows, size or rows.n_rows)

    recent = slid(state.recent or state.judged, fresh) if fresh.n_rows else fresh
    window = window_of(recent)
    has_window = window.n_rows >= state.options.min_rows
    # Too few fresh rows wait whole, labels included.
    arrived = [*late, schema.labelled(fresh)] if has_window else late
    pending = schema.join([*change.tables(state.late), *arrived])
    has_labels = any(rows.n_rows for rows in arrived)
    recent_labelled = slid(state.judged, pending) if has_labels else last(pending, 0)
    labelled = window_of(recent_labelled)
    is_mixed = bool(
        late or state.late or state.recent or schema.labelled(window).n_rows < window.n_rows
    )

    previous = None
    if state.options.compare_to == "previous":
        previous = (
            last(recent_labelled, size, before=size)
            if size and has_labels
            else records.latest_window(change.backend, state)
        )
    reference, notes = reference_for(schema, previous, run.part(0, 0.3))
    checked = check_window(
        reference, schema.without_keys(window), run.part(0.3, 1), labelled if is_mixed else None
    )

    if checked.columns and checked.report.verdict != "insufficient_data":
        ledger.hold(schema.unlabelled(fresh))
        mixed = size and schema.labelled(recent).n_rows < recent.n_rows
        change.set(waiting=None, recent=change.keep(recent) if mixed else None)
    else:
        change.set(waiting=change.keep(fresh) if fresh.n_rows else None)
        pending, has_labels = schema.join([*change.tables(state.late), *late]), bool(late)
    if checked.used_labels:
        judged = change.keep(schema.without_keys(recent_labelled), labelled.n_rows)
        change.set(late=None, judged=judged)
    elif has_labels:
        change.set(late=change.keep(window_of(pending)))
    new_rows = max(fresh.n_rows, pending.n_rows)
    return Judged(checked, min(new_rows / max(window.n_rows, labelled.n_rows, 1), 1), notes)


def reference_for(
    schema: WatchedSchema, previous: Table | None, run: Run
) -> tuple[Reference, list[Note]]:
    """The baseline or, where the monitor asks for it and it can serve, the `previous` window."""
    options, notes = schema.options, []
    if options.compare_to == "previous":
        reason = "There is no previous window of `min_rows` rows yet."
        if previous and previous.n_rows >= options.min_rows:
            previous = schema.without_keys(previous)
            request = for_window(schema.request, previous, schema.task)
            try:
                return Reference.fit(previous, request, options, run), []
            except InputError as error:
                reason = f"The previous window cannot be scored. {error}"
        message = f"This window was compared with the baseline. {reason}"
        notes.append(Note(code="compared_with_baseline", message=message))
    return Reference.fit(schema.baseline, schema.request, options, run), notes

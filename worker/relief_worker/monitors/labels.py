"""Matches rows and labels by `row_id`, whichever comes first, and counts each once."""

import numpy as np

from relief_core.data.notes import Note, counted
from relief_core.data.table import Flags, Floats, Table
from relief_core.drift import concatenate
from relief_worker.monitors.changes import Change
from relief_worker.monitors.records import StoredRows
from relief_worker.monitors.rows import ROW_KEY, WatchedSchema, last, where, with_column

MOST_REMEMBERED_IDS = 2_000_000
MOST_EARLY_LABELS = 1_000_000
MOST_HELD_CELLS = 200_000_000
# Held rows are stored in parts, so that a label rewrites only the part that it belongs to.
PART_CELLS = 1_000_000


class Ledger:
    """A monitor's memory of ids, within one change."""

    def __init__(self, change: Change, schema: WatchedSchema) -> None:
        self._change, self._schema = change, schema
        self._table = change.backend.files.table
        self.notes: list[Note] = []

    def match(self, waiting: Table, new: Table, labels: list[Table]) -> tuple[Table, list[Table]]:
        """The rows that no check has judged, and the held rows that now have their label."""
        state, schema = self._change.state, self._schema
        keys = _keys(new)
        seen = _keys(self._table(state.seen.file)) if state.seen else np.empty(0)
        is_first = np.isnan(keys)
        is_first[np.unique(keys, return_index=True)[1]] = True
        is_first &= ~np.isin(keys, seen)
        if is_first.any():
            known = np.concatenate([seen, keys[is_first & ~np.isnan(keys)]])[-MOST_REMEMBERED_IDS:]
            self._change.set(seen=self._change.keep(Table([ROW_KEY], known[:, None])))
        if repeats := int((~is_first).sum()):
            message = f"{counted(repeats, 'row')} came before. Only a new label counts from them."
            self.notes.append(Note(code="repeated_rows", message=message))

        fresh = schema.join([waiting, where(new, is_first)])
        early = [self._table(state.early_labels.file)] if state.early_labels else []
        offered = self._latest([*early, where(new, ~is_first), *labels])
        if not offered.n_rows:
            return fresh, []
        fresh, _ = self._labelled(fresh, offered)
        late = self._release(offered) if labels or repeats else []
        # A label is spent once its row has come: just now, or with a label of its own before.
        spent = np.isin(_keys(offered), np.concatenate([seen, keys, *map(_keys, late)]))
        if labels or spent.any():
            unspent = last(where(offered, ~spent), MOST_EARLY_LABELS)
            self._change.set(early_labels=self._change.keep(unspent) if unspent.n_rows else None)
        if labels and (count := int((~spent).sum())):
            message = f"{counted(count, 'label')} matched no row, and will count if the row comes."
            self.notes.append(Note(code="labels_without_rows", message=message))
        return fresh, late

    def hold(self, rows: Table) -> None:
        """Keeps unlabelled rows until their labels come."""
        rows, held = where(rows, ~np.isnan(_keys(rows))), list(self._change.state.held)
        if not rows.n_rows:
            return
        width = len(rows.names)
        if held and (held[-1].count + rows.n_rows) * width <= PART_CELLS:
            rows = self._schema.join([self._table(held.pop().file), rows])
        held.append(self._change.keep(rows))
        dropped = 0
        while len(held) > 1 and sum(part.count for part in held) * width > MOST_HELD_CELLS:
            dropped += held.pop(0).count
        if dropped:
            message = f"The oldest {counted(dropped, 'row')} without a label can no longer get one."
            self.notes.append(Note(code="unlabelled_rows_dropped", message=message))
        self._change.set(held=held)

    def _release(self, labels: Table) -> list[Table]:
        late: list[Table] = []
        held: list[StoredRows] = []
        for part in self._change.state.held:
            rows = self._table(part.file)
            if not np.isin(_keys(rows), _keys(labels)).any():
                held.append(part)
                continue
            rows, matched = self._labelled(rows, labels)
            late.append(where(rows, matched))
            if not matched.all():
                held.append(self._change.keep(where(rows, ~matched)))
        self._change.set(held=held)
        return late

    def _latest(self, tables: list[Table]) -> Table:
        """The last label for each id, in the order they came."""
        labels = self._schema.labelled(self._schema.join(tables, [self._schema.target, ROW_KEY]))
        keys = _keys(labels)
        rows = np.sort(len(keys) - 1 - np.unique(keys[::-1], return_index=True)[1])
        return labels.take_rows(rows[~np.isnan(keys[rows])])

    def _labelled(self, rows: Table, labels: Table) -> tuple[Table, Flags]:
        """`rows` with the labels that they lacked, and which those are."""
        target, order = self._schema.target, np.argsort(_keys(labels))
        like = rows.take_columns([rows.positions[target]])
        both = concatenate([like, labels], like)
        own, offered = np.split(both.column(0), [rows.n_rows])
        positions = order[
            np.searchsorted(_keys(labels)[order], _keys(rows)).clip(max=len(order) - 1)
        ]
        matched = np.isnan(own) & (_keys(labels)[positions] == _keys(rows))
        own[matched] = offered[positions[matched]]
        return with_column(rows, target, own, both.levels.get(0)), matched


def _keys(table: Table) -> Floats:
    if ROW_KEY not in table.positions:
        return np.full(table.n_rows, np.nan)
    return table.column(table.positions[ROW_KEY])

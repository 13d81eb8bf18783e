"""Two tables side by side, their rows matched by a key."""

from collections import Counter
from dataclasses import replace

import numpy as np
from scipy import sparse

from relief_core.data.notes import Note, counted, listed, notes_on, quoted
from relief_core.data.spelling import to_label
from relief_core.data.table import Indices, Table
from relief_core.errors import InputError
from relief_core.reading.limits import TableLimits
from relief_core.reading.narrow import compact, should_pack, stack


def join(
    left: Table, right: Table, on: str, right_on: str | None, limits: TableLimits
) -> tuple[Table, list[Note]]:
    """The rows that have a partner, in the order of `left`. `right_on` is `on` unless given."""
    left_key, right_key = (
        _key(left, on, "on"),
        _key(right, right_on or on, "right_on" if right_on else "on"),
    )
    left_rows, right_rows = _rows(left, left_key, "left"), _rows(right, right_key, "right")
    keys = [key for key in left_rows if key in right_rows]
    if not keys:
        raise InputError(
            f"No row has a partner: the left table's {quoted(left_key)} holds "
            f"{listed([*left_rows])}, and the right one's {quoted(right_key)} holds "
            f"{listed([*right_rows])}. Name the columns that identify a row in `on` and `right_on`."
        )
    limits.check_columns(len(left.names) + len(right.names) - 1)
    notes = [
        *_unmatched(left, left_rows, keys, "left"),
        *_unmatched(right, right_rows, keys, "right"),
    ]
    left = _take_rows(left, np.array([left_rows[key] for key in keys]))
    right = _take_rows(right, np.array([right_rows[key] for key in keys]))

    shared = [name for name in right.names if name in left.positions and name != right_key]
    blank = {name for name in shared if np.isnan(left.column(left.positions[name])).all()}
    same = {name for name in shared if _cells(left, name) == _cells(right, name)} - blank
    renamed = {name: _unused(name, left, right) for name in shared if name not in blank | same}
    left, right = _without(left, blank), _without(right, {right_key, *same})
    right = replace(right, names=[renamed.get(name, name) for name in right.names])
    notes += notes_on(
        renamed_columns=(
            [*renamed.values()],
            "Both tables have these columns, with different cells. The right one's are now {}.",
        )
    )
    width = len(left.names)
    joined = Table(
        [*left.names, *right.names],
        _side_by_side(left, right, limits),
        {**left.levels, **{width + at: labels for at, labels in right.levels.items()}},
        {**left.times, **{width + at: kind for at, kind in right.times.items()}},
        frozenset({left_key, *left.annotations, *right.annotations}),
    )
    return joined, notes


def _key(table: Table, name: str, role: str) -> str:
    """A transposed table's samples had no heading of their own, so they answer to any name."""
    if name not in table.positions and table.annotations == {"sample"}:
        return "sample"
    return table.names[table.position(name, role)]


def _cells(table: Table, name: str) -> list[str | None]:
    """As text, so that the number 7 finds the label 7."""
    position = table.positions[name]
    labels = table.levels.get(position)
    return [
        None if cell != cell else to_label(cell) if labels is None else labels[int(cell)]
        for cell in table.column(position).tolist()
    ]


def _rows(table: Table, name: str, side: str) -> dict[str, int]:
    cells = _cells(table, name)
    rows = {key: row for row, key in enumerate(cells) if key is not None}
    if len(rows) + cells.count(None) < len(cells):
        repeated = [key for key, count in Counter(cells).items() if key and count > 1]
        raise InputError(
            f"The key {quoted(name)} repeats in the {side} table: {listed(repeated)}. Keep one row "
            "for each key, or join on a column that identifies a row."
        )
    return rows


def _unmatched(table: Table, rows: dict[str, int], matched: list[str], side: str) -> list[Note]:
    if len(matched) == table.n_rows:
        return []
    found = set(matched)
    keys = listed([key for key in rows if key not in found])
    keyless = f"{table.n_rows - len(rows):,} with no key" if len(rows) < table.n_rows else ""
    message = (
        f"{counted(table.n_rows - len(matched), 'row')} of the {side} table found no partner, "
        f"and the join leaves them out: {'; '.join(filter(None, [keys, keyless]))}."
    )
    return [Note(code="unmatched_rows", message=message)]


def _unused(name: str, *tables: Table) -> str:
    is_taken = any(name in table.positions for table in tables)
    return _unused(f"{name}_right", *tables) if is_taken else name


def _take_rows(table: Table, rows: Indices) -> Table:
    return table if np.array_equal(rows, np.arange(table.n_rows)) else table.take_rows(rows)


def _without(table: Table, names: set[str]) -> Table:
    kept = [position for position, name in enumerate(table.names) if name not in names]
    return table.take_columns(kept) if names else table


def _side_by_side(left: Table, right: Table, limits: TableLimits) -> object:
    parts = [table.values for table in (left, right) if table.names]
    if any(map(sparse.issparse, parts)):
        limits.check_cells(sum(part.size for part in parts))
        blocks = [part if sparse.issparse(part) else part[:] for part in parts]
        return sparse.hstack([sparse.csc_array(each, dtype=np.float64) for each in blocks], "csc")
    is_narrow = should_pack(parts)
    (limits.check_genotypes if is_narrow else limits.check_shape)(
        left.n_rows, sum(part.shape[1] for part in parts)
    )
    return compact(stack(parts, axis=1))

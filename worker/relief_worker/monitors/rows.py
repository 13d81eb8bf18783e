"""Brings batches and fetched files to the columns that a monitor watches."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from pathlib import Path

import numpy as np
from scipy import sparse

from relief_core.data.notes import Note
from relief_core.data.spelling import to_label
from relief_core.data.table import ColumnType, Flags, Floats, Table
from relief_core.drift import concatenate, freeze, passed_over
from relief_core.engine.duplicates import Fingerprints
from relief_core.errors import InputError, unknown_column
from relief_core.job.plan import plan
from relief_core.job.prepare import prepare
from relief_core.job.request import ScoreRequest
from relief_core.preparation.target import Task
from relief_core.reading.limits import NoRows
from relief_core.reading.options import ReadOptions
from relief_core.reading.read import read_file
from relief_core.runtime.run import Run
from relief_worker.monitors.models import MonitorSettings
from relief_worker.monitors.novelty import beyond, equal_chance, fingerprints, unseen
from relief_worker.settings import Settings

# How much is remembered of the rows that a source no longer lists.
REMEMBERED_CELLS = 5_000_000
# The column in which joined rows carry their `row_id`, as a number.
ROW_KEY = "relief:row"
OPTIONS_HINT = "The monitor's `source_options` takes the fields of an upload."


def last(table: Table, count: int, before: int = 0) -> Table:
    """The last `count` rows, not counting the last `before`."""
    end = max(table.n_rows - before, 0)
    return table.take_rows(np.arange(max(end - count, 0), end))


def where(table: Table, flags: Flags) -> Table:
    return table if flags.all() else table.take_rows(np.flatnonzero(flags))


def with_column(
    table: Table, name: str, cells: Floats, labels: Sequence[str] | None = None
) -> Table:
    """With this column last, in place of any of the same name."""
    rest = table.take_columns([at for at, other in enumerate(table.names) if other != name])
    if sparse.issparse(rest.values):
        values = sparse.hstack([rest.values, sparse.csc_array(cells[:, None])], format="csc")
    else:
        values = np.column_stack([rest.values, cells])
    levels = {} if labels is None else {len(rest.names): labels}
    return Table([*rest.names, name], values, {**rest.levels, **levels})


def _row_keys(table: Table, position: int) -> Floats:
    """A number for each id, from its spelling, so that 17 and "17" are the same row."""
    cells = table.column(position)
    distinct, positions = np.unique(cells[~np.isnan(cells)], return_inverse=True)
    labels = table.levels.get(position)
    ids = [to_label(value) if labels is None else labels[int(value)] for value in distinct.tolist()]
    digests = b"".join(blake2b(id.encode(), digest_size=8).digest() for id in ids)
    cells[~np.isnan(cells)] = (np.frombuffer(digests, "<u8") >> 11)[positions]  # what a float holds
    return cells


def for_window(request: ScoreRequest, window: Table, task: Task) -> ScoreRequest:
    """The baseline's request for a window in its place, which has only the watched columns."""
    others = {request.target, request.group, request.time, *request.exclude}
    changes = {
        "features": [name for name in window.names if name not in others],
        "exclude": [],
        "covariates": [],
        "time": request.time if request.time in window.positions else None,
        "categorical": [name for name in request.categorical if name in window.positions],
        "min_variance": None,
        "task": task,
    }
    return request.model_copy(update=changes)


@dataclass(frozen=True)
class WatchedSchema:
    """The baseline, which fixes the watched columns and their types."""

    baseline: Table
    request: ScoreRequest
    options: MonitorSettings
    task: Task

    @property
    def target(self) -> str:
        return self.request.target

    @property
    def time(self) -> str | None:
        return self.options.time or self.request.time

    @cached_property
    def like(self) -> Table:
        """Without identifiers, which an export may number afresh each time."""
        planned = plan(self.baseline, self.request)
        prepared = prepare(planned, Run(threads=1))
        named = [self.target, self.request.group, self.options.prediction]
        named += planned.algorithm.multipliers or ()
        positions = {self.baseline.positions[name] for name in named if name is not None}
        positions.update(prepared.columns.tolist(), prepared.constant.tolist())
        like = freeze(self.baseline, self.request).take_columns(sorted(positions))
        numbers = [name for name in (self.time, self.options.row_id and ROW_KEY) if name]
        names = list(dict.fromkeys([*like.names, *numbers]))
        return Table(names, np.empty((0, len(names))), like.levels)

    @property
    def categories(self) -> dict[str, ColumnType]:
        """For the reader, which might take them for numbers in other rows."""
        frozen = freeze(self.baseline, self.request)
        return {frozen.names[position]: "categorical" for position in frozen.levels}

    def join(self, tables: Sequence[Table], names: Sequence[str] | None = None) -> Table:
        """The rows of `tables` in turn, under the watched columns or some. The target is there."""
        like = self.like
        if names is not None:
            like = like.take_columns([like.positions[name] for name in names])
        # A table without rows must not make a column seem present.
        filled = [self._keyed(table) for table in tables if table.n_rows]
        if not any(self.target in table.positions for table in filled):
            filled.append(Table([self.target], np.empty((0, 1))))
        return concatenate(filled, like)

    def _keyed(self, table: Table) -> Table:
        position = table.positions.get(self.options.row_id or "")
        return (
            table if position is None else with_column(table, ROW_KEY, _row_keys(table, position))
        )

    def without_keys(self, table: Table) -> Table:
        if ROW_KEY not in table.positions:
            return table
        return table.take_columns([at for at, name in enumerate(table.names) if name != ROW_KEY])

    def has_label(self, table: Table) -> Flags:
        if self.target not in table.positions:
            return np.zeros(table.n_rows, np.bool_)
        return ~np.isnan(table.column(table.positions[self.target]))

    def labelled(self, table: Table) -> Table:
        return where(table, self.has_label(table))

    def unlabelled(self, table: Table) -> Table:
        return where(table, ~self.has_label(table))

    def refuse_misfit(self, table: Table, needs_ids: bool = True) -> None:
        """Rows may lack their labels, but not by a slip that nobody would notice."""
        if self.target not in table.positions:
            extra = [name for name in table.names if name not in self.baseline.positions]
            respelled = any(name.strip().casefold() == self.target.casefold() for name in extra)
            if respelled or len(extra) == len(table.names):
                raise unknown_column(self.target, table.names, "target")
        row_id = self.options.row_id
        if needs_ids and row_id and not self.has_label(table).all():
            table.position(row_id, "row_id")

    def read(
        self, file: Path, options: ReadOptions | None, settings: Settings
    ) -> tuple[Table | None, list[Note]]:
        """A fetched file as it came, or None if it has no rows."""
        name = "source" + "".join(file.suffixes)
        try:
            read = read_file(file, name, options or ReadOptions(), settings, self.categories)
        except InputError as error:
            if isinstance(error, NoRows) or not file.stat().st_size:
                return None, []
            raise InputError(f"The source could not be read. {error} {OPTIONS_HINT}") from None
        self.refuse_misfit(read.table)
        return read.table, read.notes

    def notes(self, tables: Sequence[Table]) -> list[Note]:
        """What `join` passes over."""
        return passed_over(tables, self.like, {*self.baseline.names, *self.options.roles.values()})


def new_rows(file: Table, baseline: Table, earlier: Sequence[tuple[Table, int]]) -> Flags:
    """Flags the rows that no `earlier` table has. Each comes with its latest file's row count."""
    is_new, chance = np.ones(file.n_rows, bool), equal_chance(fingerprints(baseline))
    for seen, latest in earlier:
        if seen.positions.keys().isdisjoint(file.names):  # from before a wholly new baseline
            continue
        before, now = _fingerprints(seen, file)
        is_new &= unseen(now, before, latest, chance)
    return is_new


def remember(file: Table, seen: Table) -> Table:
    """`file`, after the latest rows of `seen` that it no longer lists."""
    before, now = _fingerprints(seen, file)
    dropped = np.flatnonzero(beyond(before, now))[-max(REMEMBERED_CELLS // len(file.names), 1) :]
    return concatenate([seen.take_rows(dropped), file], file)


def _fingerprints(seen: Table, file: Table) -> list[Fingerprints]:
    """By the columns that both have, so that one coming or going makes no old row new."""
    shared = [at for at, name in enumerate(file.names) if name in seen.positions]
    prints = fingerprints(concatenate([seen, file], file.take_columns(shared)))
    return np.split(prints, [seen.n_rows])

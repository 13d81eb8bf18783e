"""Brings batches and fetched files to the columns that a monitor watches."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from relief_core.data.notes import Note
from relief_core.data.table import ColumnType, Flags, Indices, Table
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
from relief_worker.monitors.novelty import beyond, equal_chance, fingerprints, unseen
from relief_worker.settings import Settings

# How much is remembered of the rows that a source no longer lists.
REMEMBERED_CELLS = 5_000_000
OPTIONS_HINT = "The monitor's `source_options` takes the fields of an upload."


def last(table: Table, count: int, before: int = 0) -> Table:
    """The last `count` rows, not counting the last `before`."""
    end = max(table.n_rows - before, 0)
    return table.take_rows(np.arange(max(end - count, 0), end))


def labelled(table: Table, target: str) -> Indices:
    if target not in table.positions:
        raise InputError(
            f"New rows need their labels. {unknown_column(target, table.names, 'target')}"
        )
    return np.flatnonzero(~np.isnan(table.column(table.positions[target])))


def categories(baseline: Table, request: ScoreRequest) -> dict[str, ColumnType]:
    """For the reader, which might take them for numbers in other rows."""
    frozen = freeze(baseline, request)
    return {frozen.names[position]: "categorical" for position in frozen.levels}


def for_window(request: ScoreRequest, window: Table, task: Task) -> ScoreRequest:
    """The baseline's request for a window in its place, which has only the watched columns."""
    others = {request.target, request.group, *request.exclude}
    changes = {
        "features": [name for name in window.names if name not in others],
        "exclude": [],
        "categorical": [name for name in request.categorical if name in window.positions],
        "min_variance": None,
        "task": task,
    }
    return request.model_copy(update=changes)


@dataclass(frozen=True)
class Frame:
    """The baseline, which fixes the watched columns and their types."""

    baseline: Table
    request: ScoreRequest
    run: Run

    @cached_property
    def like(self) -> Table:
        """Without identifiers, which an export may number afresh each time."""
        planned = plan(self.baseline, self.request)
        prepared = prepare(planned, self.run.part(0, 0))
        named = [self.request.target, self.request.group, *(planned.algorithm.multipliers or ())]
        positions = {self.baseline.positions[name] for name in named if name is not None}
        positions.update(prepared.columns.tolist(), prepared.constant.tolist())
        return freeze(self.baseline, self.request).take_columns(sorted(positions))

    def join(self, tables: Sequence[Table]) -> Table:
        """The labelled rows of `tables`, in turn."""
        table = concatenate(tables, self.like)
        rows = labelled(table, self.request.target)
        return table if len(rows) == table.n_rows else table.take_rows(rows)

    def read(
        self, file: Path, options: ReadOptions | None, settings: Settings
    ) -> tuple[Table | None, list[Note]]:
        """A fetched file as it came, or None if it has no rows."""
        types = categories(self.baseline, self.request)
        name = "source" + "".join(file.suffixes)
        try:
            read = read_file(file, name, options or ReadOptions(), settings, types)
        except InputError as error:
            if isinstance(error, NoRows) or not file.stat().st_size:
                return None, []
            raise InputError(f"The source could not be read. {error} {OPTIONS_HINT}") from None
        labelled(read.table, self.request.target)
        return read.table, read.notes

    def notes(self, tables: Sequence[Table]) -> list[Note]:
        """What `join` passes over."""
        return passed_over(tables, self.like, self.baseline)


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

"""The labelled rows of the baseline and the window in one table, of bounded size."""

from dataclasses import dataclass

import numpy as np

from relief_core.algorithms.sampling import draw
from relief_core.data.notes import Note, notes_on
from relief_core.data.table import Floats, Indices, Table
from relief_core.drift.alignment import concatenate, freeze, passed_over
from relief_core.job.request import WeighRequest
from relief_core.preparation.prepared import Prepared
from relief_core.preparation.target import Target, Task

# Each side gives as many rows as fit in the cells, within these bounds.
MOST_CELLS = 4_000_000
MOST_ROWS = 20_000
LEAST_ROWS = 1_000


@dataclass(frozen=True)
class Pool:
    """The baseline's rows, then from `split` on the window's, under the baseline's columns.

    `features` are the positions of the columns that the baseline scores. `request` names them and
    the task, so that nothing is inferred anew from other rows.
    """

    table: Table
    split: int
    request: WeighRequest
    features: Indices
    absent: frozenset[str]
    baseline_rows: int
    window_rows: int
    notes: list[Note]

    @property
    def baseline(self) -> Table:
        return self.table.take_rows(np.arange(self.split))

    @property
    def window(self) -> Table:
        return self.table.take_rows(np.arange(self.split, self.table.n_rows))

    @property
    def names(self) -> list[str]:
        return self.request.features or []


def pool_rows(baseline: Table, prepared: Prepared, window: Table, request: WeighRequest) -> Pool:
    """`prepared` is the baseline, prepared for `request`."""
    like = freeze(baseline, request)
    features = np.sort(np.concatenate([prepared.columns, prepared.constant]))
    names = [baseline.names[position] for position in features.tolist()]
    task = prepared.target.task
    targets = _targets(window, like, request.target)
    labelled = np.flatnonzero(np.isfinite(targets))

    most = int(np.clip(MOST_CELLS // max(len(names), 1), LEAST_ROWS, MOST_ROWS))
    before = prepared.rows[_sample(prepared.target.values, task, most, prepared.seed)]
    after = labelled[_sample(targets[labelled], task, most, prepared.seed)]
    fresh = window.take_rows(after)
    table = concatenate([baseline.take_rows(before), fresh], like)

    absent = frozenset(name for name in baseline.names if name not in window.positions)
    lacking = [name for name in (request.target, request.group) if name in absent]
    message = "The window lacks the target or group column: {}. Send it with every row."
    notes = passed_over([fresh], like, baseline) + notes_on(labels_absent=(lacking, message))
    if unlabelled := window.n_rows - len(labelled):
        message = (
            f"{unlabelled:,} of the window's rows have no '{request.target}' and do not count."
        )
        notes.append(Note(code="rows_dropped", message=message))
    if max(len(prepared.rows), len(labelled)) > most:
        message = (
            f"The check, weights included, used a sample: {len(before):,} rows of the baseline "
            f"and {len(after):,} of the window."
        )
        notes.append(Note(code="sampled", message=message))
    pinned = request.model_copy(update={"features": names, "task": task, "min_variance": None})
    return Pool(
        table, len(before), pinned, features, absent, len(prepared.rows), len(labelled), notes
    )


def _targets(window: Table, like: Table, name: str) -> Floats:
    if name not in window.positions:
        return np.full(window.n_rows, np.nan)
    return concatenate([window], like.take_columns([like.positions[name]])).column(0)


def _sample(targets: Floats, task: Task, size: int, seed: int) -> Indices:
    """A stratified sample in the order of the file, which may be the order of time."""
    if len(targets) <= size:
        return np.arange(len(targets))
    codes = np.unique(targets, return_inverse=True)[1].astype(np.float64)
    return np.sort(draw(Target(task, codes), size, seed).rows)

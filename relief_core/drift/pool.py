"""The rows of the baseline and of a window in one table, of bounded size."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from relief_core.algorithms.sampling import draw
from relief_core.data.table import Floats, Indices, Table
from relief_core.job.plan import plan
from relief_core.job.prepare import prepare
from relief_core.job.request import WeighRequest
from relief_core.preparation.missing_codes import find_codes
from relief_core.preparation.prepared import Prepared
from relief_core.preparation.target import Target, Task
from relief_core.runtime.run import Run


@dataclass(frozen=True)
class PooledRows:
    """The baseline's rows, then from `split` on the window's, under the baseline's columns.

    `features` are the positions of the monitored columns, and `absent` names the columns that the
    window lacks. `labelled` tells whether all of its rows have a target.
    """

    table: Table
    split: int
    request: WeighRequest
    features: Indices
    absent: frozenset[str]
    labelled: bool

    @property
    def window_rows(self) -> Indices:
        return np.arange(self.split, self.table.n_rows)

    @property
    def names(self) -> list[str]:
        return self.request.features or []

    def sides(self, name: str) -> list[Floats]:
        """One column, in the baseline and in the window."""
        return np.split(self.table.column(self.table.positions[name]), [self.split])

    def levels(self, name: str) -> Sequence[str] | None:
        return self.table.levels.get(self.table.positions[name])

    def prepare(self, run: Run) -> Prepared:
        """With every row. One without a target borrows the first, which no test here reads."""
        if (
            self.labelled
            and len((planned := plan(self.table, self.request)).rows) == self.table.n_rows
        ):
            return prepare(planned, run)
        named = [name for name in (self.request.target, self.request.group) if name is not None]
        labels = self.table.take_columns([self.table.positions[name] for name in named])
        cells = labels.dense(np.arange(len(named)))
        codes = find_codes(cells[:, 0]) if self.request.blanks_codes else []
        cells[np.isnan(cells[:, 0]) | np.isin(cells[:, 0], codes), 0] = cells[0, 0]
        return prepare(plan(self.table, self.request, Table(named, cells, labels.levels)), run)


def sample_rows(targets: Floats, task: Task, size: int, seed: int) -> Indices:
    """A stratified sample in the order of the file, which may be the order of time."""
    if len(targets) <= size:
        return np.arange(len(targets))
    codes = np.unique(targets, return_inverse=True)[1].astype(np.float64)
    return np.sort(draw(Target(task, codes), size, seed).rows)

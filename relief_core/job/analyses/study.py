"""A scored table, ready to be scored again on some of its rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np

from relief_core.data.notes import counted
from relief_core.data.table import Flags, Floats, Indices, Table
from relief_core.errors import InputError
from relief_core.job.analyses.options import Stability, Validation
from relief_core.job.analyses.splits import subsample
from relief_core.job.answer import Scored
from relief_core.job.request import ScoreRequest
from relief_core.preparation.prepared import Prepared
from relief_core.preparation.target import Target
from relief_core.runtime.run import Run
from relief_core.selection.rules import RankedFeatures, Selection
from relief_core.stats.association import MAX_LEVELS

# From some rows of the table and of the labels to their features in order.
ScorePart: TypeAlias = Callable[[Table, Table, ScoreRequest, Run], RankedFeatures]

_TARGET_BANDS = 5
_FEWEST_ROWS = 4
_MODEL_CELLS = 20_000_000
_MODEL_ROWS = (200, 10_000)


@dataclass(frozen=True)
class Study:
    """`labels` holds the target and then any groups. `categorical` flags the table's columns.

    Rows that share one of the `units` are copies, of one group or close in time.
    """

    table: Table
    labels: Table
    request: ScoreRequest
    selection: Selection
    columns: Indices
    categorical: Flags
    units: Indices
    strata: Indices
    score: ScorePart

    @classmethod
    def of(
        cls, scored: Scored, request: ScoreRequest, selection: Selection, score: ScorePart
    ) -> Self:
        prepared, ranked = scored.weighed.prepared, scored.ranked
        table, columns = prepared.table, np.sort(ranked.positions)
        categorical = np.zeros(len(table.names), dtype=np.bool_)
        categorical[ranked.positions] = ranked.categorical
        # What was inferred from the whole table must not be inferred otherwise from a part.
        settled = {
            "task": prepared.target.task,
            "features": [table.names[position] for position in columns.tolist()],
            "exclude": [],
            "min_variance": None,
            "significance": selection.rule == "significant" or request.order == "z_score",
            **dict.fromkeys(["validation", "stability", "comparison"], False),
        }
        return cls(
            table=table,
            labels=_labels(prepared, request),
            request=request.model_copy(update=settled),
            selection=selection,
            columns=columns,
            categorical=categorical,
            units=scored.dependence.units,
            strata=_strata(prepared.target),
            score=score,
        )

    @property
    def target(self) -> Floats:
        return self.labels.column(0)

    @property
    def has_classes(self) -> bool:
        return self.request.task == "classification"

    @property
    def n_units(self) -> int:
        return int(self.units.max()) + 1

    def names(self, positions: Indices) -> list[str]:
        return [self.table.names[position] for position in positions.tolist()]

    def take(self, rows: Indices) -> Self:
        return replace(
            self,
            table=self.table.take_rows(rows),
            labels=self.labels.take_rows(rows),
            units=np.unique(self.units[rows], return_inverse=True)[1],
            strata=self.strata[rows],
        )

    def for_models(self, rng: np.random.Generator, at_most: int | None = None) -> Self:
        """All the rows, or a stratified sample that models can be trained on in bounded time."""
        levels = self.table.levels.values()
        width = len(self.columns) + sum(min(len(labels), MAX_LEVELS) for labels in levels)
        n_rows = self.table.n_rows
        wanted = min(affordable_rows(width), at_most or n_rows)
        if wanted >= n_rows:
            return self
        return self.take(subsample(np.arange(n_rows), self.strata, wanted / n_rows, rng))

    def ranked(self, analysis: str, run: Run) -> RankedFeatures:
        """Weighs these rows afresh, and tests them if the selection rule reads the test."""
        try:
            return self.score(self.table, self.labels, self.request, run)
        except InputError as error:
            raise InputError(
                f"`{analysis}` scores parts of the table, and one could not be scored. Add rows "
                f"or groups, or leave `{analysis}` out. Of that part: {error}"
            ) from error


def affordable_rows(width: int) -> int:
    return int(np.clip(_MODEL_CELLS // width, *_MODEL_ROWS))


def check_folds(target: Target, options: Validation) -> None:
    if target.n_rows < 2 * options.folds:
        raise InputError(
            f"`validation` with {options.folds} folds needs {2 * options.folds} rows with a "
            f"target, and there are {target.n_rows}. Lower `folds`, or leave `validation` out."
        )
    if np.sort(np.unique(target.values, return_counts=True)[1])[:-1].sum() < 2:
        raise InputError(
            "`validation` cannot learn and test on a target that is the same in all rows but one. "
            "Add rows, or leave `validation` out."
        )


def check_subsamples(target: Target, options: Stability) -> None:
    if (rows := int(options.fraction * target.n_rows)) < _FEWEST_ROWS:
        raise InputError(
            f"`stability` would score subsamples of {counted(rows, 'row')}, and needs "
            f"{_FEWEST_ROWS}. Raise `fraction`, or leave `stability` out."
        )


def _labels(prepared: Prepared, request: ScoreRequest) -> Table:
    target = prepared.target
    levels = {0: target.labels} if target.task == "classification" else {}
    if request.group is None or prepared.groups is None:
        return Table([request.target], target.values[:, None], levels)
    values = np.column_stack([target.values, prepared.groups])
    return Table([request.target, request.group], values, levels)


def _strata(target: Target) -> Indices:
    if target.task == "classification":
        return target.classes
    # Counting from both ends gives a target that is mostly one value a band for the rest.
    edges = np.quantile(target.values, np.arange(1, _TARGET_BANDS) / _TARGET_BANDS)
    return np.searchsorted(edges, target.values) + np.searchsorted(edges, target.values, "right")

"""What each step of a job should take, which sets its cost and the pace of its progress."""

from dataclasses import replace
from typing import Literal, TypeAlias

from relief_core.job.analyses.options import Stability, Validation, options_of
from relief_core.job.analyses.study import affordable_rows, check_folds, check_subsamples
from relief_core.job.plan import Plan
from relief_core.job.request import ScoreRequest
from relief_core.runtime.cost import SECONDS_PER_CELL, SHARD_SECONDS, Cost
from relief_core.runtime.run import Run
from relief_core.selection.gain import gain_seconds
from relief_core.stats.pairs import MOST_ROWS, scan_seconds
from relief_core.stats.significance import LOCAL_CELLS, LOCAL_ROWS, MARGINAL_ROWS

JobStep: TypeAlias = Literal[
    "weights",
    "pairs",
    "significance",
    "gain",
    "explanation",
    "validation",
    "selection",
    "stability",
    "comparison",
]

# Rough figures for one core, like those in `cost`.
_SECONDS_PER_LOCALLY_TESTED_CELL = 1e-7
_SECONDS_PER_PRODUCT = 5e-11
_SECONDS_TO_LOAD_MODELS = 1.0
_MODELS_PER_FOLD = 15
_SECONDS_PER_MODEL_ROW = {"linear": 1e-5, "knn": 1e-5, "svm": 1e-4, "forest": 3e-4}
_SECONDS_PER_COMPARED_CELL = 2e-6
_BYTES_PER_MODEL_CELL = 32
_BYTES_PER_PAIRED_CELL = 2


class Budget:
    """Refuses an analysis for which there are too few rows."""

    def __init__(self, planned: Plan, request: ScoreRequest) -> None:
        self._weights, self._target = planned.cost, planned.target
        self._rows, self._width = planned.target.n_rows, len(planned.candidates)
        self._model_rows = min(self._rows, affordable_rows(self._width))
        self._request = request
        self._seconds: dict[JobStep, float] = {
            "weights": self._weights.seconds,
            "pairs": self._pairs(self._rows),
            "significance": self._test(self._rows) if request.significance else 0,
            "gain": self._gain(self._rows),
            "explanation": self._gain(self._rows) / 3,
            "validation": self._validation() if request.validation else 0,
            "selection": self._redundancy() if request.selection.max_correlation else 0,
            "stability": self._stability() if request.stability else 0,
            "comparison": self._comparison() if request.comparison else 0,
        }

    @property
    def cost(self) -> Cost:
        needed = self._weights.bytes
        if self._request.stability:
            needed *= 2
        if self._request.validation or self._request.comparison:
            needed += _BYTES_PER_MODEL_CELL * self._model_rows * self._width
        if self._seconds["pairs"]:
            needed += _BYTES_PER_PAIRED_CELL * min(self._rows, MOST_ROWS) * self._width
        shareable = self._weights.shareable or self.shares_pairs
        return Cost(sum(self._seconds.values()), needed, shareable)

    @property
    def shares_pairs(self) -> bool:
        return self._seconds["pairs"] > 2 * SHARD_SECONDS

    def part(self, step: JobStep, run: Run) -> Run:
        """Other processes help with the weights and the pairs, which they find by their keys."""
        seconds = list(self._seconds.values())
        start = sum(seconds[: list(self._seconds).index(step)])
        part = run.part(start / sum(seconds), (start + self._seconds[step]) / sum(seconds))
        if step == "pairs":
            return replace(part, key=f"{run.key}/pairs")
        return replace(run, report=part.report) if step == "weights" else part.alone()

    def _pairs(self, rows: float) -> float:
        scope = self._request.pair_scope
        return scan_seconds(int(rows), self._width, scope) if scope else 0

    def _gain(self, rows: float) -> float:
        return gain_seconds(int(rows), self._width) if self._request.needs_gain else 0

    def _test(self, rows: float) -> float:
        alone = min(rows, MARGINAL_ROWS[1]) * self._width * SECONDS_PER_CELL
        local_cells = min(min(rows, LOCAL_ROWS) * self._width, LOCAL_CELLS)
        return alone + local_cells * _SECONDS_PER_LOCALLY_TESTED_CELL

    def _scoring_again(self, rows: float) -> float:
        tested = self._request.selection.resolved(self._request.default_rule).rule == "significant"
        weights = self._weights.seconds * (rows / self._rows) ** 2
        return (
            weights
            + rows * self._width * SECONDS_PER_CELL
            + tested * self._test(rows)
            + self._pairs(rows)
            + self._gain(rows)
        )

    def _validation(self) -> float:
        options = options_of(self._request.validation, Validation)
        check_folds(self._target, options)
        per_row = _SECONDS_PER_MODEL_ROW[options.model] * (1 + self._width / 500)
        models = _MODELS_PER_FOLD * self._model_rows * per_row
        per_fold = self._scoring_again(self._model_rows) + models
        return _SECONDS_TO_LOAD_MODELS + options.folds * per_fold

    def _redundancy(self) -> float:
        """As if the rule kept a third of the features."""
        return self._model_rows * (self._width / 3) ** 2 * _SECONDS_PER_PRODUCT

    def _stability(self) -> float:
        options = options_of(self._request.stability, Stability)
        check_subsamples(self._target, options)
        return options.subsamples * self._scoring_again(options.fraction * self._rows)

    def _comparison(self) -> float:
        per_row = 2 * _SECONDS_PER_MODEL_ROW["forest"] + self._width * _SECONDS_PER_COMPARED_CELL
        return _SECONDS_TO_LOAD_MODELS + self._model_rows * per_row

"""Cross-validation in which nothing is learnt from the rows that are predicted.

Each fold ranks, selects, imputes and scales on its own training rows. Scores pool the predictions
of all folds, so that a class too rare to reach every fold is still scored fairly.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from relief_core.data.table import Floats, Indices
from relief_core.errors import InputError
from relief_core.job.analyses.design import encode
from relief_core.job.analyses.lasso import unused_by_lasso
from relief_core.job.analyses.models import MAX_SVM_ROWS, new_model, outcomes, predict, train
from relief_core.job.analyses.options import Validation
from relief_core.job.analyses.results import Score, ValidationResult
from relief_core.job.analyses.splits import assign_folds, generator
from relief_core.job.analyses.study import Study
from relief_core.runtime.run import Run
from relief_core.selection.choice import choose
from relief_core.selection.rules import RankedFeatures, soft_factors

_CURVE_POINTS = 12
# Folds share training rows, so scores vary more than their standard errors say, and the best of a
# dozen is taken. Three errors let 7% of pure noise through.
_ERRORS_ABOVE_CHANCE = 4


@dataclass(frozen=True)
class _Judge:
    """Scores predictions as the rows' summed gain over their summed weight.

    For balanced accuracy a row weighs one over the size of its class, and gains that if it is
    right. For R² it weighs its squared deviation, and gains that less its squared error.
    """

    study: Study
    target: Floats
    weights: Floats
    chance: float

    @classmethod
    def of(cls, study: Study) -> "_Judge":
        target = outcomes(study)
        if not study.has_classes:
            return cls(study, target, target**2, 0.0)
        _, classes, sizes = np.unique(target, return_inverse=True, return_counts=True)
        return cls(study, target, 1 / sizes[classes], 1 / len(sizes))

    def gains(self, rows: Indices, predicted: Floats | None) -> Floats:
        """Without a prediction, what guessing would gain."""
        if predicted is None:
            return self.weights[rows] * self.chance
        if self.study.has_classes:
            return self.weights[rows] * np.equal(predicted, self.target[rows])
        return self.weights[rows] - (predicted - self.target[rows]) ** 2

    def score(self, n_features: float, gains: Floats, rows: Indices) -> Score:
        """The error is that of a ratio of sums over independent units."""
        total = self.weights[rows].sum() or 1.0
        mean = gains[rows].sum() / total
        residuals = np.bincount(self.study.units[rows], (gains - mean * self.weights)[rows])
        error = np.linalg.norm(residuals) / total
        return Score(n_features=float(n_features), mean=float(mean), standard_error=float(error))

    def curve(self, sizes: list[int], gains: Floats, rows: Indices) -> list[Score]:
        return [self.score(size, gain, rows) for size, gain in zip(sizes, gains, strict=True)]

    def best_size(self, curve: list[Score]) -> int:
        best = max(curve, key=lambda score: score.mean)
        if best.mean - _ERRORS_ABOVE_CHANCE * best.standard_error <= self.chance:
            return 0
        return int(next(s.n_features for s in curve if s.mean >= best.mean - best.standard_error))


@dataclass(frozen=True)
class _Fold:
    judge: _Judge
    options: Validation
    training: Indices
    testing: Indices

    def rank(self, sizes: list[int], run: Run) -> tuple[RankedFeatures, Floats]:
        """The ranking, and the test rows' gains at each size, with all, and with all weighted."""
        study = self.judge.study
        ranked = study.take(self.training).ranked("validation", run.part(0, 0.4))
        design = encode(study, ranked.positions, self.training)
        gains = {}
        all_sizes = sorted({*sizes, len(study.columns)})
        for done, size in enumerate(all_sizes, 1):
            gains[size] = self._gains(design.of(ranked.positions[:size]), run)
            run.report(0.4 + 0.6 * done / (len(all_sizes) + 1))
        factors = np.ones(len(study.table.names), dtype=np.float32)
        factors[ranked.positions] = soft_factors(ranked.weights)
        weighted = self._gains(design.matrix * factors[design.owners], run)
        return ranked, np.array([*map(gains.get, sizes), gains[len(study.columns)], weighted])

    def select(self, ranked: RankedFeatures, run: Run) -> tuple[int, Floats]:
        """How many features the job's selection keeps here, and the test rows' gains with them."""
        seen = self.judge.study.take(self.training)
        choice = choose(seen.selection, ranked, seen.table, run)
        if self.options.lasso:
            choice = choice.without(
                unused_by_lasso(seen, choice.selected, self.options.random_state)
            )
        if not len(choice.selected):
            return 0, self.judge.gains(self.testing, None)
        design = encode(self.judge.study, choice.selected, self.training)
        return len(choice.selected), self._gains(design.matrix, run)

    def _gains(self, matrix: NDArray[np.float32], run: Run) -> Floats:
        options, has_classes = self.options, self.judge.study.has_classes
        # Of tied neighbours scikit-learn takes the first, which in a sorted file share one class.
        rows = generator(options.random_state).permutation(self.training)
        known = self.judge.target[rows]
        model = new_model(options.model, has_classes, len(known), options.random_state, run.threads)
        train(model, matrix[rows], known)
        return self.judge.gains(self.testing, predict(model, matrix[self.testing], known))


def validate(study: Study, options: Validation, run: Run) -> ValidationResult:
    rng = generator(options.random_state)
    study = study.for_models(rng, MAX_SVM_ROWS if options.model == "svm" else None)
    judge, width = _Judge.of(study), len(study.columns)
    folds, sizes = _folds(judge, options, rng), _sizes(options, width)
    gains, rankings = np.empty((len(sizes) + 2, study.table.n_rows)), []
    for fold, part in zip(folds, _parts(run.part(0, 0.9), len(folds)), strict=True):
        ranked, gains[:, fold.testing] = fold.rank(sizes, part)
        rankings.append(ranked)
    everyone = np.arange(study.table.n_rows)
    curve = judge.curve(sizes, gains[:-2], everyone)
    return ValidationResult(
        **options.model_dump(exclude={"sizes", "folds"}),
        sizes=sizes,
        folds=len(folds),
        metric="balanced_accuracy" if study.has_classes else "r2",
        chance=judge.chance,
        rows_used=study.table.n_rows,
        curve=curve,
        best_size=judge.best_size(curve),
        all_features=judge.score(width, gains[-2], everyone),
        selection=_score_selection(folds, rankings, sizes, gains[:-2], run.part(0.9, 1)),
        soft_weighted=judge.score(width, gains[-1], everyone),
        pruned=[],
    )


def _score_selection(
    folds: list[_Fold],
    rankings: list[RankedFeatures],
    sizes: list[int],
    curve_gains: Floats,
    run: Run,
) -> Score:
    judge = folds[0].judge
    gains, counts = np.empty(len(judge.target)), []
    for fold, ranked, part in zip(folds, rankings, _parts(run, len(folds)), strict=True):
        # A size chosen on this fold's own scores would flatter the rule `cross_validated`.
        size = judge.best_size(judge.curve(sizes, curve_gains, fold.training))
        count, gains[fold.testing] = fold.select(replace(ranked, validated_size=size), part)
        counts.append(count)
        part.report(1.0)
    return judge.score(sum(counts) / len(counts), gains, np.arange(len(gains)))


def _folds(judge: _Judge, options: Validation, rng: np.random.Generator) -> list[_Fold]:
    """With fewer groups than folds, each group is a fold."""
    study = judge.study
    if study.n_units < 2:
        raise InputError("`validation` needs rows from at least two groups. Add rows of others.")
    numbers = assign_folds(study.units, study.strata, options.folds, rng)
    return [
        _Fold(judge, options, np.flatnonzero(numbers != number), np.flatnonzero(numbers == number))
        for number in range(numbers.max() + 1)
    ]


def _sizes(options: Validation, width: int) -> list[int]:
    """By default every small size, and then steps of equal ratio."""
    spread = np.geomspace(1, width, _CURVE_POINTS).round().astype(int).tolist()
    return sorted({min(size, width) for size in options.sizes or [2, 3, 4, 5, *spread]})


def _parts(run: Run, count: int) -> list[Run]:
    return [run.part(done / count, (done + 1) / count) for done in range(count)]

"""What a baseline teaches: which columns matter, a stand-in model, and how well models do on it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from relief_core.data.table import Floats, Indices, Table
from relief_core.drift.losses import Loss, Predictions
from relief_core.drift.options import DriftOptions
from relief_core.drift.skill import TrackRecord
from relief_core.drift.stand_in import FOLDS, StandInModel
from relief_core.drift.units import baseline_clusters
from relief_core.job.plan import plan
from relief_core.job.prepare import prepare
from relief_core.job.request import WeighRequest
from relief_core.preparation.prepared import Prepared
from relief_core.runtime.run import Run
from relief_core.selection.gain import rank_by_gain
from relief_core.stats.dependence import Dependence, find_dependence
from relief_core.stats.pairs import find_pairs, scan_seconds
from relief_core.stats.significance import assess

# Every check learns anew, so the scan for pairs is left out where it would take longer than this.
PAIRS_SECONDS = 1.0
MOST_RELATED = 200
LEAST_SKILL = 0.01
# Each fold must reach into every season, so blocks of time are cut until there are this many.
FOLD_BLOCKS = 50


@dataclass(frozen=True)
class Models:
    """`p_values` are those of the test against noise, for the columns that stand out most.

    `units` number the baseline's rows that belong together. `predictions` are the user's own, with
    their `predictions_record`.
    """

    dependence: Dependence
    units: Indices
    p_values: dict[str, float]
    loss: Loss
    stand_in: StandInModel
    record: TrackRecord
    predictions: Predictions | None
    predictions_record: TrackRecord | None

    @property
    def has_skill(self) -> bool:
        return bool(self.stand_in.emphasis) and self.record.skill >= LEAST_SKILL

    def losses(self, neighbours: Any, targets: Floats) -> Floats:
        return self.loss.of_votes(self.loss.votes(neighbours), targets)


def learn(
    baseline: Table, request: WeighRequest, options: DriftOptions, weights: Floats, run: Run
) -> Models:
    """From the `features` of `request`. `weights` are by column of the baseline."""
    prepared = prepare(plan(baseline, request), run.part(0, 0))
    dependence = find_dependence(prepared)
    emphasis, p_values = _choose_features(prepared, dependence, weights, run.part(0, 0.7))
    stand_in = StandInModel(baseline, _folds(dependence, prepared.seed), emphasis)
    neighbours = stand_in.neighbours(baseline, np.arange(baseline.n_rows), run.part(0.7, 1))

    targets, units = (
        baseline.column(baseline.positions[request.target]),
        baseline_clusters(dependence),
    )
    loss = Loss(prepared.target.task, targets).fitted(neighbours)
    losses = loss.of_votes(loss.votes(neighbours), targets)
    # The risk inflation criterion: what choosing that many of the features can gain by luck.
    luck = 2 * len(emphasis) * np.log(max(prepared.space.n_features, 1)) / baseline.n_rows
    record = TrackRecord.of(losses, neighbours, units, float(luck * losses.mean()))
    predictions = theirs = None
    if options.prediction:
        predictions = Predictions.of(baseline, options.prediction, request.target, loss)
        theirs = TrackRecord.of(predictions.losses(baseline), neighbours, units)
    return Models(dependence, units, p_values, loss, stand_in, record, predictions, theirs)


def _choose_features(
    prepared: Prepared, dependence: Dependence, weights: Floats, run: Run
) -> tuple[dict[str, float], dict[str, float]]:
    """The shortlist with each feature's emphasis, and the smallest p-values."""
    if not prepared.space.n_features:
        return {}, {}
    names, quick = (
        prepared.names,
        scan_seconds(len(prepared.rows), len(prepared.names), "all") < PAIRS_SECONDS,
    )
    pairs = find_pairs(prepared, dependence, "all" if quick else None, run.part(0, 0.2))
    p_values = assess(prepared, dependence, pairs, run.part(0.2, 0.5)).p_values
    gains = rank_by_gain(
        prepared, dependence, weights[prepared.columns], pairs, run.part(0.5, 0.5), searched=0
    )
    emphasis = {
        names[f]: factor
        for f, factor in zip(gains.shortlist.tolist(), gains.sharpness, strict=True)
    }
    return emphasis, {
        names[f]: float(p_values[f]) for f in p_values.argsort()[:MOST_RELATED].tolist()
    }


def _folds(dependence: Dependence, seed: int) -> Indices:
    """Rows that belong together share a fold. Blocks of time are dealt in turn."""
    longest = max(len(dependence.distinct) // FOLD_BLOCKS, 1)
    units = baseline_clusters(dependence, longest)
    if units.max() < FOLDS:  # a few rows, many times over
        units = np.arange(len(units))
    count = int(units.max()) + 1
    order = (
        np.arange(count) if dependence.ordered else np.random.default_rng(seed).permutation(count)
    )
    return order[units] % FOLDS

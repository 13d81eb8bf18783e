"""A job from top to bottom. HTTP and the selectors both come through here.

The analyses that train models are imported where they are used, since scikit-learn takes a second
to load.
"""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np

from relief_core.data.notes import listed
from relief_core.data.table import Table
from relief_core.errors import InputError
from relief_core.job.analyses.options import Comparison, Stability, Validation, options_of
from relief_core.job.analyses.stability import measure_stability
from relief_core.job.analyses.study import Study
from relief_core.job.answer import Answer, Scored
from relief_core.job.budget import Budget
from relief_core.job.plan import Plan, plan
from relief_core.job.prepare import prepare
from relief_core.job.request import ScoreRequest, WeighRequest
from relief_core.job.result import Ranking
from relief_core.job.weights import ColumnWeights, weigh_columns
from relief_core.runtime.algebra import serial_algebra
from relief_core.runtime.cost import Cost
from relief_core.runtime.run import Run
from relief_core.selection.choice import choose
from relief_core.selection.explanation import explain
from relief_core.selection.gain import rank_by_gain
from relief_core.selection.ranking import rank_columns
from relief_core.selection.rules import RankedFeatures
from relief_core.stats.dependence import Dependence, find_dependence
from relief_core.stats.pairs import PairScan, find_pairs
from relief_core.stats.significance import assess

PREPARATION_SHARE = 0.03


def check(table: Table, request: ScoreRequest) -> Cost:
    """Refuses what is knowable at submission, from the names, levels and target alone."""
    return Budget(plan(table, request), request).cost


def score(table: Table, request: ScoreRequest, run: Run) -> Ranking:
    """The result that HTTP returns."""
    ranking = run_job(table, request, run).to_ranking(request)
    run.report(1.0)
    return ranking


def weigh(table: Table, request: WeighRequest, run: Run) -> ColumnWeights:
    """The weights alone."""
    return _weigh(plan(table, request), run)


def assist(table: Table, request: ScoreRequest, run: Run) -> None:
    """The steps that other processes help with: the weights, and a long scan for pairs."""
    planned = plan(table, request)
    budget = Budget(planned, request)
    prepared = _weigh(planned, budget.part("weights", run)).prepared
    if budget.shares_pairs:
        find_pairs(
            prepared, find_dependence(prepared), request.pair_scope, budget.part("pairs", run)
        )


def run_job(table: Table, request: ScoreRequest, run: Run, labels: Table | None = None) -> Answer:
    """`labels` holds the target and group columns, where `table` does not."""
    planned = plan(table, request, labels)
    budget = Budget(planned, request)
    with serial_algebra() if request.needs_dependence else nullcontext():
        scored = _score_features(planned, request, budget, run)
    ranked, selection = scored.ranked, request.selection.resolved(request.default_rule)

    explanation = None
    if request.needs_gain:
        prepared, part = scored.weighed.prepared, budget.part("explanation", run)
        explanation = explain(prepared, scored.gains, scored.pairs, request.target, part)

    validation = stability = comparison = None
    if request.validation or request.stability or request.comparison:
        study = Study.of(scored, request, selection, score_part)

    if request.validation:
        from relief_core.job.analyses.validation import validate

        options = options_of(request.validation, Validation)
        validation = validate(study, options, budget.part("validation", run))
        ranked = replace(ranked, validated_size=validation.best_size)

    choice = choose(selection, ranked, table, budget.part("selection", run))

    if validation and validation.lasso:
        from relief_core.job.analyses.lasso import unused_by_lasso

        pruned = unused_by_lasso(study, choice.selected, validation.random_state)
        validation = validation.model_copy(update={"pruned": study.names(pruned)})
        choice = choice.without(pruned)

    if request.stability:
        subsamples = options_of(request.stability, Stability)
        stability = measure_stability(study, ranked, subsamples, budget.part("stability", run))

    if request.comparison:
        from relief_core.job.analyses.comparison import compare

        seeded, part = options_of(request.comparison, Comparison), budget.part("comparison", run)
        comparison = compare(study, ranked, choice.selected, seeded, part)

    return Answer(scored, explanation, selection, choice, validation, stability, comparison)


def _score_features(planned: Plan, request: ScoreRequest, budget: Budget, run: Run) -> Scored:
    """Weighs, tests and ranks."""
    weighed = _weigh(planned, budget.part("weights", run))
    prepared = weighed.prepared
    if not len(weighed.ranking):
        left_out = [f"{column.name} ({column.reason})" for column in prepared.excluded]
        raise InputError(
            f"No column is left to score, as all were excluded: {listed(left_out)}. Name an "
            "identifier in `features` to keep it, or relax `min_variance` or `max_missing`."
        )

    dependence, pairs = Dependence(np.arange(prepared.target.n_rows)), PairScan()
    if request.needs_dependence:
        part = budget.part("pairs", run)
        dependence = find_dependence(prepared, run=part.part(0, 0))
        pairs = find_pairs(prepared, dependence, request.pair_scope, part)

    significance = None
    if request.significance:
        tested = assess(prepared, dependence, pairs, budget.part("significance", run))
        significance = tested.by_column(prepared)

    gains = None
    if request.needs_gain and len(prepared.columns):
        weights, part = weighed.weights[prepared.columns], budget.part("gain", run)
        z_scores = significance.z_scores[prepared.columns] if significance else None
        gains = rank_by_gain(prepared, dependence, weights, pairs, part, z_scores)

    order = rank_columns(request.order, prepared, weighed.ranking, gains, significance)
    shortlist = prepared.columns[gains.shortlist] if gains else order[:0]
    ranked = RankedFeatures(
        positions=order,
        categorical=planned.categorical[order],
        weights=weighed.weights[order],
        dropped_in=weighed.dropped_in[order],
        q_values=significance.q_values[order] if significance else None,
        shortlisted=np.isin(order, shortlist) if request.needs_gain else None,
    )
    return Scored(weighed, dependence, pairs, significance, gains, ranked)


def _weigh(planned: Plan, run: Run) -> ColumnWeights:
    prepared = prepare(planned, run.part(0, 0))
    return weigh_columns(prepared, planned.algorithm, run.part(PREPARATION_SHARE, 1))


def score_part(table: Table, labels: Table, request: ScoreRequest, run: Run) -> RankedFeatures:
    """What an analysis repeats on some of the rows."""
    planned = plan(table, request, labels)
    with serial_algebra():
        return _score_features(planned, request, Budget(planned, request), run).ranked

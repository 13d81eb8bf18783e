"""A whole job, from a table and a request to the result that HTTP returns."""

from dataclasses import replace

import numpy as np

from relief_core.data.table import Table
from relief_core.job.analyses.options import Stability, Validation, options_of
from relief_core.job.analyses.study import check_folds, check_subsamples
from relief_core.job.budget import Budget
from relief_core.job.decision import choose
from relief_core.job.outcome import Outcome, solve
from relief_core.job.plan import plan
from relief_core.job.request import ScoreRequest
from relief_core.job.result import Feature, Ranking, RedundantGroup, SignificanceSummary
from relief_core.runtime.cost import Cost
from relief_core.runtime.run import Run
from relief_core.selection.rules import (
    FALSE_DISCOVERY_RATE,
    Evidence,
    Selection,
    missing_evidence,
    shares_of,
)


def check(table: Table, request: ScoreRequest) -> Cost:
    """Refuses what is knowable at submission, from the names, levels and target alone."""
    return _budget(table, request).cost


def score(table: Table, request: ScoreRequest, run: Run) -> Ranking:
    outcome = solve(table, request, _budget(table, request).divide(run))
    weighing = outcome.findings.weighing
    ranking = Ranking(
        target=request.target,
        task=weighing.problem.target.task,
        algorithm=weighing.algorithm,
        rows_used=weighing.problem.target.n_rows,
        selection=outcome.selection,
        selected=[table.names[position] for position in outcome.choice.selected.tolist()],
        features=_features(table, outcome),
        redundant_groups=[
            RedundantGroup(kept=kept, redundant=redundant)
            for kept, redundant in outcome.choice.groups(table.names).items()
        ],
        excluded=weighing.problem.excluded,
        notes=outcome.notes,
        significance=_summary(outcome),
        validation=outcome.validation,
        stability=outcome.stability,
        comparison=outcome.comparison,
    )
    run.report(1.0)
    return ranking


def reselect(ranking: Ranking, selection: Selection, table: Table | None = None) -> list[str]:
    """The features that another selection keeps. Only `max_correlation` needs the table.

    Without a rule, `selection` amends the job's own. Only the job's own is pruned by Lasso.
    """
    if selection.rule is None:
        selection = ranking.selection.model_copy(update=selection.model_dump(exclude_none=True))
    assert selection.rule is not None
    selection = selection.resolved(selection.rule)
    if selection == ranking.selection:
        return ranking.selected
    if selection.rule == "survivors" and ranking.algorithm.name != "turf":
        raise missing_evidence(selection.rule)
    names = [feature.name for feature in ranking.features]
    evidence = _evidence(ranking)
    if table and selection.max_correlation:
        positions = np.array([table.position(name, "features") for name in names])
        evidence, names = replace(evidence, positions=positions), list(table.names)
    return [names[position] for position in choose(selection, evidence, table, Run()).selected]


def _budget(table: Table, request: ScoreRequest) -> Budget:
    planned = plan(table, request)
    if request.validation:
        check_folds(planned.target, options_of(request.validation, Validation))
    if request.stability:
        check_subsamples(planned.target, options_of(request.stability, Stability))
    return Budget(planned, request)


def _features(table: Table, outcome: Outcome) -> list[Feature]:
    evidence, significance = outcome.findings.evidence, outcome.findings.significance
    order, leader_of = evidence.positions, outcome.choice.redundant
    columns = {
        "name": [table.names[position] for position in order.tolist()],
        "type": np.where(evidence.categorical, "categorical", "numeric").tolist(),
        "weight": evidence.weights.tolist(),
        "rank": range(1, len(order) + 1),
        "share": shares_of(evidence.weights).tolist(),
        "selected": np.isin(order, outcome.choice.selected).tolist(),
        "dropped_in_round": [number or None for number in evidence.dropped_in.tolist()],
        "redundant_with": [
            table.names[leader_of[position]] if position in leader_of else None
            for position in order.tolist()
        ],
    }
    if significance:
        columns["z_score"] = significance.z_scores[order].tolist()
        columns["p_value"] = significance.p_values[order].tolist()
        columns["q_value"] = significance.q_values[order].tolist()
    return [
        Feature.model_validate(dict(zip(columns, values, strict=True)))
        for values in zip(*columns.values(), strict=True)
    ]


def _summary(outcome: Outcome) -> SignificanceSummary | None:
    significance = outcome.findings.significance
    if significance is None:
        return None
    z_scores = significance.z_scores[significance.q_values <= FALSE_DISCOVERY_RATE]
    return SignificanceSummary(
        tested=len(outcome.findings.weighing.problem.columns),
        significant=len(z_scores),
        z_cut=float(z_scores.min()) if len(z_scores) else None,
    )


def _evidence(ranking: Ranking) -> Evidence:
    features = ranking.features
    q_values = [feature.q_value for feature in features]
    return Evidence(
        positions=np.arange(len(features)),
        categorical=np.array([feature.type == "categorical" for feature in features]),
        weights=np.array([feature.weight for feature in features]),
        dropped_in=np.array([feature.dropped_in_round or 0 for feature in features]),
        q_values=None if None in q_values else np.array(q_values),
        validated_size=ranking.validation.best_size if ranking.validation else None,
    )

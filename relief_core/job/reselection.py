"""Another selection from a finished job, which scores nothing again."""

from dataclasses import replace

import numpy as np

from relief_core.data.table import Table
from relief_core.job.result import Ranking
from relief_core.runtime.run import Run
from relief_core.selection.choice import choose
from relief_core.selection.rules import RankedFeatures, Selection, missing_evidence


def amended(ranking: Ranking, selection: Selection) -> Selection:
    """Without a rule, `selection` amends the job's own."""
    if selection.rule is None:
        selection = ranking.selection.model_copy(update=selection.model_dump(exclude_none=True))
    assert selection.rule is not None
    return selection.resolved(selection.rule)


def reselect(ranking: Ranking, selection: Selection, table: Table | None = None) -> list[str]:
    """The features that another selection keeps. Only `max_correlation` needs the table.

    Only the job's own is pruned by Lasso.
    """
    selection = amended(ranking, selection)
    if selection == ranking.selection:
        return ranking.selected
    if selection.rule == "survivors" and ranking.algorithm.name != "turf":
        raise missing_evidence(selection.rule)
    names = [feature.name for feature in ranking.features]
    ranked = _ranked(ranking)
    if table and selection.max_correlation:
        positions = np.array([table.position(name, "features") for name in names])
        ranked, names = replace(ranked, positions=positions), list(table.names)
    return [names[position] for position in choose(selection, ranked, table, Run()).selected]


def _ranked(ranking: Ranking) -> RankedFeatures:
    features = ranking.features
    names, shortlist = [feature.name for feature in features], ranking.shortlist
    q_values = [feature.q_value for feature in features]
    return RankedFeatures(
        positions=np.arange(len(features)),
        categorical=np.array([feature.type == "categorical" for feature in features]),
        weights=np.array([feature.weight for feature in features]),
        dropped_in=np.array([feature.dropped_in_round or 0 for feature in features]),
        q_values=None if None in q_values else np.array(q_values),
        shortlisted=None if shortlist is None else np.array([name in shortlist for name in names]),
        validated_size=ranking.validation.best_size if ranking.validation else None,
    )

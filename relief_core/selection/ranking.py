"""The order of the features, by whichever score the job ranks them."""

from typing import Literal, TypeAlias

import numpy as np

from relief_core.algorithms.base import best_first
from relief_core.data.table import Indices
from relief_core.preparation.prepared import Prepared
from relief_core.selection.gain import Gains
from relief_core.stats.significance import Significance

RankBy: TypeAlias = Literal["gain", "weight", "z_score"]


def rank_columns(
    rank_by: RankBy,
    prepared: Prepared,
    by_weight: Indices,
    gains: Gains | None,
    significance: Significance | None,
) -> Indices:
    """Positions in the table, best first. By gain or z-score, constant columns come last."""
    if rank_by == "gain" and gains:
        order = gains.order
    elif rank_by == "z_score" and significance:
        order = best_first(significance.z_scores[prepared.columns], prepared.names)
    else:
        return by_weight
    return np.concatenate(
        [prepared.columns[order], by_weight[np.isin(by_weight, prepared.constant)]]
    )

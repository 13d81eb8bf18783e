"""A table cut down to what a ranking selected, or scaled by its weights."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from relief_core.data.notes import listed
from relief_core.data.table import Table
from relief_core.errors import InputError
from relief_core.job.result import Ranking
from relief_core.selection.rules import soft_factors


def reduce_table(table: Table, ranking: Ranking, selected: Sequence[str], weighted: bool) -> Table:
    """The `selected` columns, and the target where `table` has it, in the table's own order.

    `weighted` multiplies each numeric feature by its weight rescaled to 0.5..1.5. Categories and
    the target stay as they are.
    """
    absent = [name for name in selected if name not in table.positions]
    if absent:
        raise InputError(
            f"The table lacks {len(absent)} of the job's features: {listed(absent)}. "
            "Use a table with the columns that the job scored."
        )
    wanted = {*selected, ranking.target} & table.positions.keys()
    if not wanted:
        raise InputError(
            "The selection is empty and this table has no target column, so nothing is left of "
            "it. Choose another rule, such as `top_k`."
        )
    reduced = table.take_columns(sorted(table.positions[name] for name in wanted))
    return _soft_weighted(reduced, ranking) if weighted else reduced


def _soft_weighted(table: Table, ranking: Ranking) -> Table:
    weights = np.array([feature.weight for feature in ranking.features])
    factors = np.ones(len(table.names))
    for feature, factor in zip(ranking.features, soft_factors(weights), strict=True):
        position = table.positions.get(feature.name)
        if position is None or feature.type == "categorical":
            continue
        if table.levels.get(position):
            raise InputError(
                f"The job scored '{feature.name}' as numbers, but in this table it holds text. "
                "Correct the column and upload it again."
            )
        factors[position] = factor
    scaled = table.values * factors
    # A date that has been scaled is only a number.
    return replace(table, values=scaled.tocsc() if sparse.issparse(scaled) else scaled, times={})

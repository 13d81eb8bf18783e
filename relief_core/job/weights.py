"""An algorithm's weights, spread over the columns of the table as it came."""

from dataclasses import dataclass

import numpy as np

from relief_core.algorithms import Algorithm
from relief_core.algorithms.base import Scores, best_first
from relief_core.data.names import take_names
from relief_core.data.notes import Note
from relief_core.data.table import Floats, Indices
from relief_core.preparation.prepared import Prepared
from relief_core.runtime.run import Run


@dataclass(frozen=True)
class ColumnWeights:
    """`weights` and `dropped_in` hold one value per table column, 0 where it was not scored.

    `ranking` lists the positions of the scored columns, constant ones included, best first.
    """

    prepared: Prepared
    algorithm: Algorithm
    weights: Floats
    dropped_in: Indices
    ranking: Indices
    notes: list[Note]
    iterations: int


def weigh_columns(prepared: Prepared, algorithm: Algorithm, run: Run) -> ColumnWeights:
    table, scores = prepared.table, Scores(np.zeros(0))
    if len(prepared.columns):
        scores = algorithm.weigh(prepared.space, prepared.target, prepared.names, run)

    weights, dropped_in = (
        prepared.by_column(scores.weights, 0.0),
        np.zeros(len(table.names), np.intp),
    )
    for name, factor in (algorithm.multipliers or {}).items():
        weights[table.positions[name]] *= factor
    scored = np.concatenate([prepared.columns, prepared.constant])
    rounds = None
    if scores.dropped_in is not None and scores.dropped_in.any():
        dropped_in[prepared.columns], dropped_in[prepared.constant] = scores.dropped_in, 1
        rounds = dropped_in[scored]
    order = best_first(weights[scored], take_names(table.names, scored), rounds)
    notes = [*prepared.notes, *scores.notes]
    return ColumnWeights(
        prepared, algorithm, weights, dropped_in, scored[order], notes, scores.iterations
    )

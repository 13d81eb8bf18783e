"""From a table and a request to a weight for every column."""

from dataclasses import dataclass

import numpy as np

from relief_core.algorithms import Algorithm
from relief_core.algorithms.base import Scores, best_first
from relief_core.data.notes import Note
from relief_core.data.table import Floats, Indices, Table
from relief_core.job.plan import Problem, plan, prepare
from relief_core.job.question import WeighRequest
from relief_core.runtime.run import Run

PREPARATION_SHARE = 0.03


@dataclass(frozen=True)
class Weighing:
    """`weights` and `dropped_in` hold one value per table column, 0 where it was not scored.

    `ranking` lists the positions of the scored columns, constant ones included, best first.
    """

    problem: Problem
    algorithm: Algorithm
    weights: Floats
    dropped_in: Indices
    ranking: Indices
    notes: list[Note]
    iterations: int


def weigh(table: Table, request: WeighRequest, run: Run, labels: Table | None = None) -> Weighing:
    """`labels` holds the target and group columns, where `table` does not."""
    planned = plan(table, request, labels)
    problem = prepare(planned, run.part(0, 0))
    scores = Scores(np.zeros(0))
    if len(problem.columns):
        part = run.part(PREPARATION_SHARE, 1)
        scores = planned.algorithm.weigh(problem.space, problem.target, problem.names, part)

    weights, dropped_in = np.zeros(len(table.names)), np.zeros(len(table.names), np.intp)
    weights[problem.columns] = scores.weights
    for name, factor in (planned.algorithm.multipliers or {}).items():
        weights[table.positions[name]] *= factor
    scored = np.concatenate([problem.columns, problem.constant])
    rounds = None
    if scores.dropped_in is not None and scores.dropped_in.any():
        dropped_in[problem.columns], dropped_in[problem.constant] = scores.dropped_in, 1
        rounds = dropped_in[scored]
    order = best_first(weights[scored], lambda at: table.names[int(scored[at])], rounds)
    notes = [*problem.notes, *scores.notes]
    return Weighing(
        problem, planned.algorithm, weights, dropped_in, scored[order], notes, scores.iterations
    )

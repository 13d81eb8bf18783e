"""From weights and their test to a choice of columns, all in arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from relief_core.data.notes import listed
from relief_core.data.table import Flags, Floats, Indices, Table
from relief_core.errors import InputError
from relief_core.job.question import WeighRequest
from relief_core.job.weighing import Weighing, weigh
from relief_core.runtime.run import Run
from relief_core.selection.redundancy import find_leaders
from relief_core.selection.rules import Evidence, Selection, apply_rule
from relief_core.stats.significance import Significance, assess


@dataclass(frozen=True)
class Findings:
    """The arrays of `significance` hold one value per table column, like the weights."""

    weighing: Weighing
    significance: Significance | None
    evidence: Evidence


@dataclass(frozen=True)
class Choice:
    """Table positions, best first. `redundant` maps a column to the one kept in its place."""

    selected: Indices
    redundant: dict[int, int]

    def groups(self, names: Sequence[str]) -> dict[str, list[str]]:
        """The names of the redundant columns, under that of the one kept in their place."""
        groups: dict[str, list[str]] = {}
        for position, leader in self.redundant.items():
            groups.setdefault(names[leader], []).append(names[position])
        return groups

    def without(self, pruned: Indices) -> "Choice":
        gone = set(pruned.tolist())
        redundant = {column: kept for column, kept in self.redundant.items() if kept not in gone}
        return Choice(self.selected[~np.isin(self.selected, pruned)], redundant)


def examine(
    table: Table, request: WeighRequest, labels: Table | None, run: Run, test_run: Run | None
) -> Findings:
    """Weighs the columns, and tests them if there is a `test_run`."""
    weighing = weigh(table, request, run, labels)
    order = weighing.ranking
    if not len(order):
        left_out = [f"{column.name} ({column.reason})" for column in weighing.problem.excluded]
        raise InputError(
            f"No column is left to score, as all were excluded: {listed(left_out)}. Name an "
            "identifier in `features` to keep it, or relax `min_variance` or `max_missing`."
        )
    significance = _test(weighing, test_run) if test_run else None
    evidence = Evidence(
        positions=order,
        categorical=_categorical(table, request, weighing)[order],
        weights=weighing.weights[order],
        dropped_in=weighing.dropped_in[order],
        q_values=significance.q_values[order] if significance else None,
    )
    return Findings(weighing, significance, evidence)


def choose(selection: Selection, evidence: Evidence, table: Table | None, run: Run) -> Choice:
    """Applies a resolved selection. Only `max_correlation` reads the table."""
    kept = apply_rule(selection, evidence)
    positions = evidence.positions[kept]
    if selection.max_correlation is None:
        return Choice(positions, {})
    if table is None:
        raise InputError("`max_correlation` compares columns, so it needs the job's table.")
    categorical = evidence.categorical[kept]
    leaders = positions[find_leaders(table, positions, categorical, selection.max_correlation, run)]
    follows = leaders != positions
    redundant = dict(zip(positions[follows].tolist(), leaders[follows].tolist(), strict=True))
    return Choice(positions[~follows], redundant)


def _test(weighing: Weighing, run: Run) -> Significance:
    """A column that is constant or was left out has no evidence for it: z is 0, and p is 1."""
    problem, width = weighing.problem, len(weighing.weights)
    tested = assess(problem, run)

    def per_column(values: Floats, otherwise: float) -> Floats:
        spread = np.full(width, otherwise)
        spread[problem.columns] = values
        return spread

    return replace(
        tested,
        z_scores=per_column(tested.z_scores, 0.0),
        p_values=per_column(tested.p_values, 1.0),
        q_values=per_column(tested.q_values, 1.0),
    )


def _categorical(table: Table, request: WeighRequest, weighing: Weighing) -> Flags:
    problem = weighing.problem
    flags = np.zeros(len(table.names), dtype=np.bool_)
    flags[problem.columns] = problem.categorical
    if len(problem.constant) and (table.levels or request.categorical):
        named = [table.positions[name] for name in request.categorical if name in table.positions]
        flags[[*table.levels, *named]] = True
    return flags

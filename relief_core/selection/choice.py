"""The features that a selection keeps: by its rule, less those that repeat a better one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from relief_core.data.table import Indices, Table
from relief_core.errors import InputError
from relief_core.runtime.run import Run
from relief_core.selection.redundancy import find_leaders
from relief_core.selection.rules import RankedFeatures, Selection, apply_rule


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


def choose(selection: Selection, ranked: RankedFeatures, table: Table | None, run: Run) -> Choice:
    """Applies a resolved selection. Only `max_correlation` reads the table."""
    kept = apply_rule(selection, ranked)
    positions = ranked.positions[kept]
    if selection.max_correlation is None:
        return Choice(positions, {})
    if table is None:
        raise InputError("`max_correlation` compares columns, so it needs the job's table.")
    categorical = ranked.categorical[kept]
    leaders = positions[find_leaders(table, positions, categorical, selection.max_correlation, run)]
    follows = leaders != positions
    redundant = dict(zip(positions[follows].tolist(), leaders[follows].tolist(), strict=True))
    return Choice(positions[~follows], redundant)

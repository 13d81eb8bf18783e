"""A model that stands in for any built on the baseline: the mean target of a row's neighbours.

The baseline is dealt into folds, and a row takes its neighbours from all folds but one. For a row
of the baseline that is its own fold, so both sides are predicted from equally many unseen rows.
"""

from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from relief_core.data.coding import rank_cells
from relief_core.data.table import Floats, Indices, Table
from relief_core.engine.candidates import in_parts
from relief_core.engine.dense import DenseSpace
from relief_core.engine.nearest import NearestSearch
from relief_core.runtime.run import Run

FOLDS = 5
NEIGHBOURS_PER_FOLD = 5
ROWS_PER_NEIGHBOUR = 100
# A random feature with this share of the distance settles ties, which bounds the neighbours.
TIE_BREAKER = 0.005


@dataclass(frozen=True)
class StandInModel:
    """`emphasis` is each feature's factor in the distance, by name. `folds` count from 0."""

    baseline: Table
    folds: Indices
    emphasis: dict[str, float]
    _scales: dict[str, tuple[Floats, Floats]] = field(default_factory=dict)

    def without(self, name: str) -> "StandInModel":
        others = {other: factor for other, factor in self.emphasis.items() if other != name}
        return StandInModel(self.baseline, self.folds, others, self._scales)

    def neighbours(self, table: Table, rows: Indices, run: Run) -> Any:
        """A sparse matrix of each row's weights on the baseline's rows, which sum to 1.

        `table` begins with the baseline's rows, and `rows` may be any of its own.
        """
        known, n_folds = len(self.folds), int(self.folds.max()) + 1
        new = rows[rows >= known]
        pools = np.concatenate([self.folds, np.full(len(new), n_folds)])
        queries = rows.copy()
        queries[rows >= known] = known + np.arange(len(new))
        left_out = np.concatenate([self.folds, np.arange(len(new)) % n_folds])
        count = int(np.clip(known // ROWS_PER_NEIGHBOUR, 2, NEIGHBOURS_PER_FOLD))
        space = self._space(table, np.concatenate([np.arange(known), new]))
        search = NearestSearch(space, pools, np.ones(count), run.part(0, 0))

        def block_weights(block: Indices) -> Any:
            pairs = search.pairs(block)
            pool, line = np.divmod(np.arange(len(pairs.targets)), len(block))
            wanted = (pool < n_folds) & (pool != left_out[block][line])
            sizes = np.diff(pairs.starts)
            kept = wanted.repeat(sizes)
            where = line.repeat(sizes)[kept], pairs.neighbours[kept]
            weights = sparse.csr_array((pairs.weights[kept], where), (len(block), known))
            return sparse.diags_array(1 / weights.sum(axis=1)) @ weights

        size = min(search.most_block_rows, -(-len(rows) // run.threads))
        blocks = [queries[at : at + size] for at in range(0, len(rows), size)]
        parts = run.map(partial(in_parts, block_weights), blocks)
        return sparse.vstack(list(chain.from_iterable(parts)), format="csr")

    def _space(self, table: Table, rows: Indices) -> DenseSpace:
        cells = [
            self._scaled(name, table.column(table.positions[name])[rows]) for name in self.emphasis
        ]
        cells.append(np.random.default_rng(0).random(len(rows)))
        names = [*self.emphasis, ""]
        categorical = np.array([table.positions.get(name) in table.levels for name in names])
        factors = np.array(
            [*self.emphasis.values(), TIE_BREAKER * sum(self.emphasis.values()) or 1]
        )
        return DenseSpace.of(np.column_stack(cells), categorical).emphasised(factors)

    def _scaled(self, name: str, values: Floats) -> Floats:
        """On the baseline's scale, whatever the window holds. Missing is typical, or a level."""
        position = self.baseline.positions[name]
        if position in self.baseline.levels:
            return np.nan_to_num(values + 1)
        if name not in self._scales:
            self._scales[name] = _scale(self.baseline.column(position))
        return np.nan_to_num(np.interp(values / 2, *self._scales[name]), nan=0.5)


def _scale(values: Floats) -> tuple[Floats, Floats]:
    """Half of each distinct value, and its code: between its rank and its share of the range."""
    halves = np.sort(values[~np.isnan(values)]) / 2
    distinct, first = np.unique(halves if len(halves) else [0.0], return_index=True)
    if len(distinct) < 2:
        return distinct, np.full(1, 0.5)
    low, high = np.quantile(halves, [0.01, 0.99])
    ranks = rank_cells(halves)[first]
    scaled = (ranks - ranks[0]) / np.ptp(ranks)
    if low < high:
        scaled = (scaled + (np.clip(distinct, low, high) - low) / (high - low)) / 2
    return distinct, scaled

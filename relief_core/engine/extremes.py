"""Each target row's k most unusual rows in every pool: those farthest from its mean distance."""

import numpy as np

from relief_core.data.table import Floats, Indices
from relief_core.engine.candidates import Candidates, Lowest
from relief_core.engine.difference import TIE
from relief_core.engine.ranks import weigh_by_rank
from relief_core.engine.search import ExhaustiveSearch
from relief_core.engine.sections import EXACT
from relief_core.engine.space import Pairs, Space
from relief_core.runtime.compiling import inline, kernel
from relief_core.runtime.run import Run


class ExtremeSearch(ExhaustiveSearch):
    def __init__(self, space: Space, labels: Floats, n_neighbours: int, run: Run) -> None:
        super().__init__(space, labels, EXACT, run)
        self.rank_weights = np.ones(min(n_neighbours, space.n_rows))
        self._counts = np.tile(self.points.counts.astype(np.float64), 2)

    def pairs(self, rows: Indices, edges: Indices) -> Pairs:
        """One group for each pool and row, pool by pool.

        Pool c of row q is the points from `edges[c, q]` to `edges[c + 1, q]`. Together the pools
        go once round all points, so the misses on both sides of a row's hits can be one pool.
        """
        points, first = self.points, edges[0]
        keys = _deviations(self.distances(rows), self._counts, points.point_of[rows], edges)
        groups = np.arange((len(edges) - 1) * len(rows))
        found = Candidates.empty(len(groups), len(rows) * points.n_points)
        Lowest(found, groups, edges - first, len(self.rank_weights), TIE).offer(keys, 0)
        turned = found.points[: found.filled[0]]
        turned[:] = (turned + first[found.groups[: len(turned)] % len(rows)]) % points.n_points
        return weigh_by_rank(found, points, rows, self.rank_weights, None)


@inline
def _copy(values: Floats, out: Floats) -> None:
    for at in range(len(values)):
        out[at] = values[at]


@kernel
def _deviations(distances: Floats, counts: Floats, own: Indices, edges: Indices) -> Floats:
    """-|distance - the pool's mean distance|, with each row turned to start at its first pool."""
    n_points = len(counts) // 2
    keys = np.zeros(distances.shape)
    for q, point in enumerate(own):
        first, row = edges[0, q], keys[q]
        _copy(distances[q, first:n_points], row)
        _copy(distances[q, :first], row[n_points - first :])
        itself = (point - first) % n_points
        for pool in range(len(edges) - 1):
            start, stop = edges[pool, q] - first, edges[pool + 1, q] - first
            values, sizes = row[start:stop], counts[first + start :]
            total, size = (-row[itself], -1.0) if start <= itself < stop else (0.0, 0.0)
            for at in range(len(values)):
                total, size = total + sizes[at] * values[at], size + sizes[at]
            mean = total / max(size, 1.0)
            for at in range(len(values)):
                values[at] = -abs(values[at] - mean)
    return keys

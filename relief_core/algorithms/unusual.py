"""The algorithm whose neighbours are the rows at the most unusual distances, near or far."""

from typing import Literal

import numpy as np
from pydantic import Field

from relief_core.algorithms.base import HitMissRule, Scorer, miss_less_hit
from relief_core.data.table import Floats, Indices
from relief_core.engine.extremes import ExtremeSearch
from relief_core.engine.space import Space
from relief_core.preparation.target import Target
from relief_core.runtime.run import Run


class MuRelief(HitMissRule):
    """`relieff` on the hits and misses whose distance is farthest from their group's mean."""

    name: Literal["murelief"] = Field(description="The algorithm.")
    n_neighbors: int = Field(default=10, ge=1, le=1_000_000_000)
    """How many neighbours to take from each pool of rows. A smaller pool is used whole."""

    def scorer(self, space: Space, target: Target, run: Run) -> Scorer:
        (labels, hit_within), row_weights = self.hit_labels(target), self.row_weights(target)
        search = ExtremeSearch(space, labels, self.n_neighbors, run)
        points = search.points
        hits_from, hits_to = points.hit_ranges(labels, hit_within)
        rows_before = np.concatenate([[0], points.counts.cumsum()])
        # As in skrebate, a row that is short of hits counts itself as one, with no difference.
        hits = rows_before[hits_to] - rows_before[hits_from]
        hit_scales = np.where(hits <= self.n_neighbors, 1 - 1 / hits, 1)
        if by_class := target.task == "classification":
            class_edges = np.append(np.unique(hits_from), points.n_points)[:, None]
            priors = np.bincount(target.classes, row_weights).astype(np.float64)[:, None]

        def block_sum(rows: Indices, shares: Floats) -> Floats:
            own = points.point_of[rows]
            if by_class:
                edges = class_edges.repeat(len(rows), axis=1)
                factors = miss_less_hit(priors, target.classes[rows])
            else:
                edges = np.stack([hits_from[own], hits_to[own], hits_from[own] + points.n_points])
                factors = np.array([[-1.0], [1.0]])
            factors = np.where(factors < 0, -hit_scales[own], factors) * shares * row_weights[rows]
            return space.mean_differences(search.pairs(rows, edges), factors.ravel())

        return lambda sample, run: search.total(block_sum, sample, labels, run)

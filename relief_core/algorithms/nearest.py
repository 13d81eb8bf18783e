"""The algorithms that look at each row's k nearest neighbours."""

from collections.abc import Callable
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from relief_core.algorithms.base import Algorithm, NeighbourRule, Scorer, miss_less_hit
from relief_core.data.table import Floats, Indices, ratio
from relief_core.engine.nearest import NearestSearch
from relief_core.engine.search import TargetRows
from relief_core.engine.space import Space
from relief_core.engine.target_diffs import TargetDiffs
from relief_core.preparation.target import Target, Task
from relief_core.runtime.cost import nearest_seconds
from relief_core.runtime.run import Run


class _Nearest(NeighbourRule):
    """Weighs each row's nearest rows by rank. By default only the nearest counts."""

    def rank_weights(self, n_rows: int) -> Floats:
        """The weight of each rank, nearest first."""
        return np.ones(1)

    def seconds_per_row(self, target: Target, n_features: int) -> float:
        neighbours = len(self.rank_weights(target.n_rows))
        return nearest_seconds(target.n_rows, n_features, self.n_pools(target), neighbours)

    def n_pools(self, target: Target) -> int:
        return max(len(target.labels), 1)

    def scorer(self, space: Space, target: Target, run: Run) -> Scorer:
        return self.hits_and_misses(space, target, target.classes, lambda rows: 1.0, run)

    def hits_and_misses(
        self,
        space: Space,
        target: Target,
        classes: Indices,
        emphasis: Callable[[Indices], Floats | float],
        run: Run,
    ) -> Scorer:
        """Mean diff to the nearest of every other class, less mean diff to the nearest hits.

        A miss class counts by its prior times `emphasis(rows)[class, row]`, scaled to sum 1.
        """
        search = NearestSearch(space, classes, self.rank_weights(space.n_rows), run)
        class_factors = self.class_factors(classes)
        priors = (np.bincount(classes) * class_factors)[:, None]

        def block_sum(rows: Indices, shares: Floats) -> Floats:
            own = classes[rows]
            factors = miss_less_hit(priors * emphasis(rows), own) * (shares * class_factors[own])
            return space.mean_differences(search.pairs(rows), factors.ravel())

        return lambda sample, run: search.total(block_sum, sample, target.values, run)


class _KNearest(_Nearest):
    n_neighbors: int = Field(default=10, ge=1, le=1_000_000_000)
    """How many neighbours to take from each pool of rows. A smaller pool is used whole."""
    sigma: float | None = Field(default=None, ge=1e-3)
    """Gives rank r, from 0, the weight exp(-(r / sigma)^2). By default all count equally."""

    def rank_weights(self, n_rows: int) -> Floats:
        count = min(self.n_neighbors, n_rows)
        if self.sigma is None:
            return np.ones(count)
        weight = np.exp(-np.square(np.arange(count) / self.sigma))
        return weight[weight > 0]


class Auto(_KNearest):
    """`relieff` for a class target and `rrelieff` for a numeric one."""

    name: Literal["auto"] = Field(description="The algorithm.")

    def resolve(self, target: Target) -> Algorithm:
        if target.task == "classification":
            return ReliefF.model_validate(dict(self, name="relieff"))
        return RReliefF.model_validate(dict(self, name="rrelieff")).resolve(target)


class Relief(_Nearest):
    """The original algorithm: one nearest hit, and one nearest miss from each other class."""

    tasks: ClassVar[tuple[Task, ...]] = ("classification",)

    name: Literal["relief"] = Field(description="The algorithm.")


class ReliefF(_KNearest):
    """Rewards features that differ among the nearest rows of other classes but not of one's own."""

    tasks: ClassVar[tuple[Task, ...]] = ("classification",)

    name: Literal["relieff"] = Field(description="The algorithm.")


class RReliefF(_KNearest):
    """Rewards features that differ between neighbours just when their numeric targets do."""

    tasks: ClassVar[tuple[Task, ...]] = ("regression",)

    name: Literal["rrelieff"] = Field(description="The algorithm.")

    def resolve(self, target: Target) -> Algorithm:
        self.refuse_balancing(target)
        return self

    def scorer(self, space: Space, target: Target, run: Run) -> Scorer:
        """W = CA / C - (A - CA) / (M - C), times the share of weight with the feature known."""
        one_pool = np.zeros(space.n_rows, np.intp)
        search = NearestSearch(space, one_pool, self.rank_weights(space.n_rows), run)
        target_diffs = TargetDiffs(search.points, target.unit_values)

        def block_sum(rows: Indices, shares: Floats) -> Floats:
            pairs = search.pairs(rows)
            dy = target_diffs.of(pairs)
            apart = space.summed_differences(pairs._replace(weights=pairs.weights * dy), shares)
            alike = space.summed_differences(
                pairs._replace(weights=pairs.weights * (1 - dy)), shares
            )
            return np.concatenate([apart, alike])

        def score(sample: TargetRows, run: Run) -> Floats:
            ca, c, a_less_ca, m_less_c = search.total(block_sum, sample, target.values, run)
            # All weight sums to 1, so M is already the known share.
            weights: Floats = (ratio(ca, c) - ratio(a_less_ca, m_less_c)) * (c + m_less_c)
            return weights

        return score


class BinnedReliefF(_KNearest):
    """`relieff` on a numeric target cut into bins, where distant bins count for more."""

    tasks: ClassVar[tuple[Task, ...]] = ("regression",)

    name: Literal["binned_relieff"] = Field(description="The algorithm.")
    bins: int = Field(default=5, ge=2, le=1_000)
    """How many bins to cut the target into. Empty ones are dropped."""
    binning: Literal["quantile", "width"] = "quantile"
    """Bins with equal numbers of rows, or of equal width."""

    def n_pools(self, target: Target) -> int:
        return min(self.bins, target.n_rows)

    def scorer(self, space: Space, target: Target, run: Run) -> Scorer:
        y = target.unit_values
        bins = self._cut(y)
        means = (np.bincount(bins, y) / np.bincount(bins))[:, None]
        return self.hits_and_misses(space, target, bins, lambda rows: abs(y[rows] - means), run)

    def _cut(self, y: Floats) -> Indices:
        """A value on an edge, to within rounding, joins the lower bin; but the top value never
        joins the bottom bin, or a target that is mostly at its top would have only one."""
        steps = np.arange(1, self.bins) / self.bins
        edges = np.quantile(y, steps) if self.binning == "quantile" else steps
        bins = np.searchsorted(edges + 1e-12, y)
        bins[(bins == 0) & (y == 1)] = 1
        return np.unique(bins, return_inverse=True)[1]

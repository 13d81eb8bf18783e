"""The SURF family: neighbours are all rows within a distance that the data sets."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from relief_core.algorithms.base import Algorithm, NeighbourRule, Scorer
from relief_core.data.table import Floats, Indices
from relief_core.engine.radius import FAR, NEAR, RadiusSearch
from relief_core.engine.search import TargetRows
from relief_core.engine.space import Space
from relief_core.preparation.target import Target
from relief_core.runtime.cost import radius_seconds
from relief_core.runtime.run import Run

HIT_THEN_MISS = np.array([-1.0, 1.0])


class _Radius(NeighbourRule):
    """Mean diff to near misses less mean diff to near hits; far rows count with the other sign."""

    sides: ClassVar[tuple[int, ...]]
    radius_per_row: ClassVar[bool]

    def resolve(self, target: Target) -> Algorithm:
        self.refuse_balancing(target)
        return self

    def seconds_per_row(self, target: Target, n_features: int) -> float:
        return radius_seconds(target.n_rows, n_features)

    def scorer(self, space: Space, target: Target, run: Run) -> Scorer:
        if target.task == "classification":
            labels, hit_within = target.values, 0.5
            row_weights = self.class_factors(target.classes)[target.classes]
        else:
            labels = target.unit_values
            hit_within, row_weights = float(labels.std(ddof=1)), np.ones(space.n_rows)
        search = RadiusSearch(space, labels, hit_within, row_weights, self.radius_per_row, run)

        def summed_means(rows: Indices, shares: Floats) -> Floats:
            means, _ = search.moments(rows, search.distances(rows))
            return np.atleast_1d(means @ shares)

        def score(sample: TargetRows, run: Run) -> Floats:
            if not self.radius_per_row:
                common = search.total(summed_means, sample, labels, run.part(0, 0.3))
                run = run.part(0.3, 1)

            def radii(mean: Floats, spread: Floats) -> dict[int, Floats]:
                if not self.radius_per_row:
                    return dict.fromkeys(self.sides, common.repeat(len(mean)))
                return {side: mean - side * spread / 2 for side in self.sides}

            def block_sum(rows: Indices, shares: Floats) -> Floats:
                factors = (shares * row_weights[rows])[:, None] * HIT_THEN_MISS
                return search.differences(rows, radii, factors)

            return search.total(block_sum, sample, labels, run)

        return score


class SURF(_Radius):
    """Neighbours are all rows nearer than the mean distance between rows."""

    sides, radius_per_row = (NEAR,), False

    name: Literal["surf"] = Field(description="The algorithm.")


class SURFstar(_Radius):
    """`surf`, less the same score over far rows. Sees pure interactions, and little else."""

    sides, radius_per_row = (NEAR, FAR), False

    name: Literal["surfstar"] = Field(description="The algorithm.")


class MultiSURF(_Radius):
    """Neighbours are the rows half a standard deviation nearer than each row's mean distance."""

    sides, radius_per_row = (NEAR,), True

    name: Literal["multisurf"] = Field(description="The algorithm.")


class MultiSURFstar(_Radius):
    """`multisurf`, less the same score over far rows. Sees pure interactions, and little else."""

    sides, radius_per_row = (NEAR, FAR), True

    name: Literal["multisurfstar"] = Field(description="The algorithm.")

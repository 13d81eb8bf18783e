"""The SURF and SWRF families: neighbours are all rows within a distance that the data sets."""

from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from relief_core.algorithms.base import HitMissRule, Scorer
from relief_core.data.table import Floats, Indices
from relief_core.engine.radius import RadiusSearch, Zone, ZoneSums
from relief_core.engine.search import TargetRows
from relief_core.engine.space import Space
from relief_core.preparation.target import Target
from relief_core.runtime.compiling import kernel
from relief_core.runtime.run import Run


class RadiusRule(HitMissRule):
    """Mean diff to near misses less mean diff to near hits; far rows count with the other sign."""

    # Whether the mean and standard deviation of distances are each row's own, or the table's.
    per_row: ClassVar[bool] = False
    # Near and far begin this many standard deviations from the mean.
    dead_band: ClassVar[float] = 0.0
    uses_far: ClassVar[bool] = False
    # A function from an array of depths (see `Zone`) to weights of 0 or more. By default, all 1.
    neighbour_weights: ClassVar[Any] = None

    def scorer(self, space: Space, target: Target, run: Run) -> Scorer:
        (labels, hit_within), row_weights = self.hit_labels(target), self.row_weights(target)
        search = exact = RadiusSearch(space, labels, hit_within, row_weights, True, run)
        if search.slack and not self.per_row:
            exact = RadiusSearch(space, labels, hit_within, row_weights, False, run)

        def raw_moments(rows: Indices, shares: Floats) -> Floats:
            mean, spread = exact.moments(rows)
            return np.array([mean @ shares, (mean**2 + spread**2) @ shares])

        def score(sample: TargetRows, run: Run) -> Floats:
            moments = None
            if not self.per_row:
                over_pairs = exact.total(raw_moments, sample, labels, run.part(0, 0.3))
                mean, square = over_pairs * self.share_of_pairs(space.n_rows)
                moments, run = (mean, max(square - mean**2, 0) ** 0.5), run.part(0.3, 1)
            zone = Zone(self.dead_band, self.uses_far, moments, self.neighbour_weights)

            def block_sum(rows: Indices, shares: Floats) -> Floats:
                return self.combine(search.sums(rows, zone, shares * row_weights[rows]), space)

            return search.total(block_sum, sample, labels, run)

        return score

    def share_of_pairs(self, n_rows: int) -> float:
        """Of the distances in the table's mean and deviation, the share between two rows."""
        return 1.0

    def combine(self, sums: ZoneSums, space: Space) -> Floats:
        return sums.differences


class SURF(RadiusRule):
    """Neighbours are all rows nearer than the mean distance between rows."""

    name: Literal["surf"] = Field(description="The algorithm.")


class SURFstar(RadiusRule):
    """`surf`, less the same score over far rows. Sees pure interactions, and little else."""

    uses_far = True

    name: Literal["surfstar"] = Field(description="The algorithm.")


class MultiSURF(RadiusRule):
    """Neighbours are the rows half a standard deviation nearer than each row's mean distance."""

    per_row, dead_band = True, 0.5

    name: Literal["multisurf"] = Field(description="The algorithm.")


class MultiSURFstar(RadiusRule):
    """`multisurf`, less the same score over far rows. Sees pure interactions, and little else."""

    per_row, dead_band, uses_far = True, 0.5, True

    name: Literal["multisurfstar"] = Field(description="The algorithm.")


@kernel
def _sigmoid(depths: Any) -> Any:
    """tanh(2 x depth), in place. numpy's own would take longer than all the rest of the rule.

    It is m / (m + 2) for m = expm1(4 x depth), from a series and expm1(2x) = m(m + 2).
    """
    flat, number = depths.reshape(-1), depths.dtype.type
    for at in range(len(flat)):
        x, m = min(flat[at], number(6)) * number(4 / 64), number(0)
        for power in range(6, 0, -1):
            m = (m + number(1)) * x * number(1 / power)
        for _ in range(6):
            m *= m + number(2)
        flat[at] = m / (m + number(2))
    return depths


class _SigmoidRule(RadiusRule):
    """A neighbour's weight rises from 0 at the radius towards 1. The details follow skrebate."""

    neighbour_weights = staticmethod(_sigmoid)

    def share_of_pairs(self, n_rows: int) -> float:
        """Each row's distance of 0 to itself counts too."""
        return 1 - 1 / n_rows

    def combine(self, sums: ZoneSums, space: Space) -> Floats:
        """Far rows score by agreement: w(1 - diff) for a category, 1 - w x diff for a number."""
        agreement = np.where(space.features.categorical, sums.far_weight, sums.far_groups)
        return sums.differences - agreement


class SWRF(_SigmoidRule):
    """`surf`, in which a neighbour counts for more the nearer it is."""

    name: Literal["swrf"] = Field(description="The algorithm.")


class SWRFstar(_SigmoidRule):
    """`swrf` with far rows too, which count for more the farther they are."""

    uses_far = True

    name: Literal["swrfstar"] = Field(description="The algorithm.")


class MultiSWRF(_SigmoidRule):
    """`swrf` with each row's own mean distance as its radius."""

    per_row = True

    name: Literal["multiswrf"] = Field(description="The algorithm.")


class MultiSWRFstar(_SigmoidRule):
    """`multiswrf` with far rows too, which count for more the farther they are."""

    per_row, uses_far = True, True

    name: Literal["multiswrfstar"] = Field(description="The algorithm.")


class MultiSWRFDB(_SigmoidRule):
    """`multiswrf` with the dead band of `multisurf`: rows near the mean distance do not count."""

    per_row, dead_band = True, 0.5

    name: Literal["multiswrfdb"] = Field(description="The algorithm.")


class MultiSWRFDBstar(_SigmoidRule):
    """`multiswrfdb` with far rows too, which count for more the farther they are."""

    per_row, dead_band, uses_far = True, 0.5, True

    name: Literal["multiswrfdbstar"] = Field(description="The algorithm.")

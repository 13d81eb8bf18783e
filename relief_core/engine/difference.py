"""What difference and distance mean. Each formula serves single numbers and lanes alike."""

from typing import Any, NamedTuple

import numpy as np

from relief_core.data.table import Floats
from relief_core.engine.lanes import where
from relief_core.runtime.compiling import inline

MANHATTAN, EUCLIDEAN, COSINE = 0, 1, 2
METRICS = {"manhattan": MANHATTAN, "euclidean": EUCLIDEAN, "cosine": COSINE}

# Distances this close are equal.
TIE = 1e-12
# Shares sum to 1, so a total this small is rounding left over from a subtraction.
NOTHING = 1e-14


class Geometry(NamedTuple):
    """The options and the per-feature numbers that the formulas need."""

    metric: int
    skips_missing: bool
    guesses_missing: bool
    squares: bool
    # Each feature's share of the distance.
    share: Floats
    # The size of a difference of 1: the range in standard deviations, under `zscore`.
    unit: Floats
    # Where `cosine` measures angles from.
    centre: Floats
    # Weka's difference to an unknown category. NaN for numeric features.
    unknown: Floats


@inline
def plain_difference(a: Any, b: Any) -> Any:
    """|a - b| for scaled numbers, and 0 or 1 for category codes. NaN if either is missing."""
    return min(abs(a - b), 1.0)


@inline
def difference(a: Any, b: Any, unknown: Any, guesses_missing: bool) -> Any:
    """`plain_difference`, or for a missing cell Weka's guess, if that is asked for."""
    diff = plain_difference(a, b)
    if not guesses_missing:
        return diff
    known = where(b == b, b, a)
    farthest = where(known == known, max(known, 1.0 - known), 1.0)
    return where(diff == diff, diff, where(unknown == unknown, unknown, farthest))


@inline
def distance_terms(a: Any, b: Any, f: int, geometry: Geometry) -> tuple[Any, Any, Any]:
    """What feature f adds to the three totals that `distance_from` reads."""
    diff = difference(a, b, geometry.unknown[f], geometry.guesses_missing) * geometry.unit[f]
    known = diff == diff
    diff = where(known, diff, 0.0)
    share = where(known, diff * 0.0 + geometry.share[f], 0.0)
    if geometry.metric == MANHATTAN:
        return share * diff, share, share
    if geometry.metric == EUCLIDEAN:
        return share * diff * diff, share, share
    x = where(known, diff * 0.0 + (a - geometry.centre[f]) * geometry.unit[f], 0.0)
    y = where(known, (b - geometry.centre[f]) * geometry.unit[f], 0.0)
    return share * x * y, share * x * x, share * y * y


@inline
def distance_from(total: float, first: float, second: float, metric: int) -> float:
    """The mean over the features that both rows have, and 1 if there are none."""
    if min(first, second) < NOTHING:
        return 1.0
    if metric == MANHATTAN:
        return total / first
    if metric == EUCLIDEAN:
        return float(np.sqrt(max(total, 0.0) / first))
    return float(1.0 - total / np.sqrt(first * second))


@inline
def row_distance(a: Any, b: Any, geometry: Geometry) -> float:
    """The distance between two rows of cells, in float64."""
    total = first = second = 0.0
    if geometry.metric == MANHATTAN and not (geometry.skips_missing or geometry.guesses_missing):
        for f in range(len(a)):
            total += plain_difference(a[f], b[f]) * geometry.share[f] * geometry.unit[f]
        return total
    for f in range(len(a)):
        terms = distance_terms(np.float64(a[f]), np.float64(b[f]), f, geometry)
        total, first, second = total + terms[0], first + terms[1], second + terms[2]
    return distance_from(total, first, second, geometry.metric)

"""What difference and distance mean. Each formula serves single numbers and lanes alike."""

from typing import Any, NamedTuple

import numpy as np

from relief_core.data.table import Floats
from relief_core.engine.lanes import keep_rolled, like, load, summed, where, zeros
from relief_core.runtime.compiling import inline

MANHATTAN, EUCLIDEAN, COSINE = 0, 1, 2
METRICS = {"manhattan": MANHATTAN, "euclidean": EUCLIDEAN, "cosine": COSINE}

# Distances this close are equal.
TIE = 1e-12
# Shares sum to 1, so a total this small is rounding left over from a subtraction.
NOTHING = 1e-14
MISSING_BYTE = 255
LANES = 8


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
    # `share` x `unit`.
    weight: Floats
    # Where `cosine` measures angles from.
    centre: Floats
    # Weka's difference to an unknown category. NaN for numeric features.
    unknown: Floats


@inline
def holds_integers(array: Any) -> bool:
    """Known when compiling, so that a branch on it costs nothing."""
    return bool(array.dtype.type(0.5) == 0)


@inline
def load_cells(cells: Any, at: int, sizes: Any) -> Any:
    """Scaled cells, in the type and number of `sizes`, with NaN for missing."""
    stored = like(sizes, load(cells, at, sizes))
    if holds_integers(cells):
        return where(stored == MISSING_BYTE, np.nan, stored * sizes)
    return stored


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
def distance_terms(
    a: Any, b: Any, share: Any, unit: Any, centre: Any, unknown: Any, geometry: Geometry
) -> tuple[Any, Any, Any]:
    """What a feature adds to the three totals that `distance_from` reads."""
    diff = difference(a, b, unknown, geometry.guesses_missing) * unit
    known = diff == diff
    share, diff = where(known, share, 0.0), where(known, diff, 0.0)
    if geometry.metric != COSINE:
        return share * (diff if geometry.metric == MANHATTAN else diff * diff), share, share
    x, y = where(known, (a - centre) * unit, 0.0), where(known, (b - centre) * unit, 0.0)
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
def manhattan_distance(cells: Any, sizes: Floats, i: int, j: int, geometry: Geometry) -> float:
    """`row_distance` in the usual case: no cell is missing, and the metric is the default."""
    width, total = cells.shape[1], zeros(sizes, LANES)
    for f in range(0, width, LANES):
        keep_rolled()
        size = load(sizes, f, LANES)
        a, b = load_cells(cells, i * width + f, size), load_cells(cells, j * width + f, size)
        total += plain_difference(a, b) * load(geometry.weight, f, LANES)
    return float(summed(total))


@inline
def row_distance(cells: Any, sizes: Floats, i: int, j: int, geometry: Geometry) -> float:
    """The distance between two rows, in float64. Lanes past the last feature have no share."""
    if geometry.metric == MANHATTAN and not (geometry.skips_missing or geometry.guesses_missing):
        return manhattan_distance(cells, sizes, i, j, geometry)
    width, total = cells.shape[1], zeros(sizes, LANES)
    first = second = total
    for f in range(0, width, LANES):
        keep_rolled()
        size, share = load(sizes, f, LANES), load(geometry.share, f, LANES)
        a, b = load_cells(cells, i * width + f, size), load_cells(cells, j * width + f, size)
        unit, centre = load(geometry.unit, f, LANES), load(geometry.centre, f, LANES)
        terms = distance_terms(
            a, b, share, unit, centre, load(geometry.unknown, f, LANES), geometry
        )
        total, first, second = total + terms[0], first + terms[1], second + terms[2]
    return distance_from(summed(total), summed(first), summed(second), geometry.metric)

"""What each row adds to the local test, from neighbours among the rows before it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from relief_core.data.table import Floats, Indices
from relief_core.engine.capped import FULL_DIFF, TILE, measure
from relief_core.engine.lanes import load, store, where, zeros
from relief_core.engine.leave_one_out import Buckets, fill_buckets
from relief_core.runtime.compiling import inline, kernel

# A row meets at most this many rows, in about the root of that many buckets.
WINDOW, MOST_BUCKETS = 1536, 48
# Few features allow interactions of many, which only close neighbours show: so fewer buckets.
BUCKETS_BEYOND_FEATURES = 6
# The neighbours must outnumber the two terms that are fitted to them.
FEWEST_BUCKETS = 3
LANES = 32


class CodedRows(NamedTuple):
    """Whole-number codes, such that a diff is min(|a - b|, FULL_DIFF).

    `cells` is rows by features, padded to whole lanes, and `tiles` is the same as tiles by features
    by rows. A diff less both rows' `offsets` is centred, and NaN if a cell is missing. `variances`
    are those of a cell's centred diff to a random row. `label_diffs` is centred in the same way.
    """

    cells: NDArray[np.float32]
    tiles: NDArray[np.uint16]
    offsets: NDArray[np.float32]
    variances: NDArray[np.float32]
    labels: NDArray[np.uint8]
    label_diffs: NDArray[np.float32]


@kernel
def contributions(
    coded: CodedRows, independent: Indices, first: int, stop: int, terms: NDArray[np.float32]
) -> Floats:
    """Fills `terms` for some target rows, each of which may meet the first `independent[row]` rows.

    Returns the variance that their sum would have if each target row's cell were drawn afresh.
    """
    variance = np.zeros(coded.cells.shape[1])
    distances = np.empty(WINDOW + 2 * TILE, np.float32)
    candidates = Buckets(
        np.empty(WINDOW + 1, np.intp),
        np.empty(WINDOW + 1, np.float32),
        np.empty(MOST_BUCKETS, np.intp),
    )
    most_buckets = coded.tiles.shape[1] + BUCKETS_BEYOND_FEATURES
    for row in range(first, stop):
        count = min(independent[row], WINDOW)
        start = independent[row] - count
        buckets = min(int(MOST_BUCKETS * np.sqrt(count / WINDOW)), most_buckets)
        if buckets >= FEWEST_BUCKETS:
            end = (start + count - 1) // TILE + 1
            measure(coded.tiles, None, row, start // TILE, end, distances)
            fill_buckets(distances[start % TILE :], start, count, buckets, candidates)
            for feature in range(0, coded.cells.shape[1], LANES):
                term, added = _covary(coded, row, feature, candidates, buckets)
                store(terms, row * len(variance) + feature, term)
                store(variance, feature, load(variance, feature, LANES) + added)
    return variance


@inline
def _nearest(
    coded: CodedRows, row: int, feature: int, candidates: Buckets, first: np.intp, stop: np.intp
) -> tuple[Any, Any, Any, Any]:
    """Of each lane's neighbour: distance, label diff, feature diff and the variance of that."""
    width, zero = coded.cells.shape[1], zeros(coded.cells, LANES)
    own = load(coded.cells, row * width + feature, LANES)
    distance, label, diff, variance = zero + np.inf, zero, zero, zero
    for at in range(np.uintp(first), np.uintp(stop)):
        other = candidates.rows[at]
        cell = other * width + feature
        apart = min(abs(own - load(coded.cells, cell, LANES)), FULL_DIFF)
        without = candidates.distances[at] - apart
        wins = without < distance
        distance = min(distance, without)
        label = where(wins, coded.label_diffs[coded.labels[row], coded.labels[other]], label)
        diff = where(wins, apart - load(coded.offsets, cell, LANES), diff)
        variance = where(wins, load(coded.variances, cell, LANES), variance)
    diff -= load(coded.offsets, row * width + feature, LANES)
    known = diff == diff
    distance -= candidates.distances[0]  # Small numbers keep float32 sums of squares precise.
    return distance, label, where(known, diff, 0.0), where(known, variance, 0.0)


@inline
def _covary(
    coded: CodedRows, row: int, feature: int, candidates: Buckets, count: int
) -> tuple[Any, Any]:
    """The sum over neighbours of feature diff (x) times pair weight, and its variance (v).

    The weight is the label diff (y), less a straight line in the distance (d). Without that, a far
    neighbour differs more in the label and in every correlated group of irrelevant features alike.
    """
    d = y = x = v = dd = yy = dy = dx = yx = vy = vyy = zeros(coded.cells, LANES)
    first = np.intp(0)
    for bucket in range(count):
        stop = candidates.ends[bucket]
        distance, label, diff, variance = _nearest(coded, row, feature, candidates, first, stop)
        d, y, x, v = d + distance, y + label, x + diff, v + variance
        dd, yy = dd + distance * distance, yy + label * label
        dy, dx, yx = dy + distance * label, dx + distance * diff, yx + label * diff
        vy, vyy = vy + variance * label, vyy + variance * label * label
        first = stop
    mean_d, mean_y = d / count, y / count
    dd, dy, dx = dd - mean_d * d, dy - mean_d * y, dx - mean_d * x
    slope, spread = where(dd > 0.25, dy / dd, 0.0), yy - mean_y * y
    unexplained = spread - slope * dy
    # Where the line fits exactly, all that is left is rounding.
    real = unexplained > yy * 1e-3
    term = yx - mean_y * x - slope * dx
    added = (vyy - mean_y * (2 * vy - mean_y * v)) * unexplained / spread
    return where(real, term, 0.0), where(real, added, 0.0)

"""Each feature's neighbours, chosen with that feature left out of the distance.

The rows before a target row are dealt into buckets, and the nearest of each bucket is a neighbour.
That takes a running minimum where the k nearest would take a heap, so one lane serves each
feature. Distances are whole numbers: rounding would break ties by the feature left out.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from relief_core.data.table import Floats, Indices
from relief_core.engine.lanes import load, store, where, zeros
from relief_core.runtime.compiling import inline, kernel

FULL_DIFF = 64
# A row meets at most this many rows, in about the root of that many buckets.
WINDOW, MOST_BUCKETS = 1536, 48
# Few features allow interactions of many, which only close neighbours show: so fewer buckets.
BUCKETS_BEYOND_FEATURES = 6
# The neighbours must outnumber the two terms that are fitted to them.
FEWEST_BUCKETS = 3
TILE, LANES = 64, 32
# This many diffs can be added before a uint16 overflows.
RUN = 1000


class Grid(NamedTuple):
    """Whole-number places, such that a diff is min(|a - b|, FULL_DIFF).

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


class _Shortlist(NamedTuple):
    """The rows that may be nearest in their bucket. Bucket b's are `ends[b - 1]` to `ends[b]`."""

    rows: Indices
    distances: NDArray[np.float32]
    ends: Indices


@kernel
def contributions(
    grid: Grid, strangers: Indices, first: int, stop: int, terms: NDArray[np.float32]
) -> Floats:
    """Fills `terms` for some target rows, each of which may meet the first `strangers[row]` rows.

    Returns the variance that their sum would have if each target row's cell were drawn afresh.
    """
    variance = np.zeros(grid.cells.shape[1])
    distances = np.empty(WINDOW + 2 * TILE, np.float32)
    shortlist = _Shortlist(
        np.empty(WINDOW + 1, np.intp),
        np.empty(WINDOW + 1, np.float32),
        np.empty(MOST_BUCKETS, np.intp),
    )
    most_buckets = grid.tiles.shape[1] + BUCKETS_BEYOND_FEATURES
    for row in range(first, stop):
        count = min(strangers[row], WINDOW)
        start = strangers[row] - count
        buckets = min(int(MOST_BUCKETS * np.sqrt(count / WINDOW)), most_buckets)
        if buckets >= FEWEST_BUCKETS:
            _measure(grid.tiles, row, start // TILE, (start + count - 1) // TILE + 1, distances)
            _fill_shortlist(distances[start % TILE :], start, count, buckets, shortlist)
            for feature in range(0, grid.cells.shape[1], LANES):
                term, added = _covary(grid, row, feature, shortlist, buckets)
                store(terms, row * len(variance) + feature, term)
                store(variance, feature, load(variance, feature, LANES) + added)
    return variance


@inline
def _measure(tiles: Any, row: int, first: int, stop: int, distances: Any) -> None:
    """The distances from `row` to all rows in some tiles."""
    count, own = tiles.shape[1], tiles[row // TILE, :, row % TILE]
    for tile in range(first, stop):
        total = zeros(distances, TILE)
        for start in range(0, count, RUN):
            run = zeros(tiles, TILE)
            for f in range(np.uintp(start), np.uintp(min(start + RUN, count))):
                others = load(tiles, (tile * count + np.intp(f)) * TILE, TILE)
                run += min(max(others, own[f]) - min(others, own[f]), FULL_DIFF)
            total += run
        store(distances, (tile - first) * TILE, total)


@inline
def _fill_shortlist(distances: Any, start: int, count: int, buckets: int, out: _Shortlist) -> None:
    """Leaving a feature out takes at most one full diff off a distance, so few rows can win."""
    size = np.uintp(0)
    for bucket in range(buckets):
        low, high = np.uintp(bucket * count // buckets), np.uintp((bucket + 1) * count // buckets)
        nearest = np.int32(distances[low])
        for at in range(low, high):
            nearest = min(nearest, np.int32(distances[at]))
        reach = np.float32(nearest + FULL_DIFF)
        for at in range(low, high):
            out.rows[size], out.distances[size] = start + np.intp(at), distances[at]
            size += np.uintp(distances[at] <= reach)
        out.ends[bucket] = size


@inline
def _nearest(
    grid: Grid, row: int, feature: int, shortlist: _Shortlist, first: np.intp, stop: np.intp
) -> tuple[Any, Any, Any, Any]:
    """Of each lane's neighbour: distance, label diff, feature diff and the variance of that."""
    width, zero = grid.cells.shape[1], zeros(grid.cells, LANES)
    own = load(grid.cells, row * width + feature, LANES)
    distance, label, diff, variance = zero + np.inf, zero, zero, zero
    for at in range(np.uintp(first), np.uintp(stop)):
        other = shortlist.rows[at]
        cell = other * width + feature
        apart = min(abs(own - load(grid.cells, cell, LANES)), FULL_DIFF)
        without = shortlist.distances[at] - apart
        wins = without < distance
        distance = min(distance, without)
        label = where(wins, grid.label_diffs[grid.labels[row], grid.labels[other]], label)
        diff = where(wins, apart - load(grid.offsets, cell, LANES), diff)
        variance = where(wins, load(grid.variances, cell, LANES), variance)
    diff -= load(grid.offsets, row * width + feature, LANES)
    known = diff == diff
    distance -= shortlist.distances[0]  # Small numbers keep float32 sums of squares precise.
    return distance, label, where(known, diff, 0.0), where(known, variance, 0.0)


@inline
def _covary(
    grid: Grid, row: int, feature: int, shortlist: _Shortlist, count: int
) -> tuple[Any, Any]:
    """The sum over neighbours of feature diff (x) times pair weight, and its variance (v).

    The weight is the label diff (y), less a straight line in the distance (d). Without that, a far
    neighbour differs more in the label and in every correlated group of irrelevant features alike.
    """
    d = y = x = v = dd = yy = dy = dx = yx = vy = vyy = zeros(grid.cells, LANES)
    first = np.intp(0)
    for bucket in range(count):
        stop = shortlist.ends[bucket]
        distance, label, diff, variance = _nearest(grid, row, feature, shortlist, first, stop)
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

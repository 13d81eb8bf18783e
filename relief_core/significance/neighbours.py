"""Each feature's neighbours, chosen with that feature left out of the distance.

The rows before a target row are dealt into buckets, and the nearest of each bucket is a neighbour.
That takes a running minimum where the k nearest would take a heap, so one lane serves each
feature. Distances are whole numbers: rounding would break ties by the feature left out.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from relief_core.engine.compiling import inline, kernel
from relief_core.engine.lanes import load, store, where, zeros
from relief_core.table import Floats, Indices

FULL_DIFF = 64
MOST_BUCKETS = 48
SMALLEST_BUCKET, LARGEST_BUCKET = 12, 32
# The neighbours must outnumber the two terms that are fitted to them.
FEWEST_BUCKETS = 3
TILE, LANES = 64, 32
# This many diffs can be added before a uint16 overflows.
RUN = 1000


class Grid(NamedTuple):
    """Whole-number places, such that a diff is min(|a - b|, FULL_DIFF).

    `cells` is rows by features, padded to whole lanes, and `tiles` is the same as tiles by features
    by rows. A diff less both rows' `offsets` is centred, and NaN if a cell is missing.
    `label_diffs` holds the centred diff between any two `labels`.
    """

    cells: NDArray[np.float32]
    tiles: NDArray[np.uint16]
    offsets: NDArray[np.float32]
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

    Returns three sums for each feature: of pairs, of squared pair weights and of squared diffs.
    """
    window = MOST_BUCKETS * LARGEST_BUCKET
    totals = np.zeros((3, grid.cells.shape[1]))
    distances = np.empty(window + 2 * TILE, np.float32)
    shortlist = _Shortlist(
        np.empty(window + 1, np.intp),
        np.empty(window + 1, np.float32),
        np.empty(MOST_BUCKETS, np.intp),
    )
    for row in range(first, stop):
        count = min(strangers[row], window)
        start, buckets = strangers[row] - count, min(count // SMALLEST_BUCKET, MOST_BUCKETS)
        if buckets >= FEWEST_BUCKETS:
            _measure(grid.tiles, row, start // TILE, (start + count - 1) // TILE + 1, distances)
            _fill_shortlist(distances[start % TILE :], start, count, buckets, shortlist)
            for feature in range(0, grid.cells.shape[1], LANES):
                _covary(grid, row, feature, shortlist, buckets, terms, totals)
    return totals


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
    grid: Grid, row: int, feature: int, shortlist: _Shortlist, first: int, stop: int
) -> tuple[Any, Any, Any]:
    """For each lane's neighbour: the distance, and the centred diffs of label and feature."""
    width, zero = grid.cells.shape[1], zeros(grid.cells, LANES)
    own, label_diffs = load(grid.cells, row * width + feature, LANES), grid.label_diffs
    distance, label, diff = zero + np.inf, zero, zero
    for at in range(np.uintp(first), np.uintp(stop)):
        other = shortlist.rows[at]
        apart = min(abs(own - load(grid.cells, other * width + feature, LANES)), FULL_DIFF)
        without = shortlist.distances[at] - apart
        wins = without < distance
        distance = min(distance, without)
        label = where(wins, label_diffs[grid.labels[row], grid.labels[np.uintp(other)]], label)
        diff = where(wins, apart - load(grid.offsets, other * width + feature, LANES), diff)
    diff -= load(grid.offsets, row * width + feature, LANES)
    return distance - shortlist.distances[0], label, where(diff == diff, diff, 0.0)


@inline
def _covary(
    grid: Grid, row: int, feature: int, shortlist: _Shortlist, count: int, terms: Any, totals: Any
) -> None:
    """The sum over neighbours of feature diff x pair weight.

    The weight is the label diff, less a straight line in the distance. Without that, a far
    neighbour differs more in the label and in every correlated group of irrelevant features alike.
    """
    d = y = x = dd = yy = xx = dy = dx = yx = zeros(grid.cells, LANES)
    first = np.intp(0)
    for bucket in range(count):
        stop = shortlist.ends[bucket]
        distance, label, diff = _nearest(grid, row, feature, shortlist, first, stop)
        d, y, x = d + distance, y + label, x + diff
        dd, yy, xx = dd + distance * distance, yy + label * label, xx + diff * diff
        dy, dx, yx = dy + distance * label, dx + distance * diff, yx + label * diff
        first = stop
    dd, dy, dx = dd - d * d / count, dy - d * y / count, dx - d * x / count
    slope = where(dd > 0.25, dy / dd, 0.0)
    weights = yy - y * y / count - slope * dy
    # Where the line fits exactly, all that is left is rounding.
    term = where(weights > yy * 1e-3, yx - y * x / count - slope * dx, 0.0)
    width = grid.cells.shape[1]
    store(terms, row * width + feature, term)
    _add(totals, feature, zeros(grid.cells, LANES) + count)
    _add(totals, width + feature, max(weights, 0.0))
    _add(totals, 2 * width + feature, xx)


@inline
def _add(totals: Floats, at: int, values: Any) -> None:
    store(totals, at, load(totals, at, LANES) + values)

"""With few features, boxes around the tiles let a search skip most of them.

Points are put in k-d order, so that a tile (a leaf) and a run of 64 tiles (a branch) each fill a
small box. The boxes' corners are tiles themselves, so one kernel call measures 64 boxes.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import uintp

from relief_core.data.table import Indices
from relief_core.engine.candidates import CHUNK_TILES, CandidateLists, PointRange, bound, offer
from relief_core.engine.lanes import (
    aligned,
    bitmask,
    flags_of,
    load,
    lowest_bit,
    smallest,
    store,
    where,
    zeros,
)
from relief_core.engine.tiles import (
    TILE,
    Queries,
    QueryBatch,
    Tiles,
    add_channels,
    lanes_between,
    overlap,
)
from relief_core.runtime.compiling import inline, kernel

BRANCH = TILE * TILE
MOST_CHANNELS = 64
FEWEST_POINTS_TO_TRY = 25_000
BUCKETS = 256
SPREAD_SAMPLE = 32
# The nearest branch goes first, then those within these shares of the bound, so it tightens early.
WAVES = (0.0, 0.25, 0.5, 1.0)


class Boxes(NamedTuple):
    low: Tiles
    high: Tiles


class Tree(NamedTuple):
    leaves: Boxes
    branches: Boxes


def helps(tiles: Tiles, n_points: int) -> bool:
    """Boxes are small once most features have been split. Related features, as sensors give, fill
    fewer dimensions than their number, so on a tall table boxes pay with more of them."""
    width = tiles.codes.shape[1]
    if not tiles.numbers_end or tiles.complete_end < width or tiles.packed or width > MOST_CHANNELS:
        return False
    return bool(n_points >= min(FEWEST_POINTS_TO_TRY, 1_500 + TILE * 1.9**width))


def grow(tiles: Tiles) -> Tree:
    leaves = _boxes_around(Boxes(tiles, tiles))
    return Tree(leaves, _boxes_around(leaves))


def _boxes_around(inner: Boxes) -> Boxes:
    def corners(tiles: Tiles, extreme: np.ufunc) -> Tiles:
        per_tile = extreme.reduce(tiles.codes[:, : tiles.numbers_end], axis=2)
        per_tile = np.pad(per_tile, ((0, -len(per_tile) % TILE), (0, 0)), mode="edge")
        codes = aligned((len(per_tile) // TILE, tiles.numbers_end, TILE), per_tile.dtype)
        codes[:] = per_tile.reshape(len(codes), TILE, -1).swapaxes(1, 2)
        return tiles._replace(codes=codes, sums=per_tile.sum(axis=1, dtype=np.float32))

    return Boxes(corners(inner.low, np.minimum), corners(inner.high, np.maximum))


@kernel
def split(codes: Any, width: int, order: Indices, start: int, stop: int) -> None:
    """Puts `order[start:stop]` in k-d order by the first `width` codes, cutting between tiles."""
    spare, buckets = np.empty(stop - start, np.intp), np.empty(stop - start, np.uint8)
    ends, pending = np.empty(BUCKETS + 1, np.intp), np.empty((128, 2), np.intp)
    pending[0, 0], pending[0, 1], waiting = start, stop, 1
    while waiting:
        waiting -= 1
        first, end = pending[waiting, 0], pending[waiting, 1]
        if first // TILE >= (end - 1) // TILE:
            continue
        _sort_roughly(codes, width, order[first:end], spare, buckets, ends)
        unit = BRANCH if first // BRANCH < (end - 1) // BRANCH else TILE
        middle = (first // unit + (end - 1) // unit + 1) // 2 * unit
        pending[waiting, 1] = pending[waiting + 1, 0] = middle
        pending[waiting + 1, 1] = end
        waiting += 2


@inline
def _sort_roughly(
    codes: Any, width: int, points: Indices, spare: Indices, buckets: Any, ends: Indices
) -> None:
    """A counting sort along the channel that spreads most. Boxes are measured afterwards, so a
    rough order costs a little speed and no exactness."""
    step = max(1, len(points) // SPREAD_SAMPLE)
    channel, low, reach = 0, 0.0, -1.0
    for c in range(width):
        total = squares = count = 0.0
        for at in range(0, len(points), step):
            code = np.float64(codes[points[at], c])
            total, squares, count = total + code, squares + code * code, count + 1
        spread = 4 * np.sqrt(max(squares / count - (total / count) ** 2, 0.0))
        if spread > reach:
            channel, low, reach = c, total / count - spread / 2, spread
    factor = BUCKETS / (reach + 1)
    ends[:] = 0
    for at in range(len(points)):
        spare[at] = points[at]
        bucket = (codes[uintp(points[at]), uintp(channel)] - low) * factor
        buckets[at] = min(max(bucket, 0.0), BUCKETS - 1.0)
        ends[uintp(buckets[at] + 1)] += 1
    for bucket in range(BUCKETS):
        ends[bucket + 1] += ends[bucket]
    for at in range(len(points)):
        points[uintp(ends[buckets[at]])] = spare[at]
        ends[buckets[at]] += 1


@inline
def _box_distances(boxes: Boxes, tile: int, queries: Queries, q: int) -> Any:
    """No point in a box is nearer: per channel, (a - min(a, high)) + (low - min(a, low))."""
    query, width = queries.codes[q], boxes.low.numbers_end
    shared = overlap(boxes.high, tile, query, 0, width, zeros(queries.sums, TILE))
    shared = overlap(boxes.low, tile, query, 0, width, shared)
    sums = load(boxes.low.sums, tile * TILE, TILE) + queries.sums[q]
    return (sums - shared) * (1 / boxes.low.complete_share)


@inline
def _offer_leaves(
    tiles: Tiles,
    branch: int,
    leaves: int,
    queries: Queries,
    q: int,
    pool: PointRange,
    lists: CandidateLists,
) -> None:
    """`leaves` has a bit for each, and no more than a chunk of them."""
    n_tiles = 0
    while leaves:
        lists.tiles[uintp(n_tiles)] = tile = branch * TILE + lowest_bit(leaves)
        batch = QueryBatch(q, q + 1, n_tiles * TILE, 0)
        add_channels(tiles, tile, queries, batch, 0, tiles.complete_end, lists.scratch)
        leaves, n_tiles = leaves & (leaves - 1), n_tiles + 1
    offer(lists, q, 0, n_tiles, pool)


@inline
def _visit(
    tiles: Tiles,
    tree: Tree,
    branch: int,
    queries: Queries,
    visitors: Indices,
    wanted: Indices,
    pool: PointRange,
    lists: CandidateLists,
) -> None:
    """Offers some rows the leaves of a branch that may hold a point near them."""
    inside = lanes_between(branch, pool[0] // TILE, (pool[1] - 1) // TILE + 1)
    for at, q in enumerate(visitors):
        gaps, seen = (
            where(flags_of(inside), _box_distances(tree.leaves, branch, queries, q), np.inf),
            0,
        )
        if bound(lists, q) == np.inf:
            # The nearest leaf goes first, to find a bound for the rest.
            seen = 1 << lowest_bit(bitmask(gaps == smallest(gaps)))
            _offer_leaves(tiles, branch, seen, queries, q, pool, lists)
        wanted[at] = bitmask(gaps <= bound(lists, q)) & inside & ~seen
    # Everyone takes a chunk of leaves while it is in the first-level cache.
    for first in range(0, TILE, CHUNK_TILES):
        chunk = lanes_between(0, first, first + CHUNK_TILES)
        for at, q in enumerate(visitors):
            if wanted[at] & chunk:
                _offer_leaves(tiles, branch, wanted[at] & chunk, queries, q, pool, lists)


@kernel
def search_tree(
    tiles: Tiles, tree: Tree, queries: Queries, pool: PointRange, lists: CandidateLists
) -> None:
    """Fills the candidate lists from one pool."""
    first, end, n_rows = pool[0] // BRANCH, (pool[1] - 1) // BRANCH + 1, len(queries.sums)
    # Per branch and row. A row's nearest branch is marked -1, and one that it has seen NaN.
    gaps = np.empty((end - first, n_rows), np.float32)
    for q in range(n_rows):
        home, least = 0, np.inf
        for tile in range(first // TILE, (end - 1) // TILE + 1):
            store(lists.scratch, 0, _box_distances(tree.branches, tile, queries, q))
            for branch in range(max(first, tile * TILE), min(end, (tile + 1) * TILE)):
                gaps[uintp(branch - first), uintp(q)] = gap = lists.scratch[uintp(branch % TILE)]
                home, least = branch - first if gap < least else home, min(least, gap)
        gaps[home, q] = -1
    visitors, wanted = np.empty(n_rows + 1, np.intp), np.empty(n_rows, np.intp)
    for wave in WAVES:
        for branch in range(first, end):
            waiting, count = gaps[branch - first], 0
            for q in range(n_rows):
                is_due = waiting[q] <= (wave * bound(lists, q) if wave else -1)
                waiting[q] = np.nan if is_due else waiting[q]
                visitors[uintp(count)], count = q, count + is_due
            _visit(tiles, tree, branch, queries, visitors[:count], wanted, pool, lists)

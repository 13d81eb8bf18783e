"""With few features, boxes around the tiles let a search skip most of them.

Points are put in k-d order, so that a tile (a leaf) and a run of 64 tiles (a branch) each fill a
small box. The boxes' corners are tiles themselves, so one kernel call measures 64 boxes.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import uintp

from relief_core.engine.coding import aligned
from relief_core.engine.compiling import inline, kernel
from relief_core.engine.lanes import bitmask, load, lowest_bit, store, zeros
from relief_core.engine.shortlist import Shortlists, bound, offer
from relief_core.engine.tiles import TILE, Queries, Tiles, lanes_between, overlap, tile_distances
from relief_core.table import Indices

BRANCH = TILE * TILE
BUCKETS = 256
SPREAD_SAMPLE = 32
# Branches are visited in waves, within these shares of the bound, so that it tightens early.
WAVES = (0.25, 0.5, 1.0)


class Boxes(NamedTuple):
    low: Tiles
    high: Tiles


class Tree(NamedTuple):
    leaves: Boxes
    branches: Boxes


def helps(tiles: Tiles, n_points: int) -> bool:
    """Boxes are small once most features have been split."""
    width = tiles.codes.shape[1]
    usable = tiles.numbers_end > 0 and tiles.complete_end == width and not tiles.packed
    return bool(usable and n_points > 4 * TILE * 1.6 ** min(width, 64))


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
def _gaps(boxes: Boxes, tile: int, queries: Queries, q: int) -> Any:
    """No point in a box is nearer: per channel, (a - min(a, high)) + (low - min(a, low))."""
    query, width = queries.codes[q], boxes.low.numbers_end
    shared = overlap(boxes.high, tile, query, 0, width, zeros(queries.sums, TILE))
    shared = overlap(boxes.low, tile, query, 0, width, shared)
    sums = load(boxes.low.sums, tile * TILE, TILE) + queries.sums[q]
    return (sums - shared) * (1 / boxes.low.complete_share)


@inline
def _visit(
    tiles: Tiles,
    tree: Tree,
    branch: int,
    queries: Queries,
    q: int,
    pool: tuple[int, int],
    lists: Shortlists,
    scratch: Any,
) -> None:
    """Offers the leaves of a branch that may hold a near point. With no bound yet, the nearest
    leaf goes first."""
    gaps = _gaps(tree.leaves, branch, queries, q)
    store(scratch, TILE, gaps)
    waiting = lanes_between(branch, pool[0] // TILE, (pool[1] - 1) // TILE + 1)
    while True:
        waiting &= bitmask(gaps <= bound(lists, q))
        if not waiting:
            return
        lane, nearer = lowest_bit(waiting), waiting if bound(lists, q) == np.inf else 0
        while nearer:
            lane = lowest_bit(nearer)
            nearer &= bitmask(gaps < scratch[TILE + lane])
        waiting ^= 1 << lane
        tile = branch * TILE + lane
        tile_distances(tiles, tile, queries, q, q + 1, scratch, 0, 0)
        offer(lists, q, tile, lanes_between(tile, pool[0], pool[1]), scratch, 0)


@kernel
def search_tree(
    tiles: Tiles,
    tree: Tree,
    queries: Queries,
    start: int,
    stop: int,
    lists: Shortlists,
    scratch: Any,
) -> None:
    """Fills the shortlists from one pool. All rows take each branch while it is in cache."""
    first, end = start // BRANCH, (stop - 1) // BRANCH + 1
    gaps = np.empty((len(queries.sums), len(tree.branches.low.sums)), np.float32)
    homes = np.empty(len(gaps), np.intp)
    for q in range(len(gaps)):
        for tile in range(first // TILE, (end - 1) // TILE + 1):
            store(gaps, q * gaps.shape[1] + tile * TILE, _gaps(tree.branches, tile, queries, q))
        homes[q] = first
        for branch in range(first, end):
            homes[q] = branch if gaps[q, branch] < gaps[q, homes[q]] else homes[q]
    for wave in range(-1, len(WAVES)):
        for branch in range(first, end):
            for q in range(len(gaps)):
                if (
                    branch == homes[q]
                    if wave < 0
                    else gaps[q, branch] <= WAVES[wave] * bound(lists, q)
                ):
                    gaps[q, branch] = np.nan
                    _visit(tiles, tree, branch, queries, q, (start, stop), lists, scratch)

"""The nearest neighbours among complete numbers: a scan of byte codes, then a few exact distances.

A code distance is within `slack` of the true one. Each lane keeps the least that it has met, and
the k-th least of those bounds the k-th neighbour's. The points within that bound are measured, and
then those that could still beat them.
"""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy import uintp

from relief_core.data.table import Floats, Indices
from relief_core.engine.candidates import Candidates, TooManyTies
from relief_core.engine.dense import DenseSpace
from relief_core.engine.difference import MANHATTAN, TIE, manhattan_distance
from relief_core.engine.lanes import (
    aligned,
    bitmask,
    interleaved,
    keep_apart,
    keep_rolled,
    load,
    lowest_bit,
    set_bits,
    store,
)
from relief_core.engine.measuring import HALF, TOP_CODE, WORD, Exact, code_distances, insert
from relief_core.engine.points import Points
from relief_core.engine.sections import rounding_error, rounding_offsets
from relief_core.engine.tiles import TILE
from relief_core.runtime.compiling import helper, inline, kernel
from relief_core.runtime.run import Run

MOST_FEATURES, MOST_NEIGHBOURS, FEWEST_POOL_POINTS = 512, 40, 32
# Numbers on fewer steps than this tie often, and have exact codes that are as quick.
FEWEST_STEPS = 32
# The keys from this many rows to this many tiles stay in the second-level cache.
BATCH, CHUNK_TILES = 12, 192
CELLS_PER_TASK = 2**16
NO_POINT = 2**16 - 1
# The order of points in a tile that `interleaved` puts right.
_LANES = np.arange(TILE).reshape(2, -1, 4).swapaxes(1, 2).ravel()


class _Pool(NamedTuple):
    """The points from `start` to `stop`, whose codes are `tiles[tile, word, lane]`."""

    start: int
    stop: int
    tiles: Any
    # One code as a distance, and the most that a code distance is off by, in codes.
    scale: float
    slack: float


class _Queries(NamedTuple):
    """The target rows, their codes, and how many points each needs from the pool."""

    rows: Indices
    words: Any
    counts: Indices
    first_group: int


class _Scratch(NamedTuple):
    """For each row of a batch: code distances, each lane's least, and the least distances."""

    keys: Any
    minima: Any
    nearest: Floats
    # For one row at a time: tiles with a bit for each near point, those points, and the next due.
    firsts: Indices
    bits: Indices
    near: Indices
    due: Indices


class Screen:
    def __init__(self, space: DenseSpace, points: Points, edges: Indices, run: Run) -> None:
        self.space, self.points, width = space, points, space.n_features
        weights = space.geometry.weight
        scale = weights.max() / min(TOP_CODE, (NO_POINT - 1) // width)
        factors, offsets = weights / scale, rounding_offsets(width)
        codes = np.zeros((space.n_rows, math.ceil(width / WORD) * WORD), np.uint8)
        step = CELLS_PER_TASK // width

        def encode(first: int) -> None:
            some = slice(first, first + step)
            np.add(space.cells[some] * factors, offsets, codes[some, :width], casting="unsafe")

        run.each(encode, range(0, space.n_rows, step))
        self.words, slack = codes.view(np.uint64), rounding_error(width)
        self.pools = [
            _Pool(start, stop, self._tiles(points.rows[start:stop]), scale, slack)
            for start, stop in pairwise(edges.tolist())
        ]

    @staticmethod
    def suits(space: DenseSpace, count: int, pool_size: float) -> bool:
        categorical, incomplete, steps, *_ = space.features
        return (
            space.n_features <= MOST_FEATURES
            and count <= MOST_NEIGHBOURS
            and pool_size >= FEWEST_POOL_POINTS
            and not space.holds_bytes
            and space.geometry.metric == MANHATTAN
            and not (incomplete | (categorical & (steps > 1))).any()
            and bool(((steps == 0) | (steps >= FEWEST_STEPS)).any())
        )

    def _tiles(self, rows: Indices) -> Any:
        lanes = rows.take(np.arange(0, len(rows), TILE)[:, None] + _LANES, mode="clip")
        tiles = aligned((len(lanes), self.words.shape[1], TILE), np.uint64)
        tiles[:] = self.words.take(lanes, axis=0).swapaxes(1, 2)
        return tiles

    def search(self, rows: Indices, count: int, found: Candidates) -> int:
        """Finds each row's `count` nearest others in each pool, and their ties. Returns how many
        points it measured."""
        width = min(CHUNK_TILES, max(len(pool.tiles) for pool in self.pools)) * TILE
        keys, minima = aligned((BATCH, width), np.uint16), aligned((BATCH, TILE), np.uint16)
        lists = np.empty((4, width + 1), np.intp)
        scratch = _Scratch(keys, minima, np.empty((BATCH, count + 1)), *lists)
        words, own, measured = self.words[rows], self.points.point_of[rows], 0
        exact = Exact.of(self.space, self.points)
        for at, pool in enumerate(self.pools):
            counts = count + ((pool.start <= own) & (own < pool.stop))
            queries = _Queries(rows, words, counts, at * len(rows))
            measured += _search(pool, queries, exact, scratch, found)
            if found.filled[0] < 0:
                raise TooManyTies
        return measured


@kernel
def _search(
    pool: _Pool, queries: _Queries, exact: Exact, scratch: _Scratch, found: Candidates
) -> int:
    keys, chunk, measured = scratch.keys, scratch.keys.shape[1], 0
    for first in range(0, len(queries.rows), BATCH):
        size = min(BATCH, len(queries.rows) - first)
        for b in range(size):
            store(scratch.minima, b * TILE, load(scratch.minima, 0, TILE) * 0 + NO_POINT)
            for rank in range(scratch.nearest.shape[1]):
                scratch.nearest[b, rank] = np.inf
        for start in range(pool.start, pool.stop, chunk):
            n_points, tiles = (
                min(chunk, pool.stop - start),
                pool.tiles[(start - pool.start) // TILE :],
            )
            _fill_keys(tiles, n_points, queries.words[first : first + size], keys, scratch.minima)
            for b in range(size):
                measured += _refine(pool, start, n_points, queries, first, b, exact, scratch, found)
    return measured


@helper
def _fill_keys(tiles: Any, n_points: int, words: Any, keys: Any, minima: Any) -> None:
    """Most time goes here."""
    keep_apart()
    for first in range(0, n_points, TILE):
        for b in range(len(words)):
            own, at = words[b], b * keys.shape[1] + first
            for half in range(0, TILE, HALF):
                keep_rolled()
                total = code_distances(tiles, first * len(own) + half, own, own, True)
                store(keys, at + half, interleaved(total))
            for spare in range(n_points, first + TILE):
                keep_rolled()
                keys[b, spare] = NO_POINT
            store(minima, b * TILE, min(load(minima, b * TILE, TILE), load(keys, at, TILE)))


@inline
def _refine(
    pool: _Pool,
    start: int,
    n_points: int,
    queries: _Queries,
    first: int,
    b: int,
    exact: Exact,
    scratch: _Scratch,
    found: Candidates,
) -> int:
    """Measures the points of one chunk that may be neighbours of one row. Returns their number."""
    row, group = queries.rows[first + b], queries.first_group + first + b
    keys, nearest = scratch.keys[b], scratch.nearest[b, : queries.counts[first + b]]
    limit, slot = found.limits[group], found.filled[0]
    bound = _kth_least(load(scratch.minima, b * TILE, TILE), len(nearest))
    highest = min(bound + 2 * pool.slack + 1, limit / pool.scale + pool.slack, NO_POINT - 1)
    n_near = _collect(keys, n_points, int(highest), scratch)
    if not 0 <= slot <= len(found.points) - n_near:
        found.filled[0] = -1
        return 0
    low, high, before = -1, bound, slot
    for _ in range(2):
        keep_rolled()
        n_due = 0
        for point in scratch.near[:n_near]:
            keep_rolled()
            scratch.due[uintp(n_due)], key = start + point, int(keys[uintp(point)])
            n_due += (low < key) & (key <= high)
        for due in scratch.due[:n_due]:
            other, at, slot = exact.point_rows[uintp(due)], uintp(slot), slot + 1
            found.groups[at], found.points[at] = group, due
            found.distances[at] = manhattan_distance(
                exact.cells, exact.sizes, row, other, exact.geometry
            )
        for distance in found.distances[slot - n_due : slot]:
            limit = insert(nearest, distance) + TIE
        low, high = high, int(min(limit / pool.scale + pool.slack, NO_POINT))
    found.limits[group], found.filled[0] = limit, slot
    return int(slot - before)


@inline
def _kth_least(lanes: Any, count: int) -> int:
    """Found a bit at a time, from the highest."""
    least = 0
    for bit in range(15, -1, -1):
        keep_rolled()
        least += (set_bits(bitmask(lanes < least + (1 << bit))) < count) << bit
    return least


@inline
def _collect(keys: Any, n_points: int, highest: int, scratch: _Scratch) -> int:
    """Lists the keys up to `highest`. They are few and scattered, so no branch waits on one: a
    tile that holds more joins the queue again."""
    firsts, bits, end = scratch.firsts, scratch.bits, 0
    for first in range(0, n_points, TILE):
        keep_rolled()
        near = bitmask(load(keys, first, TILE) <= highest)
        firsts[uintp(end)], bits[uintp(end)], end = first, near, end + (near != 0)
    count = 0
    while count < end:
        first, near = firsts[uintp(count)], bits[uintp(count)]
        scratch.near[uintp(count)], near, count = (
            first + lowest_bit(near),
            near & (near - 1),
            count + 1,
        )
        firsts[uintp(end)], bits[uintp(end)], end = first, near, end + (near != 0)
    return count

"""Keeps, for each target row, every point that may be among its nearest as tiles stream past."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy import uintp

from relief_core.data.table import Floats, Indices
from relief_core.engine.lanes import (
    aligned,
    bitmask,
    count_bits,
    load,
    lowest_bit,
    shifted,
    smallest,
    store,
    where,
    zeros,
)
from relief_core.engine.tiles import BATCH, TILE, lanes_between
from relief_core.runtime.compiling import inline, kernel

RANKED_LANES = 16
SEED_LANES = 32
# Distances are offered this many tiles at a time.
CHUNK_TILES = 8
CHUNK = CHUNK_TILES * TILE
LANE_NUMBERS = np.arange(TILE, dtype=np.float32)

# A pool's points run from the first number to the second.
PointRange: TypeAlias = tuple[int, int]


class Candidates(NamedTuple):
    """Group g, the points near one row within one pool, runs from `starts[g]` to the next start."""

    starts: Indices
    points: Indices
    distances: Floats


class CandidateLists(NamedTuple):
    """One per target row. A count of -1 marks a list that ran out of room."""

    # The smallest distances so far, in order. Unwanted slots lead, at minus infinity.
    ranked: Any
    # How far past the last ranked distance a point may seem to be, and truly be nearer.
    margin: np.float32
    n_neighbours: int
    counts: Indices
    points: Any
    distances: Any
    # Room for a batch's chunks of distances and one tile more; a chunk's tiles, and their marks.
    scratch: Any
    tiles: Indices
    marks: Indices


SPARE = BATCH * CHUNK


def empty_lists(n_rows: int, n_neighbours: int, slack: float, room: int) -> CandidateLists:
    width = -(-(n_neighbours + 1) // RANKED_LANES) * RANKED_LANES
    # A chunk's points all enter at once, unless `_quick_bound` has lanes enough to thin them.
    shape = (n_rows, room * (3 * width + (TILE if width < SEED_LANES else CHUNK)))
    return CandidateLists(
        ranked=np.empty((n_rows, width), np.float32),
        margin=np.float32(2 * slack),
        n_neighbours=n_neighbours,
        counts=np.empty(n_rows, np.intp),
        points=np.empty(shape, np.int32),
        distances=np.empty(shape, np.float32),
        scratch=aligned((SPARE + 2 * TILE,), np.float32),
        tiles=np.empty(CHUNK_TILES, np.intp),
        marks=np.empty((2, CHUNK_TILES + 1), np.intp),
    )


@kernel
def restart(lists: CandidateLists, own_points: Indices, start: int, stop: int) -> None:
    """Empties the lists for the pool from `start` to `stop`."""
    width = lists.ranked.shape[1]
    for q in range(len(lists.counts)):
        # In its own pool a row finds itself, and needs one more slot for that.
        unwanted = width - lists.n_neighbours - (start <= own_points[q] < stop)
        for slot in range(0, width, RANKED_LANES):
            leads = load(LANE_NUMBERS, 0, RANKED_LANES) < unwanted - slot
            far = zeros(lists.ranked, RANKED_LANES) + np.inf
            store(lists.ranked, q * width + slot, where(leads, -np.inf, far))
        lists.counts[q] = 0


@inline
def bound(lists: CandidateLists, q: int) -> Any:
    return lists.ranked[uintp(q), uintp(lists.ranked.shape[1] - 1)] + lists.margin


@inline
def _quick_bound(lists: CandidateLists, at: int, n_tiles: int, pool: PointRange) -> Any:
    """A bound without ranking every point: enough lanes have their minimum within it."""
    scratch, least = lists.scratch, zeros(lists.scratch, SEED_LANES) + np.inf
    for offset in range(0, n_tiles * TILE, SEED_LANES):
        point = lists.tiles[offset // TILE] * TILE + offset % TILE
        lanes = load(LANE_NUMBERS, 0, SEED_LANES)
        inside = (lanes > pool[0] - point - 1) & (lanes < pool[1] - point)
        distances = load(scratch, at + offset, SEED_LANES)
        least = min(least, where(inside, distances, np.inf))
    store(scratch, SPARE, least)
    within = zeros(scratch, SEED_LANES)
    for lane in range(SEED_LANES):
        within += where(scratch[SPARE + lane] <= least, zeros(scratch, SEED_LANES) + 1, 0)
    return smallest(where(within > lists.n_neighbours, least, np.inf)) + lists.margin


@inline
def _rank(ranked: Any, q: int, distances: Any, start: int, stop: int) -> None:
    """Inserts without a branch: each slot takes the middle of itself, the one before, and the
    newcomer. The last slots go first, while the ones before them are unchanged."""
    width = ranked.shape[1]
    if width == RANKED_LANES:
        slots = load(ranked, q * width, RANKED_LANES)
        for at in range(uintp(start), uintp(stop)):
            slots = min(slots, max(shifted(slots, -np.inf), distances[at]))
        store(ranked, q * width, slots)
        return
    for at in range(uintp(start), uintp(stop)):
        for slot in range(width - RANKED_LANES, -1, -RANKED_LANES):
            old = load(ranked, q * width + slot, RANKED_LANES)
            before = ranked[q, slot - 1] if slot else -np.inf
            store(ranked, q * width + slot, min(old, max(shifted(old, before), distances[at])))


@inline
def _keep_near(lists: CandidateLists, q: int, points: Any, distances: Any, kept: int) -> int:
    """Copies the part of a list that is still within its bound, from position `kept`."""
    limit = bound(lists, q)
    for at in range(uintp(max(lists.counts[q], 0))):
        distance = lists.distances[uintp(q), at]
        points[uintp(kept)], distances[uintp(kept)] = lists.points[uintp(q), at], distance
        kept += distance <= limit
    return kept


@inline
def _mark(lists: CandidateLists, at: int, n_tiles: int, pool: PointRange, limit: Any) -> int:
    """Lists the tiles that have points within the limit, with their bits. Counts those points."""
    marks, marked, found = lists.marks, 0, 0
    for index in range(n_tiles):
        near = bitmask(load(lists.scratch, at + index * TILE, TILE) <= limit)
        tile = lists.tiles[index]
        if tile * TILE < pool[0] or (tile + 1) * TILE > pool[1]:
            near &= lanes_between(tile, pool[0], pool[1])
        marks[0, uintp(marked)], marks[1, uintp(marked)] = near, index
        marked, found = marked + (near != 0), found + count_bits(near)
    return found


@inline
def offer(lists: CandidateLists, q: int, at: int, n_tiles: int, pool: PointRange) -> None:
    """Takes the pool's points that may be near, from the first few `tiles`, whose distances are
    in `scratch` from `at`."""
    limit, marks = bound(lists, q), lists.marks
    found = CHUNK if limit == np.inf else _mark(lists, at, n_tiles, pool, limit)
    if found > SEED_LANES:
        found = _mark(lists, at, n_tiles, pool, min(limit, _quick_bound(lists, at, n_tiles, pool)))
    if not found:
        return
    points, distances, count = lists.points[uintp(q)], lists.distances[uintp(q)], lists.counts[q]
    if count + found > len(points):
        count = _keep_near(lists, q, points, distances, 0)
        if count + found + RANKED_LANES > len(points):
            lists.counts[q], lists.ranked[q, -1] = -1, -np.inf
            return
    # One flat loop, since a loop for each tile would end in a mispredicted branch.
    mark, near = uintp(0), marks[0, 0]
    for slot in range(uintp(count), uintp(count + found)):
        index, lane = marks[1, mark], lowest_bit(near)
        points[slot] = lists.tiles[uintp(index)] * TILE + lane
        distances[slot] = lists.scratch[uintp(at + index * TILE + lane)]
        near &= near - 1
        mark += uintp(near == 0)
        near |= marks[0, mark] & -np.int64(near == 0)
    lists.counts[q] = count + found
    _rank(lists.ranked, q, distances, count, count + found)


@kernel
def hand_over(lists: CandidateLists, first_group: int, found: Candidates) -> bool:
    """Appends every list as a group. False if a list, or `found`, ran out of room."""
    end = found.starts[first_group]
    for q, count in enumerate(lists.counts):
        if count < 0 or end + count > len(found.points):
            return False
        end = _keep_near(lists, q, found.points, found.distances, end)
        found.starts[first_group + q + 1] = end
    return True

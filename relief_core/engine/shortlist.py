"""Keeps, for each target row, every point that may be among its nearest as tiles stream past."""

from typing import Any, NamedTuple

import numpy as np
from numpy import uintp

from relief_core.engine.compiling import inline, kernel
from relief_core.engine.lanes import bitmask, load, lowest_bit, shifted, store
from relief_core.engine.tiles import TILE
from relief_core.table import Floats, Indices

RANKED_LANES = 16


class Candidates(NamedTuple):
    """Group g, the points near one row within one pool, runs from `starts[g]` to the next start."""

    starts: Indices
    points: Indices
    distances: Floats


class Shortlists(NamedTuple):
    """One per target row. A count of -1 marks a list that ran out of room."""

    # The smallest distances so far, in order. Unwanted places lead, at minus infinity.
    ranked: Any
    # How far past the last ranked distance a point may seem to be, and truly be nearer.
    margin: np.float32
    counts: Indices
    points: Any
    distances: Any


def empty_shortlists(n_rows: int, places: int, slack: float, room: int) -> Shortlists:
    width = -(-(places + 1) // RANKED_LANES) * RANKED_LANES
    shape = (n_rows, room * (2 * width + 2 * TILE))
    ranked = np.empty((n_rows, width), np.float32)
    lists = np.empty(shape, np.int32), np.empty(shape, np.float32)
    return Shortlists(ranked, np.float32(2 * slack), np.empty(n_rows, np.intp), *lists)


@kernel
def restart(lists: Shortlists, own_points: Indices, start: int, stop: int, places: int) -> None:
    """Empties the lists for the pool from `start` to `stop`."""
    width = lists.ranked.shape[1]
    for q in range(len(lists.counts)):
        # In its own pool a row finds itself, and needs one more place for that.
        unwanted = width - places - (start <= own_points[q] < stop)
        for place in range(width):
            lists.ranked[q, place] = -np.inf if place < unwanted else np.inf
        lists.counts[q] = 0


@inline
def bound(lists: Shortlists, q: int) -> Any:
    return lists.ranked[uintp(q), uintp(lists.ranked.shape[1] - 1)] + lists.margin


@inline
def _rank(ranked: Any, q: int, distance: Any) -> None:
    """Inserts without a branch: each place takes the middle of itself, the one before, and this."""
    before = np.float32(-np.inf)
    for place in range(0, ranked.shape[1], RANKED_LANES):
        at = q * ranked.shape[1] + place
        old, last = (
            load(ranked, at, RANKED_LANES),
            ranked[uintp(q), uintp(place + RANKED_LANES - 1)],
        )
        store(ranked, at, min(old, max(shifted(old, before), distance)))
        before = last


@inline
def _prune(lists: Shortlists, q: int) -> int:
    points, distances, limit, kept = lists.points[q], lists.distances[q], bound(lists, q), 0
    for at in range(lists.counts[q]):
        distance = distances[at]
        points[uintp(kept)], distances[uintp(kept)] = points[at], distance
        kept += distance <= limit
    return kept


@inline
def offer(lists: Shortlists, q: int, tile: int, lanes: int, distances: Any, at: int) -> None:
    """Takes from a tile's distances, at flat position `at`, those of `lanes` that may be near."""
    near = bitmask(load(distances, at, TILE) <= bound(lists, q)) & lanes
    if not near:
        return
    count = lists.counts[q]
    if count + TILE > lists.points.shape[1]:
        count = _prune(lists, q)
        if count + 2 * TILE > lists.points.shape[1]:
            lists.counts[q], lists.ranked[q, -1] = -1, -np.inf
            return
    while near:
        lane = lowest_bit(near)
        near &= near - 1
        distance = distances[uintp(at + lane)]
        lists.points[uintp(q), uintp(count)] = tile * TILE + lane
        lists.distances[uintp(q), uintp(count)] = distance
        _rank(lists.ranked, q, distance)
        count += 1
    lists.counts[q] = count


@kernel
def hand_over(lists: Shortlists, first_group: int, found: Candidates) -> bool:
    """Appends every list as a group. False if a list, or `found`, ran out of room."""
    end = found.starts[first_group]
    for q in range(len(lists.counts)):
        count = _prune(lists, q)
        if lists.counts[q] < 0 or end + count > len(found.points):
            return False
        for at in range(count):
            found.points[uintp(end + at)] = lists.points[q, at]
            found.distances[uintp(end + at)] = lists.distances[q, at]
        end += count
        found.starts[first_group + q + 1] = end
    return True

"""Picks out, from rows of distances, the few points that may be among the nearest."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy import uintp

from relief_core.data.table import Floats, Indices
from relief_core.engine.lanes import aligned, bitmask, keep_rolled, load, lowest_bit, store
from relief_core.engine.tiles import TILE, lanes_between
from relief_core.runtime.compiling import kernel

Outcome = TypeVar("Outcome")

NEIGHBOURS_PER_TILE = 16
# Loaded from the right position, it is infinite in the lanes before, or after, a pool.
_OUTSIDE = np.repeat(np.array([np.inf, 0, np.inf], np.float32), TILE)


class TooManyTies(Exception):
    """A block's neighbours would not fit in memory, as when a blank row ties with every other."""


def in_parts(work: Callable[[Indices], Outcome], block: Indices) -> list[Outcome]:
    """`work` on the whole block or, while it meets too many ties, on each half."""
    with suppress(TooManyTies):
        return [work(block)]
    return [outcome for half in np.array_split(block, 2) for outcome in in_parts(work, half)]


class Candidates(NamedTuple):
    """Points in the order found. A group is a target row in one pool: pool x rows + row.

    Only those within their group's limit still count, since limits fall as the search goes on.
    """

    groups: Indices
    points: Indices
    distances: Floats
    limits: Floats
    # Its one element is how many there are, or -1 once they no longer fit.
    filled: Indices

    @classmethod
    def empty(cls, n_groups: int, room: int) -> "Candidates":
        lists = np.empty(room, np.intp), np.empty(room, np.intp), np.empty(room)
        return cls(*lists, np.full(n_groups, np.inf), np.zeros(1, np.intp))


class Lowest:
    """Finds, for some rows, all keys within `margin` of the `count` + 1 lowest in each pool. The
    one more is for the row itself.

    Pool c of row q is the points from `edges[c, q]` to `edges[c + 1, q]`, and is group `groups[c,
    q]`. Each lane keeps the least key that it has met, and the k-th least of those is a close bound
    that is far quicker to find than the k-th key.
    """

    def __init__(
        self, found: Candidates, groups: Indices, edges: Indices, count: int, margin: float
    ) -> None:
        self.found, self.groups, self.edges, self.margin = found, groups.ravel(), edges, margin
        n_tiles = math.ceil(np.diff(edges, axis=0).max() / TILE) + 1
        self.width = TILE * min(math.ceil((count + 1) / NEIGHBOURS_PER_TILE), n_tiles)
        self.last = min(count, self.width - 1)
        self.minima: Any = None

    def offer(self, keys: Any, first: int) -> None:
        """`keys` is rows by whole tiles of points, from point `first`."""
        if self.minima is None:
            self.minima = aligned((len(self.groups), self.width), keys.dtype)
            self.minima[:] = np.inf
        edges = (self.edges - first).clip(0, keys.shape[1])
        _lower_minima(keys, edges, self.minima)
        limits = np.sort(self.minima)[:, self.last].astype(np.float64) + self.margin
        self.found.limits[self.groups] = limits
        _collect(keys, edges, first, self.groups, self.found)
        if self.found.filled[0] < 0:
            raise TooManyTies


@kernel
def _lower_minima(keys: Any, edges: Indices, minima: Any) -> None:
    n_rows, width = len(keys), minima.shape[1]
    for group in range(len(minima)):
        q = group % n_rows
        start, stop = edges[group // n_rows, q], edges[group // n_rows + 1, q]
        for slot in range(0, width if start < stop else 0, TILE):
            least = load(minima, group * width + slot, TILE)
            for first in range(start - start % TILE + slot, stop, width):
                keep_rolled()
                at = q * keys.shape[1] + first
                if start <= first <= stop - TILE:
                    least = min(load(keys, at, TILE), least)
                else:
                    outside = load(_OUTSIDE, TILE - max(start - first, 0), TILE)
                    outside += load(_OUTSIDE, 2 * TILE - min(stop - first, TILE), TILE)
                    least = min(load(keys, at, TILE) + outside, least)
            store(minima, group * width + slot, least)


@kernel
def _collect(keys: Any, edges: Indices, offset: int, groups: Indices, found: Candidates) -> None:
    n_rows, count = len(keys), found.filled[0]
    for at, group in enumerate(groups):
        q, limit = at % n_rows, found.limits[group]
        start, stop = edges[at // n_rows, q], edges[at // n_rows + 1, q]
        if count + stop - start > len(found.points):
            count = -1
            break
        for first in range(start - start % TILE, stop, TILE):
            keep_rolled()
            near = bitmask(load(keys, q * keys.shape[1] + first, TILE) <= limit)
            near = near and near & lanes_between(first, start, stop)
            while near:
                point, slot = first + lowest_bit(near), uintp(count)
                found.groups[slot], found.points[slot] = group, offset + point
                found.distances[slot] = keys[uintp(q), uintp(point)]
                count, near = count + 1, near & (near - 1)
    found.filled[0] = count

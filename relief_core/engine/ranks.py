"""From candidates to neighbours: a weight for each rank of distance, shared equally among ties."""

from typing import Any, NamedTuple

import numpy as np
from numpy import uintp

from relief_core.data.table import Floats, Indices
from relief_core.engine.candidates import Candidates
from relief_core.engine.difference import TIE, Geometry, row_distance
from relief_core.engine.lanes import where
from relief_core.engine.points import Points
from relief_core.engine.space import Pairs
from relief_core.runtime.compiling import inline, kernel

STRIDES_PER_NEIGHBOUR = 4


class RankContext(NamedTuple):
    """The weight of each rank, the points, and the target row of each group."""

    rank_weights: Floats
    all_equal: bool
    point_rows: Indices
    point_counts: Indices
    targets: Indices
    own_points: Indices

    @classmethod
    def of(cls, points: Points, rows: Indices, n_pools: int, weights: Floats) -> "RankContext":
        """For one group for each pool and row, pool by pool."""
        targets, all_equal = np.tile(rows, n_pools), bool(weights[0] == weights[-1])
        own = points.point_of[targets]
        return cls(weights, all_equal, points.rows, points.counts, targets, own)


def lowest(keys: Floats, edges: Indices, count: int, margin: float) -> Candidates:
    """At least all within `margin` of the `count` lowest, and of one more, which may be the row
    itself. Pool c of row q is `keys[q, edges[c, q]:edges[c + 1, q]]`."""
    width = max(1, min(STRIDES_PER_NEIGHBOUR * (count + 2), int(np.diff(edges, axis=0).max())))
    minima, last = _strided_minima(keys, edges, width), min(count, width - 1)
    minima.partition(last)
    return _at_most(keys, edges, minima[:, last] + margin)


@kernel
def _strided_minima(keys: Floats, edges: Indices, width: int) -> Floats:
    """The k-th lowest of these is a close bound on the k-th lowest key, and far quicker to find."""
    minima = np.empty(((len(edges) - 1) * len(keys), width))
    for group, least in enumerate(minima):
        pool, q = divmod(group, len(keys))
        for at in range(width):
            least[at] = np.inf
        for first in range(edges[pool, q], edges[pool + 1, q], width):
            some = keys[q, first : min(first + width, edges[pool + 1, q])]
            for at in range(len(some)):
                least[at] = where(some[at] < least[at], some[at], least[at])
    return minima


@kernel
def _at_most(keys: Floats, edges: Indices, limits: Floats) -> Candidates:
    starts, end = np.zeros(len(limits) + 1, np.intp), 0
    points, found = np.empty(keys.size, np.intp), np.empty(keys.size)
    for group, limit in enumerate(limits):
        pool, q = divmod(group, len(keys))
        for point in range(uintp(edges[pool, q]), uintp(edges[pool + 1, q])):
            if keys[q, point] <= limit:
                points[end], found[end] = point, keys[q, point]
                end += 1
        starts[group + 1] = end
    return Candidates(starts, points[:end], found[:end])


@inline
def _size(found: Candidates, context: RankContext, group: int, at: int) -> int:
    """How many rows a candidate stands for. A row is never its own neighbour."""
    point = found.points[uintp(at)]
    return int(context.point_counts[uintp(point)] - (point == context.own_points[uintp(group)]))


@inline
def _all_fit(found: Candidates, context: RankContext, group: int) -> int:
    """The group's rows if each gets a rank of equal weight, so that order is moot; else 0."""
    rows = 0
    for at in range(found.starts[group], found.starts[group + 1]):
        rows += _size(found, context, group, at)
    return rows if context.all_equal and rows <= len(context.rank_weights) else 0


@inline
def _sort(found: Candidates, start: int, stop: int) -> None:
    """Shell sort, which for the usual dozen candidates is an insertion sort."""
    distances, points, gap = found.distances, found.points, 1
    while gap < (stop - start) // 9:
        gap = 3 * gap + 1
    while gap:
        for at in range(start + gap, stop):
            distance, point, hole = distances[uintp(at)], points[uintp(at)], at
            while hole - gap >= start and distances[uintp(hole - gap)] > distance:
                distances[uintp(hole)] = distances[uintp(hole - gap)]
                points[uintp(hole)] = points[uintp(hole - gap)]
                hole -= gap
            distances[uintp(hole)], points[uintp(hole)] = distance, point
        gap //= 3


@inline
def _cluster(
    found: Candidates, context: RankContext, group: int, first: int, within: float
) -> tuple[int, int]:
    """Where the chain of candidates, each `within` the last, ends; and how many rows it holds."""
    end, rows, stop = first + 1, _size(found, context, group, first), found.starts[group + 1]
    while end < stop and found.distances[uintp(end)] - found.distances[uintp(end - 1)] <= within:
        rows += _size(found, context, group, end)
        end += 1
    return end, rows


@inline
def _move_certain_first(found: Candidates, context: RankContext, group: int, slack: float) -> None:
    """Ties at the front those that are neighbours whatever their order, which spares the sort."""
    distances, points = found.distances, found.points
    first, stop, farthest, rivals = found.starts[group], found.starts[group + 1], 0.0, 0
    for at in range(uintp(first), uintp(stop)):
        farthest = max(farthest, distances[at])
    sure = farthest - 4 * slack - 2 * TIE
    for at in range(first, stop):
        rivals += _size(found, context, group, at) * (distances[uintp(at)] < sure + 2 * slack + TIE)
    if rivals <= len(context.rank_weights):
        front = uintp(first)
        for at in range(uintp(first), uintp(stop)):
            distance, point = distances[at], points[at]
            distances[at], points[at] = distances[front], points[front]
            distances[front], points[front] = -1e9 if distance < sure else distance, point
            front += uintp(distance < sure)


@kernel
def settle_close_calls(
    found: Candidates, context: RankContext, slack: float, cells: Any, geometry: Geometry
) -> None:
    """Replaces rounded distances with exact ones wherever their order could change a weight."""
    rank_weights = context.rank_weights
    for group, target in enumerate(context.targets):
        if _all_fit(found, context, group):
            continue
        first, stop, rank = found.starts[group], found.starts[group + 1], 0
        if context.all_equal:
            _move_certain_first(found, context, group, slack)
        _sort(found, first, stop)
        while first < stop and rank < len(rank_weights):
            end, rows = _cluster(found, context, group, first, 2 * slack + TIE)
            if end - first > 1 and (rank + rows > len(rank_weights) or not context.all_equal):
                for at in range(first, end):
                    other = cells[context.point_rows[found.points[at]]]
                    found.distances[at] = row_distance(cells[target], other, geometry)
            first, rank = end, rank + rows


@kernel
def weigh_by_rank(found: Candidates, context: RankContext) -> Pairs:
    """Overwrites the candidates with the neighbours that have a rank. Weights sum to 1 a group."""
    rank_weights, starts, kept = context.rank_weights, np.zeros(len(found.starts), np.intp), 0
    for group in range(len(context.targets)):
        first, stop, rank, total = found.starts[group], found.starts[group + 1], 0, 0.0
        everyone = _all_fit(found, context, group)
        if not everyone:
            _sort(found, first, stop)
        while first < stop and rank < len(rank_weights):
            end, rows = (
                (stop, everyone) if everyone else _cluster(found, context, group, first, TIE)
            )
            weight = 0.0
            for covered in range(rank, min(rank + rows, len(rank_weights))):
                weight += rank_weights[uintp(covered)]
            each = weight / rows
            for at in range(first, end):
                size = _size(found, context, group, at)
                found.points[uintp(kept)] = context.point_rows[uintp(found.points[uintp(at)])]
                found.distances[uintp(kept)] = each * size
                kept += size > 0
            first, rank, total = end, rank + rows, total + weight
        for at in range(starts[group], kept):
            found.distances[uintp(at)] *= 1 / total
        starts[group + 1] = kept
    return Pairs(context.targets, starts, found.points[:kept], found.distances[:kept])

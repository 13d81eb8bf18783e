"""From candidates to neighbours: a weight for each rank of distance, shared equally among ties."""

from typing import Any

import numpy as np
from numpy import uintp

from relief_core.data.table import Floats, Indices
from relief_core.engine.candidates import Candidates
from relief_core.engine.coding import Coding
from relief_core.engine.difference import TIE
from relief_core.engine.lanes import where
from relief_core.engine.points import Points
from relief_core.engine.space import Pairs
from relief_core.runtime.compiling import inline, kernel


def weigh_by_rank(
    found: Candidates, points: Points, rows: Indices, ranks: Floats, coding: Coding | None
) -> Pairs:
    """One group for each pool and row, pool by pool, whose weights sum to 1.

    `ranks` holds each rank's weight. `coding` measured the candidates, unless they are exact.
    """
    targets, count = np.tile(rows, len(found.limits) // len(rows)), found.filled[0]
    starts = np.zeros(len(targets) + 2, np.intp)
    near, distances = np.empty(count + 1, np.intp), np.empty(count + 1)
    _group(found, starts, near, distances)
    starts, own = starts[:-1], points.point_of[targets]
    weights, close = np.empty(starts[-1]), np.empty(starts[-1], np.bool_)
    ranking = starts, near, distances, own, points.counts, ranks
    slack = coding.slack if coding else 0.0
    _share(*ranking, 2 * slack + TIE, weights, close)
    if coding and slack and len(doubtful := np.flatnonzero(close)):
        groups = starts.searchsorted(doubtful, "right") - 1
        ends = targets[groups], points.rows[near[doubtful]]
        distances[doubtful] = coding.space.paired_distances(*ends)
        _share(*ranking, TIE, weights, close)
    _keep_weighted(starts, near, weights, points.rows)
    return Pairs(targets, starts, near[: starts[-1]], weights[: starts[-1]])


@kernel
def _keep_weighted(starts: Indices, points: Indices, weights: Floats, rows: Indices) -> None:
    """In place. Each point becomes its row."""
    first = end = uintp(0)
    for group in range(1, len(starts)):
        for at in range(first, uintp(starts[group])):
            points[end], weights[end] = rows[uintp(points[at])], weights[at]
            end += uintp(weights[at] > 0)
        first, starts[group] = uintp(starts[group]), end


@kernel
def _group(found: Candidates, starts: Indices, points: Indices, distances: Floats) -> None:
    """A counting sort, by group, of the candidates that still count."""
    for at in range(found.filled[0]):
        group = found.groups[at]
        starts[uintp(group + 2)] += found.distances[at] <= found.limits[uintp(group)]
    for group in range(2, len(starts)):
        starts[group] += starts[group - 1]
    for at in range(found.filled[0]):
        # The others go to the last slot, which is spare.
        group = uintp(found.groups[at])
        counts, next_slot = found.distances[at] <= found.limits[group], group + uintp(1)
        slot = uintp(where(counts, starts[next_slot], len(points) - 1))
        points[slot], distances[slot] = found.points[at], found.distances[at]
        starts[next_slot] += counts


@inline
def _sort(distances: Any, points: Indices, start: int, stop: int) -> None:
    """Shell sort, which for the usual dozen candidates is an insertion sort."""
    gap = 1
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


@kernel
def _share(
    starts: Indices,
    points: Indices,
    distances: Floats,
    own: Indices,
    counts: Indices,
    ranks: Floats,
    within: float,
    weights: Floats,
    close: Any,
) -> None:
    """Sorts each group. A chain of candidates, each `within` the last, shares the weights of its
    ranks; it is `close` if its order could change a weight."""
    for group in range(len(own)):
        first, stop, rank, total = starts[group], starts[group + 1], 0, 0.0
        rivals = 0
        for at in range(uintp(first), uintp(stop)):
            rivals += counts[uintp(points[at])] - (points[at] == own[group])
        # Where there is an equal weight for each, their order is moot: they are one chain.
        moot = rivals <= len(ranks) and ranks[0] == ranks[-1]
        if not moot:
            _sort(distances, points, first, stop)
        while first < stop:
            end, rows, weight = first, 0, 0.0
            while end == first or (
                end < stop and (moot or distances[uintp(end)] - distances[uintp(end - 1)] <= within)
            ):
                # A row is never its own neighbour, though its duplicates are.
                size = counts[uintp(points[uintp(end)])] - (points[uintp(end)] == own[group])
                weights[uintp(end)], rows, end = size, rows + size, end + 1
            for covered in range(rank, min(rank + rows, len(ranks))):
                weight += ranks[uintp(covered)]
            is_close = end - first > 1 and weight > 0
            if is_close and rank + rows <= len(ranks):
                is_close = ranks[rank] != ranks[rank + rows - 1]
            for at in range(uintp(first), uintp(end)):
                weights[at], close[at] = weights[at] * weight / max(rows, 1), is_close
            first, rank, total = end, rank + rows, total + weight
        for at in range(uintp(starts[group]), uintp(stop if total else 0)):
            weights[at] *= 1 / total

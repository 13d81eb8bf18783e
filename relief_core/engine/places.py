"""From candidates to worth: places in order of distance, shared equally among ties."""

from typing import Any, NamedTuple

import numpy as np
from numpy import uintp

from relief_core.data.table import Floats, Indices
from relief_core.engine.difference import TIE, Geometry, row_distance
from relief_core.engine.shortlist import Candidates
from relief_core.engine.space import Pairs
from relief_core.runtime.compiling import inline, kernel


class Contest(NamedTuple):
    """The worth of each place, who competes for them, and for which row in each group."""

    places: Floats
    all_equal: bool
    point_rows: Indices
    point_counts: Indices
    targets: Indices
    own_points: Indices


@inline
def _size(found: Candidates, contest: Contest, group: int, at: int) -> int:
    """How many rows a candidate stands for. A row is never its own neighbour."""
    point = found.points[uintp(at)]
    return int(contest.point_counts[uintp(point)] - (point == contest.own_points[uintp(group)]))


@inline
def _uncontested(found: Candidates, contest: Contest, group: int) -> int:
    """The group's rows if there is an equal place for each, so that order is moot; else 0."""
    rows = 0
    for at in range(found.starts[group], found.starts[group + 1]):
        rows += _size(found, contest, group, at)
    return rows if contest.all_equal and rows <= len(contest.places) else 0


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
    found: Candidates, contest: Contest, group: int, first: int, within: float
) -> tuple[int, int]:
    """Where the chain of candidates, each `within` the last, ends; and how many rows it holds."""
    end, rows, stop = first + 1, _size(found, contest, group, first), found.starts[group + 1]
    while end < stop and found.distances[uintp(end)] - found.distances[uintp(end - 1)] <= within:
        rows += _size(found, contest, group, end)
        end += 1
    return end, rows


@inline
def _seat_the_sure(found: Candidates, contest: Contest, group: int, slack: float) -> None:
    """Ties at the front all who get an equal place whatever their order, which spares the sort."""
    distances, points = found.distances, found.points
    first, stop, farthest, rivals = found.starts[group], found.starts[group + 1], 0.0, 0
    for at in range(uintp(first), uintp(stop)):
        farthest = max(farthest, distances[at])
    sure = farthest - 4 * slack - 2 * TIE
    for at in range(first, stop):
        rivals += _size(found, contest, group, at) * (distances[uintp(at)] < sure + 2 * slack + TIE)
    if rivals <= len(contest.places):
        front = uintp(first)
        for at in range(uintp(first), uintp(stop)):
            distance, point = distances[at], points[at]
            distances[at], points[at] = distances[front], points[front]
            distances[front], points[front] = -1e9 if distance < sure else distance, point
            front += uintp(distance < sure)


@kernel
def settle_close_calls(
    found: Candidates, contest: Contest, slack: float, cells: Any, geometry: Geometry
) -> None:
    """Replaces rounded distances with exact ones wherever their order could change a worth."""
    places = contest.places
    for group, target in enumerate(contest.targets):
        if _uncontested(found, contest, group):
            continue
        first, stop, place = found.starts[group], found.starts[group + 1], 0
        if contest.all_equal:
            _seat_the_sure(found, contest, group, slack)
        _sort(found, first, stop)
        while first < stop and place < len(places):
            end, rows = _cluster(found, contest, group, first, 2 * slack + TIE)
            if end - first > 1 and (place + rows > len(places) or not contest.all_equal):
                for at in range(first, end):
                    other = cells[contest.point_rows[found.points[at]]]
                    found.distances[at] = row_distance(cells[target], other, geometry)
            first, place = end, place + rows


@kernel
def share_places(found: Candidates, contest: Contest) -> Pairs:
    """Overwrites the candidates with the neighbours that won a place. Worths sum to 1 a group."""
    places, starts, kept = contest.places, np.zeros(len(found.starts), np.intp), 0
    for group in range(len(contest.targets)):
        first, stop, place, awarded = found.starts[group], found.starts[group + 1], 0, 0.0
        everyone = _uncontested(found, contest, group)
        if not everyone:
            _sort(found, first, stop)
        while first < stop and place < len(places):
            end, rows = (
                (stop, everyone) if everyone else _cluster(found, contest, group, first, TIE)
            )
            worth = 0.0
            for covered in range(place, min(place + rows, len(places))):
                worth += places[uintp(covered)]
            each = worth / rows
            for at in range(first, end):
                size = _size(found, contest, group, at)
                found.points[uintp(kept)] = contest.point_rows[uintp(found.points[uintp(at)])]
                found.distances[uintp(kept)] = each * size
                kept += size > 0
            first, place, awarded = end, place + rows, awarded + worth
        for at in range(starts[group], kept):
            found.distances[uintp(at)] *= 1 / awarded
        starts[group + 1] = kept
    return Pairs(contest.targets, starts, found.points[:kept], found.distances[:kept])

"""All the rows nearer, or farther, than a radius: hits apart from misses."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy import uintp

from relief_core.data.table import Flags, Floats, Indices, ratio
from relief_core.engine.dense import DenseSpace
from relief_core.engine.difference import TIE
from relief_core.engine.lanes import bitmask, keep_rolled, like, load, set_bits, store, zeros
from relief_core.engine.search import ExhaustiveSearch
from relief_core.engine.sections import EXACT, FINE
from relief_core.engine.space import Pairs, Space
from relief_core.engine.tiles import TILE, lanes_between
from relief_core.runtime.compiling import inline, kernel
from relief_core.runtime.run import Run

# A row's neighbours fall into four groups, and each group's mean diff counts with its own sign.
NEAR, FAR = 0, 1
SIGNS = np.array([[-1.0, 1.0], [1.0, -1.0]])  # [near or far, hit or miss]
# The more rows there are, the finer the codes must be to leave few with a point in doubt. Finer
# codes make shorter runs, and in the end float64 is faster.
ROWS_TIMES_RUN, SHORTEST_RUN = 300_000, 12
LANES, SCANNED_LANES = 8, 16
# For each byte, the positions of its set bits first.
_SET_BITS = (
    (~np.arange(256)[:, None] >> np.arange(LANES) & 1).argsort(kind="stable").astype(np.uint8)
)


class Zone(NamedTuple):
    """Near is `dead_band` standard deviations below the mean distance, and far is as much above.

    Each row has its own mean and deviation, unless `moments` gives them. A neighbour's depth is
    how many deviations it lies beyond the radius, and `weigh` turns depths into weights.
    """

    dead_band: float
    uses_far: bool
    moments: tuple[float, float] | None
    weigh: Callable[[Any], Any] | None


class ZoneSums(NamedTuple):
    """Sums over the groups, each with its sign and its row's factor."""

    # Of the mean of weight x diff, for each feature.
    differences: Floats
    # Over far groups only: of 1 for a group that has rows, and of its mean weight.
    far_groups: float
    far_weight: float


class _Members(NamedTuple):
    """Per point. A weight is that of all its rows, and they `are_alike` if each is 1."""

    are_alike: bool
    weights: Floats
    counts: Floats
    hits_from: Indices
    hits_to: Indices


class RadiusSearch(ExhaustiveSearch):
    """Two rows are hits when their labels are less than `hit_within` apart.

    With `may_round`, `moments` are only close, while `sums` stays exact.
    """

    def __init__(
        self,
        space: Space,
        labels: Floats,
        hit_within: float,
        row_weights: Floats,
        may_round: bool,
        run: Run,
    ) -> None:
        fine = FINE._replace(run=min(FINE.run, ROWS_TIMES_RUN // space.n_rows))
        super().__init__(
            space, labels, fine if may_round and fine.run >= SHORTEST_RUN else EXACT, run
        )
        rows, counts = self.points.rows, self.points.counts.astype(np.float64)
        hits = self.points.hit_ranges(labels, hit_within)
        weights = counts * row_weights[rows]
        self.members = _Members(bool((weights == 1).all()), weights, counts, *hits)

    def moments(self, rows: Indices, distances: Floats) -> Floats:
        """The mean and population standard deviation of each row's distances to the others."""
        return _moments(distances, self.members.counts, self.points.point_of[rows])

    def sums(self, rows: Indices, zone: Zone, factors: Floats) -> ZoneSums:
        space, distances = self.space, self.distances(rows)
        radii = self._radii(rows, distances, zone)
        # Rounding moves a distance, a mean and a deviation by one slack each.
        if (
            self.slack
            and (
                unsure := _near_a_radius(distances, radii, (2 + zone.dead_band) * self.slack)
            ).any()
        ):
            distances[unsure, : self.points.n_points] = space.distances(
                rows[unsure], self.points.rows
            )
            radii[unsure] = self._radii(rows[unsure], distances[unsure], zone)
        pairs, sizes = self._neighbours(rows, distances, radii, zone)
        totals = pairs.totals(pairs.weights).reshape(sizes.shape) if zone.weigh else sizes
        scales = ratio(factors[:, None, None] * SIGNS, sizes)
        if isinstance(space, DenseSpace) and space.sums_in_float32:
            differences = space.plain_differences(self.points.rows, pairs, scales.ravel())
        else:
            targets, neighbours = (
                self.points.rows[pairs.targets],
                self.points.rows[pairs.neighbours],
            )
            pairs = pairs._replace(targets=targets, neighbours=neighbours)
            differences = space.mean_differences(pairs, (scales * totals).ravel())
        far_groups, far_weight = ((scales * part)[:, FAR].sum() for part in (sizes, totals))
        return ZoneSums(differences, far_groups, far_weight)

    def _radii(self, rows: Indices, distances: Floats, zone: Zone) -> Floats:
        """For each row: where near ends, where far begins, and the unit of depth."""
        if zone.moments:
            mean, spread = np.repeat(zone.moments, len(rows)).reshape(2, -1)
        else:
            mean, spread = self.moments(rows, distances)
        band = zone.dead_band * spread + TIE
        far = mean + (band if zone.uses_far else np.inf)
        return np.stack([mean - band, far, np.maximum(spread, TIE)], axis=1)

    def _neighbours(
        self, rows: Indices, distances: Floats, radii: Floats, zone: Zone
    ) -> tuple[Pairs, Floats]:
        """Four groups of points for each row, and each group's size."""
        own, dtype = (
            self.points.point_of[rows],
            np.float32 if self.space.sums_in_float32 else np.float64,
        )
        room, graded = distances.size + LANES, zone.weigh is not None
        starts, sizes = np.zeros(4 * len(rows) + 1, np.intp), np.zeros((len(rows), 2, 2))
        pairs = Pairs(own.repeat(4), starts, np.empty(room, np.intp), np.empty(room, dtype))
        depths = np.empty(room * graded, dtype)
        _list_neighbours(distances, radii, self.members, pairs, depths, sizes)
        neighbours, weights = pairs.neighbours[: starts[-1]], pairs.weights[: starts[-1]]
        if zone.weigh:
            weights *= zone.weigh(depths[: starts[-1]])
        return pairs._replace(neighbours=neighbours, weights=weights), sizes


@kernel
def _moments(distances: Floats, counts: Floats, own: Indices) -> Floats:
    moments, others = np.empty((2, len(own))), -1.0
    for count in counts:
        others += count
    for q, point in enumerate(own):
        row = distances[q]
        # Measuring from a typical distance keeps the variance from cancelling away.
        origin = row[(point + 1) % len(counts)]
        total, squares = origin - row[point], -((row[point] - origin) ** 2)
        for other in range(len(counts)):
            total += counts[other] * (row[other] - origin)
            squares += counts[other] * (row[other] - origin) ** 2
        moments[0, q] = origin + total / others
        moments[1, q] = np.sqrt(max(squares / others - (total / others) ** 2, 0.0))
    return moments


@inline
def _stretch(members: _Members, point: int, part: int) -> tuple[int, int]:
    """From and to which point: first the hits, then the misses on each side of them."""
    first, stop = members.hits_from[point], members.hits_to[point]
    if part == 0:
        return first, stop
    return (0, first) if part == 1 else (stop, len(members.weights))


@kernel
def _near_a_radius(distances: Floats, radii: Floats, doubt: float) -> Flags:
    """Flags the rows that have a point within `doubt` of one."""
    flags = np.empty(len(distances), np.bool_)
    for q in range(len(distances)):
        least = zeros(distances, SCANNED_LANES) + np.inf
        for first in range(q * distances.shape[1], (q + 1) * distances.shape[1], SCANNED_LANES):
            keep_rolled()
            some = load(distances, first, SCANNED_LANES)
            least = min(abs(max(radii[q, NEAR] - some, some - radii[q, FAR])), least)
        flags[q] = bitmask(least < doubt) != 0
    return flags


@kernel
def _list_neighbours(
    distances: Floats, radii: Floats, members: _Members, pairs: Pairs, depths: Any, sizes: Floats
) -> None:
    """Fills `pairs`, with each point's weight, and `sizes`. Fills `depths` unless it is empty."""
    end = 0
    for group in range(len(pairs.targets)):
        q, side, is_miss = group // 4, group // 2 % 2, group % 2
        point, start, radius, sign = pairs.targets[group], end, radii[q, side], 1.0 - 2 * side
        for part in range(is_miss, 1 + 2 * is_miss if radius < np.inf else 0):
            first, stop = _stretch(members, point, part)
            end = _list_beyond(distances[q], first, stop, radius, sign, pairs.neighbours, end)
        size, listed = 0.0, pairs.neighbours[start:end]
        weights, place = pairs.weights[start:end], np.searchsorted(listed, point)
        if members.are_alike:
            weights[:], size = 1, float(len(listed))
        else:
            for at in range(len(listed)):
                weights[at] = weight = members.weights[uintp(listed[at])]
                size += weight
        # A row is never its own neighbour, though its duplicates are.
        if place < len(listed) and listed[place] == point:
            itself = members.weights[point] / members.counts[point]
            weights[place], size = members.weights[point] - itself, size - itself
        sizes[q, side, is_miss], pairs.starts[group + 1] = size, end
        if len(depths):
            row, own, slope = distances[q], depths[start:end], sign / radii[q, 2]
            for at in range(len(listed)):
                own[at] = (radius - row[uintp(listed[at])]) * slope


@inline
def _list_beyond(
    row: Floats, first: int, stop: int, radius: float, sign: float, out: Indices, end: int
) -> int:
    """Appends the points that are nearer than the radius, or with a `sign` of -1 farther."""
    for tile in range(first - first % TILE, stop, TILE):
        beyond = bitmask(load(row, tile, TILE) * sign < radius * sign) & lanes_between(
            tile, first, stop
        )
        for lane in range(0, TILE, LANES):
            some = beyond >> lane & 255
            store(out, end, like(out, load(_SET_BITS, some * LANES, LANES)) + (tile + lane))
            end += set_bits(some)
    return end

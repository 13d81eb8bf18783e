"""All the rows nearer, or farther, than a radius: hits apart from misses."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy import uintp

from relief_core.data.table import Flags, Floats, Indices, ratio
from relief_core.engine.dense import DenseSpace
from relief_core.engine.difference import TIE
from relief_core.engine.lanes import where
from relief_core.engine.search import ExhaustiveSearch
from relief_core.engine.sections import EXACT, FINE
from relief_core.engine.space import Pairs, Space
from relief_core.runtime.compiling import inline, kernel
from relief_core.runtime.run import Run

# A row's neighbours fall into four groups, and each group's mean diff counts with its own sign.
NEAR, FAR = 0, 1
SIGNS = np.array([[-1.0, 1.0], [1.0, -1.0]])  # [near or far, hit or miss]
# The more rows there are, the finer the codes must be to leave few with a point in doubt. Finer
# codes make shorter runs, and in the end float64 is faster.
ROWS_TIMES_RUN, SHORTEST_RUN = 300_000, 12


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
    """Per point. A weight is that of all its rows."""

    rows: Indices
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
        self.members = _Members(rows, counts * row_weights[rows], counts, *hits)

    def moments(self, rows: Indices, distances: Floats) -> Floats:
        """The mean and population standard deviation of each row's distances to the others."""
        return _moments(distances, self.members.counts, self.points.point_of[rows])

    def sums(self, rows: Indices, zone: Zone, factors: Floats) -> ZoneSums:
        # Rounding moves a distance, a mean and a deviation by one slack each.
        doubt = (2 + zone.dead_band) * self.slack
        depths, sizes, doubtful = self._depths(rows, self.distances(rows), zone, doubt)
        if doubtful.any():
            exact = self.space.distances(rows[doubtful], self.points.rows)
            depths[doubtful], sizes[doubtful], _ = self._depths(rows[doubtful], exact, zone, 0.0)
        weights = np.asarray(zone.weigh(abs(depths)), depths.dtype) if zone.weigh else depths
        own, signed = self.points.point_of[rows], factors[:, None, None] * SIGNS
        scales = ratio(signed, sizes)
        if isinstance(self.space, DenseSpace) and self.space.sums_in_float32:
            totals = _scale_in_place(weights, depths, self.members, own, scales)
            differences = self.space.weighted_differences(rows, self.points.rows, weights)
        else:
            pairs, totals = _gather(weights, depths, self.members, own, 1 + zone.uses_far)
            differences = self.space.mean_differences(pairs, (scales * totals).ravel())
        far_groups, far_weight = ((scales * part)[:, FAR].sum() for part in (sizes, totals))
        return ZoneSums(differences, far_groups, far_weight)

    def _depths(
        self, rows: Indices, distances: Floats, zone: Zone, doubt: float
    ) -> tuple[Any, Floats, Flags]:
        if zone.moments:
            mean, spread = np.repeat(zone.moments, len(rows)).reshape(2, -1)
        else:
            mean, spread = self.moments(rows, distances)
        band = zone.dead_band * spread
        radii = np.stack([mean - band, mean + (band if zone.uses_far else np.inf), spread], axis=1)
        dtype = np.float32 if self.space.sums_in_float32 else np.float64
        depths, own = np.empty((len(rows), self.points.n_points), dtype), self.points.point_of[rows]
        graded = zone.weigh is not None
        return depths, *_fill_depths(distances, radii, graded, doubt, self.members, own, depths)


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
def _stretch(members: _Members, point: int, part: int) -> tuple[Any, Any, int]:
    """The points from, to, and 1 if they are misses: first the hits, then each side of them."""
    first, stop = members.hits_from[point], members.hits_to[point]
    if part == 0:
        return uintp(first), uintp(stop), 0
    return uintp(0 if part == 1 else stop), uintp(first if part == 1 else len(members.rows)), 1


@kernel
def _fill_depths(
    distances: Floats,
    radii: Floats,
    graded: bool,
    doubt: float,
    members: _Members,
    own: Indices,
    out: Any,
) -> tuple[Floats, Flags]:
    """Depths are positive for near points and negative for far ones; unless `graded`, 1 and -1.

    Returns each group's size, and flags the rows that have a point within `doubt` of a radius.
    """
    sizes, doubtful = np.zeros((len(own), 2, 2)), np.zeros(len(own), np.bool_)
    for q, point in enumerate(own):
        row, depths, weights = distances[q], out[q], members.weights
        inner, outer, unsure = radii[q, NEAR] - TIE, radii[q, FAR] + TIE, 0
        slope, least = (1 / max(radii[q, 2], TIE), 0.0) if graded else (0.0, 1.0)
        for part in range(3):
            first, stop, is_miss = _stretch(members, point, part)
            near = far = 0.0
            for other in range(first, stop):
                inside, outside = inner - row[other], row[other] - outer
                beyond, weight = max(inside, outside), weights[other]
                depth = where(beyond > 0, beyond * slope + least, 0.0)
                depths[other] = np.copysign(depth, inside)
                near += where(inside > 0, weight, 0.0)
                far += where(outside > 0, weight, 0.0)
                unsure += abs(beyond) < doubt
            sizes[q, NEAR, is_miss] += near
            sizes[q, FAR, is_miss] += far
        # A row is never its own neighbour, though its duplicates are.
        if depths[point]:
            sizes[q, int(depths[point] < 0), 0] -= weights[point] / members.counts[point]
        doubtful[q] = unsure > 0
    return sizes, doubtful


@kernel
def _scale_in_place(
    weights: Any, depths: Any, members: _Members, own: Indices, scales: Floats
) -> Floats:
    """Multiplies each weight by its point's and its group's. Returns each group's total weight."""
    totals, number = np.zeros(scales.shape), weights.dtype.type
    scaled, point_weights = np.empty(weights.shape[1], number), members.weights.astype(number)
    for q, point in enumerate(own):
        row, signs = weights[q], depths[q]
        row[point] *= 1 - 1 / members.counts[point]
        for part in range(3):
            first, stop, is_miss = _stretch(members, point, part)
            to_near, to_far = number(scales[q, NEAR, is_miss]), number(scales[q, FAR, is_miss])
            near = far = zero = number(0)
            for other in range(first, stop):
                weight, sign = abs(row[other]) * point_weights[other], signs[other]
                if_near, if_far = where(sign > zero, weight, zero), where(sign < zero, weight, zero)
                scaled[other] = if_near * to_near + if_far * to_far
                near, far = near + if_near, far + if_far
            totals[q, NEAR, is_miss] += near
            totals[q, FAR, is_miss] += far
        for other in range(len(row)):
            row[other] = scaled[other]
    return totals


@kernel
def _gather(
    weights: Floats, depths: Floats, members: _Members, own: Indices, sides: int
) -> tuple[Pairs, Floats]:
    """Four groups for each row, and each group's total weight."""
    starts, totals, end = np.zeros(4 * len(own) + 1, np.intp), np.zeros((len(own), 2, 2)), 0
    neighbours, gathered = np.empty(depths.size + 1, np.intp), np.empty(depths.size + 1)
    targets = np.empty(4 * len(own), np.intp)
    for q, point in enumerate(own):
        for side in range(2):
            for part in range(3):
                first, stop, is_miss = _stretch(members, point, part)
                total = 0.0
                for other in range(first, stop if side < sides else first):
                    weight = abs(weights[q, other]) * members.weights[other]
                    weight *= 1 - 1 / members.counts[other] if other == uintp(point) else 1.0
                    chosen = (depths[q, other] * (1 - 2 * side) > 0) & (weight > 0)
                    neighbours[uintp(end)], gathered[uintp(end)] = members.rows[other], weight
                    end, total = end + chosen, total + weight * chosen
                totals[q, side, is_miss] += total
                group = 4 * q + 2 * side + is_miss
                targets[group], starts[group + 1] = members.rows[point], end
    return Pairs(targets, starts, neighbours[:end], gathered[:end]), totals

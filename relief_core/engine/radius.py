"""All the rows nearer, or farther, than a radius: hits apart from misses."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy import uintp

from relief_core.data.table import Floats, Indices, ratio
from relief_core.engine.dense import DenseSpace
from relief_core.engine.difference import TIE
from relief_core.engine.lanes import (
    bitmask,
    keep_rolled,
    like,
    load,
    lowest_bit,
    set_bits,
    smallest,
    zeros,
)
from relief_core.engine.points import Points
from relief_core.engine.search import BLOCK_DISTANCES, ExhaustiveSearch
from relief_core.engine.sections import EXACT, FINE
from relief_core.engine.space import Pairs, Space
from relief_core.engine.sums import Marked
from relief_core.engine.tiles import TILE, lanes_between
from relief_core.runtime.compiling import inline, kernel
from relief_core.runtime.run import Run

# A row's neighbours fall into four groups, and each group's mean diff counts with its own sign.
NEAR, FAR = 0, 1
SIGNS = np.array([[-1.0, 1.0], [1.0, -1.0]])  # [near or far, hit or miss]
# The more rows there are, the finer the codes must be to leave few with a point in doubt. Finer
# codes make shorter runs, and in the end float64 is faster.
ROWS_TIMES_RUN, SHORTEST_RUN = 600_000, 12
LANES = 8
_FLOAT32 = np.zeros(1, np.float32)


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
    n_others: int
    hits_from: Indices
    hits_to: Indices


class _Marks(NamedTuple):
    """By row: `bits[side, hit or miss, tile]`, each such group's size, and every point's depth."""

    bits: Indices
    sizes: Floats
    depths: Any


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
        weights, hits = counts * row_weights[rows], self.points.hit_ranges(labels, hit_within)
        self.members = _Members(
            bool((weights == 1).all()), weights, counts, space.n_rows - 1, *hits
        )
        # Only a batch's distances are held, so a block can be longer.
        self.batch_rows = max(self.most_block_rows, 1)
        self.most_block_rows = BLOCK_DISTANCES // len(rows)

    def moments(self, rows: Indices) -> Floats:
        """The mean and population standard deviation of each row's distances to the others."""
        moments, own = np.empty((len(rows), 2)), self.points.point_of[rows]
        for some in self._batches(rows):
            _fill_moments(self.distances(rows[some]), self.members, own[some], moments[some])
        return moments.T

    def sums(self, rows: Indices, zone: Zone, factors: Floats) -> ZoneSums:
        space, members, sides = self.space, self.members, 1 + zone.uses_far
        bits, sizes, depths = self._marks(rows, zone)
        weights, lines = members.weights[None].astype(depths.dtype), np.zeros(sizes.size, np.intp)
        if zone.weigh:
            weights = np.multiply(
                zone.weigh(depths)[:, : weights.size], weights, dtype=depths.dtype
            )
            lines = np.arange(len(rows)).repeat(2 * sides)
        marked = Marked(rows.repeat(2 * sides), bits.reshape(sizes.size, -1), weights, lines)
        scales, totals = ratio(factors[:, None, None] * SIGNS[:sides], sizes), sizes
        if isinstance(space, DenseSpace) and space.sums_in_float32:
            differences = space.marked_differences(self.points.rows, marked, scales.ravel())
            # Only categories need the far groups' weight.
            if zone.weigh and zone.uses_far and space.features.categorical.any():
                totals = _listed(marked, self.points).totals.reshape(sizes.shape)
        else:
            pairs = _listed(marked, self.points)
            totals = pairs.totals.reshape(sizes.shape)
            differences = space.mean_differences(pairs, (scales * totals).ravel())
        far_groups, far_weight = ((scales * part)[:, FAR:].sum() for part in (sizes, totals))
        return ZoneSums(differences, far_groups, far_weight)

    def _batches(self, rows: Indices) -> list[slice]:
        return [slice(at, at + self.batch_rows) for at in range(0, len(rows), self.batch_rows)]

    def _marks(self, rows: Indices, zone: Zone) -> _Marks:
        own, n_points = self.points.point_of[rows], self.points.n_points
        shape, n_tiles = (len(rows), 1 + zone.uses_far, 2), math.ceil(n_points / TILE)
        dtype = np.float32 if self.space.sums_in_float32 else np.float64
        depths = np.empty((len(rows), n_tiles * TILE if zone.weigh else 0), dtype)
        marks = _Marks(np.empty((*shape, n_tiles), np.intp), np.empty(shape), depths)
        moments, margins = np.empty((len(rows), 2)), np.empty(len(rows))
        moments[:] = zone.moments or np.nan

        def mark(some: slice, distances: Floats) -> None:
            out = _Marks._make(part[some] for part in marks)
            _mark(
                distances,
                self.members,
                own[some],
                moments[some],
                zone.dead_band,
                out,
                margins[some],
            )

        for some in self._batches(rows):
            mark(some, self.distances(rows[some]))
        # Rounding moves a distance, a mean and a deviation by one slack each.
        for q in np.flatnonzero(margins < (2 + zone.dead_band) * self.slack).tolist():
            mark(slice(q, q + 1), self.exact_distances(rows[q : q + 1]))
        return marks


def _listed(marked: Marked, points: Points) -> Pairs:
    starts = np.append(
        0, np.bitwise_count(marked.bits.view(np.uint64)).sum(axis=1, dtype=np.intp).cumsum()
    )
    pairs = Pairs(marked.targets, starts, np.empty(starts[-1], np.intp), np.empty(starts[-1]))
    _fill_pairs(marked, points.rows, points.counts, points.point_of, pairs)
    return pairs


@kernel
def _fill_pairs(
    marked: Marked, rows: Indices, counts: Indices, point_of: Indices, pairs: Pairs
) -> None:
    for group in range(len(marked.bits)):
        at, weights, own = (
            uintp(pairs.starts[group]),
            marked.weights[marked.lines[group]],
            point_of[marked.targets[group]],
        )
        for tile in range(marked.bits.shape[1]):
            left = marked.bits[group, tile]
            while left:
                point, left = tile * TILE + lowest_bit(left), left & (left - 1)
                share = 1 - 1 / counts[own] if point == own else 1.0
                pairs.neighbours[at], pairs.weights[at] = (
                    rows[uintp(point)],
                    weights[uintp(point)] * share,
                )
                at += uintp(1)


@inline
def _moments(row: Floats, members: _Members, point: int) -> tuple[float, float]:
    # Measuring from a typical distance keeps the variance from cancelling away.
    counts = members.counts
    origin = row[(point + 1) % len(counts)]
    total, squares = origin - row[point], -((row[point] - origin) ** 2)
    for other in range(len(counts)):
        total += counts[other] * (row[other] - origin)
        squares += counts[other] * (row[other] - origin) ** 2
    shift = total / members.n_others
    return origin + shift, np.sqrt(max(squares / members.n_others - shift**2, 0.0))


@kernel
def _fill_moments(distances: Floats, members: _Members, own: Indices, moments: Floats) -> None:
    for q in range(len(own)):
        moments[q, 0], moments[q, 1] = _moments(distances[q], members, own[q])


@kernel
def _mark(
    distances: Floats,
    members: _Members,
    own: Indices,
    moments: Floats,
    dead_band: float,
    marks: _Marks,
    margins: Floats,
) -> None:
    """`moments` are NaN where rows have their own. A margin is a row's least gap to a radius."""
    for q in range(len(own)):
        row, point, depths, mean, spread = (
            distances[q],
            own[q],
            marks.depths[q],
            moments[q, 0],
            moments[q, 1],
        )
        if mean != mean:
            mean, spread = _moments(row, members, point)
        least = zeros(_FLOAT32, LANES) + np.inf
        for side in range(marks.bits.shape[1]):
            sign, hits, misses = 1.0 - 2 * side, marks.bits[q, side, 0], marks.bits[q, side, 1]
            radius = sign * mean - dead_band * spread - TIE
            for tile in range(len(hits)):
                keep_rolled()
                bits, first = 0, tile * TILE
                for lane in range(0, TILE, LANES):
                    beyond = like(_FLOAT32, radius - load(row, first + lane, LANES) * sign)
                    bits, least = bits | bitmask(beyond > 0.0) << lane, min(abs(beyond), least)
                alike = lanes_between(first, members.hits_from[point], members.hits_to[point])
                hits[tile], misses[tile] = (
                    bits & alike,
                    bits & ~alike & lanes_between(first, 0, len(members.counts)),
                )
            for is_miss in range(2):
                marks.sizes[q, side, is_miss] = _size(marks.bits[q, side, is_miss], members, point)
        slope, band, far = 1 / max(spread, TIE), dead_band * spread + TIE, marks.bits.shape[1] > 1
        for other in range(len(depths)):
            depths[other] = (
                max((abs(mean - row[other]) if far else mean - row[other]) - band, 0.0) * slope
            )
        margins[q] = smallest(least)


@inline
def _size(bits: Indices, members: _Members, point: int) -> float:
    """A row is never its own neighbour, though its duplicates are."""
    size, count = 0.0, 0
    for tile in range(len(bits)):
        left, count = 0 if members.are_alike else bits[tile], count + set_bits(bits[tile])
        while left:
            size, left = (
                size + members.weights[uintp(tile * TILE + lowest_bit(left))],
                left & (left - 1),
            )
    is_among = bits[point // TILE] >> point % TILE & 1
    return float(
        (count if members.are_alike else size)
        - is_among * members.weights[point] / members.counts[point]
    )

"""All the rows nearer, or farther, than a radius: hits apart from misses."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy import uintp

from relief_core.data.table import Flags, Floats, Indices
from relief_core.engine.coding import EXACT, FINE, choose_coding
from relief_core.engine.dense import DenseSpace
from relief_core.engine.difference import TIE
from relief_core.engine.lanes import bitmask, count_bits, load, lowest_bit
from relief_core.engine.points import merge_rows
from relief_core.engine.search import Search
from relief_core.engine.space import Pairs, Space
from relief_core.engine.tiles import TILE, lanes_between
from relief_core.runtime.compiling import inline, kernel
from relief_core.runtime.cost import radius_seconds
from relief_core.runtime.run import Run

NEAR, FAR = 1, -1
# From the mean and standard deviation of each row's distances, its radius on each side in use.
Radii: TypeAlias = Callable[[Floats, Floats], Mapping[int, Floats]]

# A block's distances should stay in cache, but enough rows must share each pass over the tiles.
BLOCK_DISTANCES = 2**19
FEWEST_SHARING_ROWS = 32
MOST_BLOCK_DISTANCES = 2**21
# Rounding moves a distance, a mean and a deviation by one slack each, and radii take half the last.
SLACKS_OF_DOUBT = 2.5
# Points x the root of the features. Past this, too many rows have a point in doubt.
MOST_ROUNDED_CROWDING = 200_000


class _Members(NamedTuple):
    """A weight is that of all a point's rows."""

    rows: Indices
    weights: Floats
    counts: Floats
    hits_from: Indices
    hits_to: Indices


class RadiusSearch(Search):
    """Two rows are hits when their labels are less than `hit_within` apart.

    With `may_round`, `moments` are only close, while `differences` stays exact.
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
        self.space, self.points = space, merge_rows(space, labels)
        rows, counts, n_points = self.points.rows, self.points.counts, self.points.n_points
        may_round &= n_points * space.n_features**0.5 <= MOST_ROUNDED_CROWDING
        self.coding = choose_coding(space, n_points, FINE if may_round else EXACT)
        if self.coding is not None:
            self.coding.fill(rows, run)
        self.summands = space.rounded() if isinstance(space, DenseSpace) else space
        # Points are sorted by label, so each one's hits are a run of them.
        ordered, reach = labels[rows], hit_within - TIE
        self.members = _Members(
            rows=rows,
            weights=counts * row_weights[rows],
            counts=counts.astype(np.float64),
            hits_from=ordered.searchsorted(ordered - reach, side="right"),
            hits_to=ordered.searchsorted(ordered + reach),
        )
        self.seconds_per_row = radius_seconds(n_points, space.n_features)
        sharing = min(FEWEST_SHARING_ROWS, MOST_BLOCK_DISTANCES // n_points)
        self.most_block_rows = max(BLOCK_DISTANCES // n_points, sharing)

    def moments(self, rows: Indices, distances: Floats) -> tuple[Floats, Floats]:
        """The mean and population standard deviation of each row's distances to the others."""
        return _moments(distances, self.members.counts, self.points.point_of[rows])

    def differences(self, rows: Indices, radii_of: Radii, factors: Floats) -> Floats:
        """Per feature, the sum over rows and sides of side x `factors[row]` x the mean diffs to
        hits and to misses."""
        doubt = SLACKS_OF_DOUBT * self.slack
        marks, doubtful = self._marks(rows, self.distances(rows), radii_of, doubt)
        if doubtful.any():
            exact = self.space.distances(rows[doubtful], self.points.rows)
            for side, chosen in self._marks(rows[doubtful], exact, radii_of, 0.0)[0].items():
                marks[side][doubtful] = chosen
        total, own = np.zeros(self.space.n_features), self.points.point_of[rows]
        for side, chosen in marks.items():
            pairs = Pairs(rows.repeat(2), *_gather(chosen, self.members, own))
            total += self.summands.mean_differences(pairs, side * factors.ravel())
        return total

    def _marks(
        self, rows: Indices, distances: Floats, radii_of: Radii, doubt: float
    ) -> tuple[dict[int, Indices], Flags]:
        doubtful, n_points = np.zeros(len(rows), bool), self.points.n_points
        marks = {
            side: _mark(distances, n_points, radii, side, doubt, doubtful)
            for side, radii in radii_of(*self.moments(rows, distances)).items()
        }
        return marks, doubtful


@kernel
def _moments(distances: Floats, counts: Floats, own: Indices) -> tuple[Floats, Floats]:
    means, spreads, others = np.empty(len(own)), np.empty(len(own)), counts.sum() - 1
    for q, point in enumerate(own):
        row = distances[q]
        # Measuring from a typical distance keeps the variance from cancelling away.
        origin = row[(point + 1) % len(counts)]
        total, squares = origin - row[point], -((row[point] - origin) ** 2)
        for other in range(len(counts)):
            total += counts[other] * (row[other] - origin)
            squares += counts[other] * (row[other] - origin) ** 2
        means[q] = origin + total / others
        spreads[q] = np.sqrt(max(squares / others - (total / others) ** 2, 0.0))
    return means, spreads


@kernel
def _mark(
    distances: Floats, n_points: int, radii: Floats, side: int, doubt: float, doubtful: Flags
) -> Indices:
    """A bit for each point on the chosen side of each row's radius. Flags the rows that have a
    point within `doubt` of it."""
    whole_tiles = n_points // TILE
    chosen = np.zeros((len(radii), whole_tiles + 1), np.int64)
    for q, radius in enumerate(radii):
        surely, perhaps, unsure = side * radius - TIE - doubt, side * radius - TIE + doubt, 0
        for tile in range(whole_tiles):
            signed = load(distances, q * distances.shape[1] + tile * TILE, TILE) * side
            chosen[q, tile] = word = bitmask(signed < surely)
            unsure |= bitmask(signed < perhaps) ^ word
        for point in range(whole_tiles * TILE, n_points):
            chosen[q, whole_tiles] |= (distances[q, point] * side < surely) << (point % TILE)
            unsure |= surely <= distances[q, point] * side < perhaps
        doubtful[q] |= unsure != 0
    return chosen


@inline
def _append(
    chosen: Indices, start: int, stop: int, members: _Members, pairs: Pairs, end: int
) -> int:
    for tile in range(start // TILE, (stop + TILE - 1) // TILE):
        word = chosen[uintp(tile)] & lanes_between(tile, start, stop)
        count = count_bits(word)
        for slot in range(uintp(end), uintp(end + count)):
            point = uintp(tile * TILE + lowest_bit(word))
            pairs.neighbours[slot], pairs.weights[slot] = (
                members.rows[point],
                members.weights[point],
            )
            word &= word - 1
        end += count
    return end


@kernel
def _gather(chosen: Indices, members: _Members, own: Indices) -> tuple[Indices, Indices, Floats]:
    """For each row, a group of hits and then one of misses."""
    starts, end, room = np.zeros(2 * len(own) + 1, np.intp), 0, 0
    for word in chosen.flat:
        room += count_bits(word)
    pairs = Pairs(own, starts, np.empty(room, np.intp), np.empty(room))
    for q, point in enumerate(own):
        marks, first, stop = chosen[q], members.hits_from[point], members.hits_to[point]
        # A row is never its own neighbour, though its duplicates are.
        itself = marks[point // TILE] & 1 << point % TILE
        marks[point // TILE] ^= itself
        if itself and members.counts[point] > 1:
            pairs.neighbours[end] = members.rows[point]
            pairs.weights[end] = members.weights[point] * (1 - 1 / members.counts[point])
            end += 1
        starts[2 * q + 1] = end = _append(marks, first, stop, members, pairs, end)
        end = _append(marks, 0, first, members, pairs, end)
        starts[2 * q + 2] = end = _append(marks, stop, len(members.counts), members, pairs, end)
    return starts, pairs.neighbours[:end], pairs.weights[:end]

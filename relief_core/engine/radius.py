"""All the rows nearer, or farther, than a radius: hits apart from misses."""

from typing import NamedTuple

import numpy as np
from numpy import uintp

from relief_core.cost import radius_seconds
from relief_core.engine.coding import choose_coding
from relief_core.engine.compiling import inline, kernel
from relief_core.engine.dense import DenseSpace
from relief_core.engine.difference import TIE
from relief_core.engine.lanes import bitmask, count_bits, load, lowest_bit
from relief_core.engine.layout import lay_out
from relief_core.engine.search import Search
from relief_core.engine.space import Pairs, Space
from relief_core.engine.tiles import TILE, lanes_between
from relief_core.run import Run
from relief_core.table import Floats, Indices

# A block's distances should stay in cache, but enough rows must share each pass over the tiles.
BLOCK_DISTANCES = 2**18
FEWEST_SHARING_ROWS = 16
MOST_BLOCK_DISTANCES = 2**21


class _Points(NamedTuple):
    rows: Indices
    counts: Floats
    # What one of a point's rows is worth.
    worth: Floats


class RadiusSearch(Search):
    """Two rows are hits when their labels are less than `hit_within` apart."""

    def __init__(
        self, space: Space, labels: Floats, hit_within: float, worth: Floats, run: Run
    ) -> None:
        self.space, self.layout = space, lay_out(space, labels)
        rows, n_points = self.layout.rows, self.layout.n_points
        self.coding = choose_coding(space, n_points, may_round=False)
        if self.coding is not None:
            self.coding.fill(rows, run)
        self.summands = space.rounded() if isinstance(space, DenseSpace) else space
        self.points = _Points(rows, self.layout.counts.astype(np.float64), worth[rows])
        # Points are sorted by label, so each one's hits are a run of them.
        ordered, reach = labels[rows], hit_within - TIE
        self.hits_from = ordered.searchsorted(ordered - reach, side="right")
        self.hits_to = ordered.searchsorted(ordered + reach)
        self.seconds_per_row = radius_seconds(n_points, space.n_features)
        sharing = min(FEWEST_SHARING_ROWS, MOST_BLOCK_DISTANCES // n_points)
        self.most_block_rows = max(BLOCK_DISTANCES // n_points, sharing)

    def moments(self, rows: Indices, distances: Floats) -> tuple[Floats, Floats]:
        """The mean and population standard deviation of each row's distances to the others."""
        return _moments(distances, self.points.counts, self.layout.point_of[rows])

    def pairs(self, rows: Indices, distances: Floats, radii: Floats, side: int) -> Pairs:
        """For each row, a group of hits and then one of misses. `side` 1 is near, -1 is far."""
        own = self.layout.point_of[rows]
        chosen, count = _mark(distances, self.layout.n_points, radii, side)
        groups = _gather(chosen, count, self.points, own, self.hits_from[own], self.hits_to[own])
        return Pairs(rows.repeat(2), *groups)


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
def _mark(distances: Floats, n_points: int, radii: Floats, side: int) -> tuple[Indices, int]:
    """A bit for each point on the chosen side of each row's radius, and how many there are."""
    whole_tiles = n_points // TILE
    chosen, count = np.zeros((len(radii), whole_tiles + 1), np.int64), 0
    for q, radius in enumerate(radii):
        limit = side * radius - TIE
        for tile in range(whole_tiles):
            signed = load(distances, q * distances.shape[1] + tile * TILE, TILE) * side
            chosen[q, tile] = bitmask(signed < limit)
        for point in range(whole_tiles * TILE, n_points):
            chosen[q, whole_tiles] |= (distances[q, point] * side < limit) << (point % TILE)
        for word in chosen[q]:
            count += count_bits(word)
    return chosen, count


@inline
def _append(
    chosen: Indices, start: int, stop: int, points: _Points, own: int, pairs: Pairs, end: int
) -> int:
    for tile in range(start // TILE, (stop + TILE - 1) // TILE):
        word = chosen[tile] & lanes_between(tile, start, stop)
        while word:
            point = uintp(tile * TILE + lowest_bit(word))
            word &= word - 1
            pairs.neighbours[uintp(end)] = points.rows[point]
            # A row is never its own neighbour, though its duplicates are.
            rows = points.counts[point] - (point == uintp(own))
            pairs.worth[uintp(end)] = points.worth[point] * rows
            end += rows > 0
    return end


@kernel
def _gather(
    chosen: Indices, count: int, points: _Points, own: Indices, first: Indices, stop: Indices
) -> tuple[Indices, Indices, Floats]:
    starts, end = np.zeros(2 * len(own) + 1, np.intp), 0
    pairs = Pairs(own, starts, np.empty(count, np.intp), np.empty(count))
    for q, point in enumerate(own):
        starts[2 * q + 1] = end = _append(chosen[q], first[q], stop[q], points, point, pairs, end)
        end = _append(chosen[q], 0, first[q], points, point, pairs, end)
        end = _append(chosen[q], stop[q], len(points.rows), points, point, pairs, end)
        starts[2 * q + 2] = end
    return starts, pairs.neighbours[:end], pairs.worth[:end]

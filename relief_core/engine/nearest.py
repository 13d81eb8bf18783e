"""Each target row's k nearest rows in every pool."""

from itertools import pairwise

import numpy as np

from relief_core.data.table import Floats, Indices
from relief_core.engine import tree
from relief_core.engine.candidates import (
    CHUNK,
    CHUNK_TILES,
    CandidateLists,
    Candidates,
    PointRange,
    empty_lists,
    hand_over,
    offer,
    restart,
)
from relief_core.engine.coding import FINE, Coding, Precision, choose_coding, coarse, crowded
from relief_core.engine.difference import TIE
from relief_core.engine.points import merge_rows
from relief_core.engine.ranks import RankContext, lowest, settle_close_calls, weigh_by_rank
from relief_core.engine.search import BLOCK_DISTANCES, Search, TooManyTies
from relief_core.engine.space import Pairs, Space
from relief_core.engine.tiles import BATCH, TILE, Queries, QueryBatch, Tiles, add_channels
from relief_core.runtime.compiling import kernel
from relief_core.runtime.cost import nearest_seconds
from relief_core.runtime.run import Run

# Past this many neighbours, sorting whole rows of distances beats keeping candidate lists.
MOST_STREAMED_NEIGHBOURS = 256
# Rounding adds up with the width, and distances spread only with its root. Past this, uint16 would
# leave too many close calls.
MOST_COARSE_FEATURES = 1_000
# So it would among many points in very few features, whose neighbours are close.
FEWEST_CROWDED_POINTS = 10_000
CROWDED_PER_AXIS = 25
# Streamed distances are float32, which can merge two ratios of whole numbers.
FLOAT32_ERROR = 3e-7
# Later blocks start with the room that an earlier one needed, up to this.
MOST_USUAL_ROOM = 16
MOST_BLOCK_ROWS = 1024
# Per block: the neighbours, the distances held at once, and the codes of its own rows.
BLOCK_PAIRS = 2**18
BLOCK_CELLS = 2**23


def _precision(space: Space, n_points: int) -> Precision:
    width, weights = space.n_features, space.geometry.share * space.geometry.unit
    if width > MOST_COARSE_FEATURES:
        return FINE
    # A few heavy features, as `iterative` makes, leave the others their rounding but no say.
    effective_width = float(weights.sum() / weights.max())
    is_crowded = (
        n_points >= FEWEST_CROWDED_POINTS and n_points ** (1 / effective_width) > CROWDED_PER_AXIS
    )
    if is_crowded or effective_width < width / 4:
        return crowded(effective_width)
    return coarse(width)


class NearestSearch(Search):
    """`pools` gives each row's pool, from 0 with none unused. `rank_weights` go nearest first."""

    def __init__(self, space: Space, pools: Indices, rank_weights: Floats, run: Run) -> None:
        self.space, self.rank_weights = space, rank_weights
        self.points = merge_rows(space, pools.astype(np.float64))
        n_points = self.points.n_points
        self.pools = list(pairwise([0, *np.bincount(pools[self.points.rows]).cumsum().tolist()]))
        few_neighbours = len(rank_weights) <= MOST_STREAMED_NEIGHBOURS
        precision = _precision(space, n_points) if few_neighbours else FINE
        self.coding = coding = choose_coding(space, n_points, precision)
        self.streams = coding is not None and coding.streams and few_neighbours
        self.reads_distances = not self.streams
        self._room = 1
        self.tree: tree.Tree | None = None
        pool_size = n_points // len(self.pools)
        if coding is not None and self.streams and tree.helps(coding.tiles, pool_size):
            self._plant_tree(coding, run)
        elif coding is not None:
            coding.fill(self.points.rows, run)

        neighbours = len(rank_weights) * len(self.pools)
        self.seconds_per_row = nearest_seconds(n_points, space.n_features, neighbours)
        limits = [MOST_BLOCK_ROWS, BLOCK_PAIRS // neighbours, BLOCK_CELLS // space.n_features]
        if not self.streams:
            limits.append(BLOCK_DISTANCES // n_points)
        self.most_block_rows = min(limits)

    @property
    def slack(self) -> float:
        slack = super().slack
        if self.streams and (slack or self.space.geometry.skips_missing):
            return slack + FLOAT32_ERROR * float(self.space.features.unit.max())
        return slack

    def _plant_tree(self, coding: Coding, run: Run) -> None:
        codes, order = coding.queries(self.points.rows).codes, np.arange(self.points.n_points)
        run.each(lambda pool: tree.split(codes, coding.tiles.numbers_end, order, *pool), self.pools)
        self.points = self.points.reordered(order)
        coding.fill(self.points.rows, run)
        self.tree = tree.grow(coding.tiles)

    def pairs(self, rows: Indices) -> Pairs:
        """One group for each pool and row, pool by pool."""
        context = RankContext.of(self.points, rows, len(self.pools), self.rank_weights)
        own, count = context.own_points, len(self.rank_weights)
        if self.coding is None or not self.streams:
            edges = np.append(0, [stop for _, stop in self.pools])[:, None].repeat(len(rows), 1)
            found = lowest(self.distances(rows), edges, count, 2 * self.slack + TIE)
        else:
            queries, room = self.coding.queries(rows), self._room
            while (streamed := self._streamed(self.coding, queries, own, room)) is None:
                room *= 4
                if len(rows) > 1 and room * len(own) * (count + 16) > BLOCK_DISTANCES:
                    raise TooManyTies
                self._room = min(room, MOST_USUAL_ROOM)
            found = streamed
        if slack := self.slack:
            settle_close_calls(found, context, slack, self.space.cells, self.space.geometry)
        return weigh_by_rank(found, context)

    def _streamed(
        self, coding: Coding, queries: Queries, own: Indices, room: int
    ) -> Candidates | None:
        """None if there are more near ties than `room` allows for."""
        n_rows, count = len(queries.sums), len(self.rank_weights)
        lists = empty_lists(n_rows, count, self.slack, room)
        capacity = room * len(own) * (2 * count + 8) + lists.points.shape[1]
        starts = np.zeros(len(own) + 1, np.intp)
        found = Candidates(starts, np.empty(capacity, np.intp), np.empty(capacity))
        for number, pool in enumerate(self.pools):
            restart(lists, own, *pool)
            if self.tree is None:
                _search_all(coding.tiles, queries, pool, lists)
            else:
                tree.search_tree(coding.tiles, self.tree, queries, pool, lists)
            if not hand_over(lists, number * n_rows, found):
                return None
        return found


@kernel
def _search_all(tiles: Tiles, queries: Queries, pool: PointRange, lists: CandidateLists) -> None:
    """Fills the candidate lists from every tile of one pool."""
    end = (pool[1] - 1) // TILE + 1
    for start in range(pool[0] // TILE, end, CHUNK_TILES):
        stop = min(start + CHUNK_TILES, end)
        for first in range(0, len(queries.sums), BATCH):
            last = min(first + BATCH, len(queries.sums))
            for tile in range(start, stop):
                lists.tiles[tile - start] = tile
                batch = QueryBatch(first, last, (tile - start) * TILE, CHUNK)
                add_channels(tiles, tile, queries, batch, 0, tiles.complete_end, lists.scratch)
            for q in range(first, last):
                offer(lists, q, (q - first) * CHUNK, stop - start, pool)

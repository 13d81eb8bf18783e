"""Each target row's k nearest rows in every pool."""

from contextlib import suppress

import numpy as np

from relief_core.data.table import Floats, Indices
from relief_core.engine.candidates import Candidates, Lowest, TooManyTies
from relief_core.engine.coding import code_points
from relief_core.engine.dense import DenseSpace
from relief_core.engine.difference import TIE
from relief_core.engine.points import merge_rows
from relief_core.engine.ranks import weigh_by_rank
from relief_core.engine.screen import Screen
from relief_core.engine.search import BLOCK_DISTANCES, Search
from relief_core.engine.sections import COARSE, EXACT, FINE
from relief_core.engine.space import Pairs, Space
from relief_core.engine.tiles import BATCH, TILE
from relief_core.engine.tree import Tree
from relief_core.runtime import cost
from relief_core.runtime.run import Run

# The search of this many rows shows whether a tree, or a coding, suits the table.
PROBE_ROWS, FEWEST_POINTS_PER_PROBE = 16, 50
# Below this many differences, even the worst coding is over before a probe would be.
FEWEST_PROBED_DIFFERENCES = 20_000_000
SPARE_CANDIDATES = 1.5
# A scan holds the distances to this many tiles at once, and from as many rows as stay in cache.
CHUNK_TILES = 512
CACHED_DISTANCES = 3 * 2**18
MOST_TREE_NEIGHBOURS = 256
MOST_BLOCK_ROWS = 1024
BLOCK_PAIRS = 2**17


class NearestSearch(Search):
    """`pools` gives each row's pool, from 0 with none unused. `rank_weights` go nearest first.

    Every way of searching finds the same neighbours. The choice rests on counts, so it repeats.
    """

    def __init__(self, space: Space, pools: Indices, rank_weights: Floats, run: Run) -> None:
        self.space, self.rank_weights, self.coding = space, rank_weights, None
        self.points = merge_rows(space, pools.astype(np.float64))
        self.edges = np.append(0, np.bincount(pools[self.points.rows]).cumsum())
        shape = self.points.n_points, space.cells_per_row, len(self.edges) - 1, len(rank_weights)
        self.seconds_per_row = cost.nearest_seconds(*shape)
        self.most_block_rows = max(1, min(MOST_BLOCK_ROWS, BLOCK_PAIRS // (shape[2] * shape[3])))
        self.index: Screen | Tree | None = None
        seconds = cost.scan_seconds(*shape[:2]) * space.slowness + shape[2] * cost.SORTING_SECONDS
        if isinstance(space, DenseSpace):
            if len(rank_weights) <= MOST_TREE_NEIGHBOURS and cost.tree_may_help(*shape[:3]):
                seconds = self._try_tree(space, seconds, run)
            may_win = cost.screen_seconds(*shape[:2], points=0) < seconds
            if may_win and Screen.suits(space, len(rank_weights), shape[0] / shape[2]):
                self._try_screen(space, seconds, run)
        if self.index is None:
            self._choose_coding(run)

    @property
    def _is_small(self) -> bool:
        return self.points.n_points**2 * self.space.n_features < FEWEST_PROBED_DIFFERENCES

    @property
    def _probe(self) -> Indices:
        step = max(FEWEST_POINTS_PER_PROBE, self.points.n_points // PROBE_ROWS)
        return self.points.rows[::step][:PROBE_ROWS].copy()

    def _try_tree(self, space: DenseSpace, seconds: float, run: Run) -> float:
        """Takes it if it needs under `seconds` for a row. Returns the time to beat."""
        if (tree := Tree.grow(space, self.points, self.edges, run)) is None:
            return seconds
        with suppress(TooManyTies):
            rows = self._probe
            work = tree.search(rows, len(self.rank_weights), self._room_for(rows)) / len(rows)
            if (own := cost.tree_seconds(space.n_features, *work)) < seconds:
                self.index, self.points, seconds = tree, tree.points, own
        return seconds

    def _try_screen(self, space: DenseSpace, seconds: float, run: Run) -> None:
        screen, rows, measured = Screen(space, self.points, self.edges, run), self._probe, 0
        with suppress(TooManyTies):
            if not self._is_small:
                measured = screen.search(rows, len(self.rank_weights), self._room_for(rows))
            shape = self.points.n_points, space.n_features
            if cost.screen_seconds(*shape, measured / len(rows)) < seconds:
                self.index = screen

    def _choose_coding(self, run: Run) -> None:
        """The coarsest that leaves few close calls. Tight clusters need finer ones."""
        n_points, n_pools = self.points.n_points, len(self.edges) - 1
        # Measuring a candidate again costs as much as scanning about a tile.
        affordable = SPARE_CANDIDATES * (n_pools * (len(self.rank_weights) + 2) + n_points / TILE)
        # Shorter runs allow finer codes, which pays where the scan is short.
        coarse = COARSE._replace(run=int(np.clip(n_points // 64, 20, COARSE.run)))
        for precision in (coarse, FINE, EXACT):
            self.coding = None
            self.coding = code_points(self.space, self.points.rows, precision, run)
            if not self.slack or self._is_small:
                return
            with suppress(TooManyTies):
                found = self._scan(rows := self._probe)
                count = found.filled[0]
                within = found.distances[:count] <= found.limits[found.groups[:count]]
                if within.sum() <= affordable * len(rows):
                    return

    def pairs(self, rows: Indices) -> Pairs:
        """One group for each pool and row, pool by pool."""
        if self.index is None:
            found = self._scan(rows)
        else:
            self.index.search(rows, len(self.rank_weights), found := self._room_for(rows))
        return weigh_by_rank(found, self.points, rows, self.rank_weights, self.coding)

    def _room_for(self, rows: Indices) -> Candidates:
        """There is always room for one row."""
        n_points = self.points.n_points
        room = min(len(rows) * n_points, max(BLOCK_DISTANCES, n_points))
        return Candidates.empty(len(rows) * (len(self.edges) - 1), room)

    def _scan(self, rows: Indices) -> Candidates:
        found, n_points = self._room_for(rows), self.points.n_points
        groups = np.arange(len(found.limits)).reshape(-1, len(rows))
        size = max(BATCH, CACHED_DISTANCES // n_points // BATCH * BATCH)
        chunk = CHUNK_TILES * TILE
        if self.coding is None:
            size, chunk = max(1, min(size, BLOCK_DISTANCES // n_points)), n_points
        for at in range(0, len(rows), size):
            some = rows[at : at + size]
            edges, margin = self.edges[:, None].repeat(len(some), axis=1), 2 * self.slack + TIE
            lowest = Lowest(found, groups[:, at : at + size], edges, len(self.rank_weights), margin)
            for first in range(0, n_points, chunk):
                lowest.offer(self.distances(some, first // TILE, CHUNK_TILES), first)
        return found

"""Adds up blocks of target rows, across threads and, for a long pass, across processes."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from relief_core.data.table import Floats, Indices
from relief_core.engine.candidates import in_parts
from relief_core.engine.coding import Coding, code_points
from relief_core.engine.points import Points, merge_rows
from relief_core.engine.sections import Precision
from relief_core.engine.space import Space
from relief_core.engine.tiles import TILE
from relief_core.runtime.cost import SHARD_SECONDS, radius_seconds
from relief_core.runtime.run import Run

# A block is long enough to hide Python's overhead, and short enough to cancel promptly.
SHORTEST_BLOCK_SECONDS = 5e-4
LONGEST_BLOCK_SECONDS = 0.25
# Every block reads the whole table, however few its rows.
FEWEST_BLOCK_ROWS = 32
MOST_SHARDS = 1_000
# Keeping every distance pays for wide tables, and takes at most 200 MB.
FEWEST_SYMMETRIC_BYTES, POINTS_PER_SYMMETRIC_BYTE = 512, 2
MOST_SYMMETRIC_POINTS = 5_000
# A block's distances should stay in cache, but enough rows must share each pass over the points.
CACHED_DISTANCES = 2**18
FEWEST_SHARING_ROWS = 32
BLOCK_DISTANCES = 2**21


class TargetRows(NamedTuple):
    """Target rows, and the share of the table that each stands for. The shares sum to 1."""

    rows: Indices
    shares: Floats


class Search:
    """What every neighbour search has: points, their distances, and the block loop."""

    space: Space
    points: Points
    coding: Coding | None
    seconds_per_row: float
    most_block_rows: int
    _known: Any = None

    @property
    def slack(self) -> float:
        """How far off `distances` may be."""
        return 0.0 if self.coding is None else self.coding.slack

    def distances(self, rows: Indices, first_tile: int = 0, n_tiles: int | None = None) -> Any:
        """From each row to the points, in whole tiles. Only a coding can give just a few tiles."""
        if self._known is not None:
            stop = n_tiles and (first_tile + n_tiles) * TILE
            return self._known[self.points.point_of[rows], first_tile * TILE : stop]
        if self.coding is not None:
            return self.coding.distances(rows, first_tile, n_tiles)
        return self.exact_distances(rows)

    def exact_distances(self, rows: Indices) -> Floats:
        everyone = self.points.rows
        spare = np.zeros(-len(everyone) % TILE, np.intp)
        return self.space.distances(rows, np.concatenate([everyone, spare]))

    def total(
        self,
        block_sum: Callable[[Indices, Floats], Floats],
        sample: TargetRows,
        labels: Floats,
        run: Run,
    ) -> Floats:
        """The sum of `block_sum(rows, shares)` over the sample.

        Rows with the same cells and label add the same, so only one of them is visited.
        """
        rows, shares = sample
        if (firsts := self.space.first_duplicates(labels)) is not None:
            merged = np.bincount(firsts[rows], shares).astype(np.float64)
            rows = np.flatnonzero(merged)
            shares = merged[rows]
        # Rows whose points are close search the same memory, so they share a block and a shard.
        order = self.points.point_of[rows].argsort(kind="stable")

        def add_block(block: Indices) -> Floats:
            return sum(in_parts(lambda at: block_sum(rows[at], shares[at]), block), np.zeros(()))

        def add_up(start: int, stop: int, run: Run) -> Floats:
            size = self._block_rows(stop - start, run.threads)
            blocks = [order[at : min(at + size, stop)] for at in range(start, stop, size)]
            return sum(run.map(add_block, blocks), np.zeros(()))

        count = min(int(len(rows) * self.seconds_per_row / SHARD_SECONDS), MOST_SHARDS, len(rows))
        if run.share is None or count < 2:
            return add_up(0, len(rows), self._use_symmetry(len(rows), run))
        finished = 0.0

        def report(fraction: float) -> None:
            nonlocal finished
            run.report(finished := fraction)

        def shard(number: int) -> Floats:
            within = replace(run, report=lambda part: run.report(min(finished + part / count, 1)))
            return add_up(len(rows) * number // count, len(rows) * (number + 1) // count, within)

        # Should another processor's rounding give another order, its shards must not mix with ours.
        return run.share(f"{run.key}/{crc32(rows[order].tobytes()):x}", count, shard, report)

    def _use_symmetry(self, n_targets: int, run: Run) -> Run:
        """Measures each pair of a short, wide table once. Returns the rest of the run."""
        coding, n_points = self.coding, self.points.n_points
        if coding is None or self._known is not None:
            return run
        wide = coding.bytes_per_point >= max(
            FEWEST_SYMMETRIC_BYTES, n_points / POINTS_PER_SYMMETRIC_BYTE
        )
        if not (wide and n_points <= min(n_targets, MOST_SYMMETRIC_POINTS)):
            return run
        self._known = coding.all_distances(run.part(0, 0.5))
        return run.part(0.5, 1)

    def _block_rows(self, n_rows: int, threads: int) -> int:
        """As large as memory and cancelling allow, in equal blocks that fill every thread."""
        prompt = max(FEWEST_BLOCK_ROWS, int(LONGEST_BLOCK_SECONDS / self.seconds_per_row))
        count = math.ceil(n_rows / max(1, min(self.most_block_rows, prompt)))
        if n_rows * self.seconds_per_row > threads * SHORTEST_BLOCK_SECONDS:
            count = math.ceil(count / threads) * threads
        return math.ceil(n_rows / count)


class ExhaustiveSearch(Search):
    """A search that reads each row's distance to every point. Points are sorted by label."""

    def __init__(self, space: Space, labels: Floats, precision: Precision, run: Run) -> None:
        self.space, self.points = space, merge_rows(space, labels)
        n_points = self.points.n_points
        self.coding = code_points(space, self.points.rows, precision, run)
        self.seconds_per_row = radius_seconds(n_points, space.cells_per_row)
        sharing = min(FEWEST_SHARING_ROWS, 2 * space.n_features, BLOCK_DISTANCES // n_points)
        self.most_block_rows = max(CACHED_DISTANCES // n_points, sharing)

"""The nearest neighbours in a tall table of few features, without measuring most pairs.

Three tests each give a lower bound on a distance: a branch's box, a leaf's box, and a point's byte
codes. A point that passes them all is measured exactly.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy import uintp

from relief_core.data.table import Floats, Indices
from relief_core.engine.boxes import Branches, Embedding, grow_branches, k_d_order
from relief_core.engine.candidates import Candidates, TooManyTies
from relief_core.engine.dense import DenseSpace
from relief_core.engine.difference import COSINE, MANHATTAN, TIE, row_distance
from relief_core.engine.lanes import (
    any_at_most,
    bitmask,
    byte_differences,
    keep_apart,
    keep_rolled,
    load,
    lowest_bit,
    set_bits,
    store,
    where,
    zeros,
)
from relief_core.engine.measuring import HALF, WORD, Exact, code_distances, insert
from relief_core.engine.points import Points
from relief_core.engine.tiles import TILE, lanes_between
from relief_core.runtime.compiling import helper, inline, kernel
from relief_core.runtime.run import Run

MOST_CHANNELS = 64
# Each pattern of missing cells has branches of its own, and small ones cost more than they save.
FEWEST_POINTS_PER_PATTERN = 256
# A row visits its nearest leaf, the rest of that branch, and then the branches within these
# shares of its reach, so that the reach shrinks early.
WAVES = (0.0, 0.0, 0.25, 0.5, 1.0)
ABOVE_ALL_CODES = 2**20


class _Queries(NamedTuple):
    """The target rows, as they search one pool."""

    rows: Indices
    cells: Floats
    # Words whose bytes are set where the channel is known.
    known: Any
    n_channels: int
    first_group: int
    # [branch, row]: the distance to the box, and NaN once visited. The least is the row's home.
    outside: Floats
    homes: Indices
    # The smallest distances so far, in order; and the last, as a distance between embedded rows.
    nearest: Floats
    reaches: Floats
    # How many branches they visit, leaves they read and points they measure.
    work: Indices


class _Visit(NamedTuple):
    """The rows that visit a branch: the leaves that each wants, the most by which a point's codes
    may differ from its own, its distance to the box, and its codes as bytes and as words."""

    queries: Indices
    leaves: Indices
    allowed: Indices
    outside: Floats
    codes: Any
    words: Any
    known: Any


class Tree:
    """`points` are in the tree's own order, and still pool by pool."""

    def __init__(
        self, space: DenseSpace, points: Points, pool_edges: Indices, edges: Indices, run: Run
    ) -> None:
        self.space, self.embed = space, Embedding(space)
        self.points = points.reordered(k_d_order(self.embed, points.rows, edges, run))
        self.branches = grow_branches(self.embed, self.points.rows, edges, run)
        self.pools = self.branches.starts.searchsorted(pool_edges).tolist()

    @classmethod
    def grow(cls, space: DenseSpace, points: Points, pool_edges: Indices, run: Run) -> Self | None:
        """None if the space does not allow one."""
        if Embedding(space).n_channels > MOST_CHANNELS:
            return None
        if not space.features.incomplete.any():
            return cls(space, points, pool_edges, pool_edges, run)
        if space.geometry.metric == COSINE:
            return None
        pools = np.arange(len(pool_edges) - 1).repeat(np.diff(pool_edges))
        patterns = np.zeros(points.n_points, np.uint64)
        is_unknown = space.features.categorical | space.geometry.skips_missing
        for f in np.flatnonzero(space.features.incomplete & is_unknown):
            patterns = 2 * patterns + space.is_missing(space.cells[points.rows, f])
        order = np.lexsort([patterns, pools])
        edges = np.union1d(pool_edges, np.flatnonzero(np.diff(patterns[order])) + 1)
        if len(edges) * FEWEST_POINTS_PER_PATTERN > points.n_points:
            return None
        return cls(space, points.reordered(order), pool_edges, edges, run)

    def search(self, rows: Indices, count: int, found: Candidates) -> Indices:
        """Finds the `count` + 1 nearest in each pool, and their ties. Returns its `work`."""
        space, geometry, cells = self.space, self.space.geometry, self.embed(rows)
        known = (~np.isnan(cells) * np.uint8(255)).view(np.uint64)
        least, work = np.zeros(len(rows)), np.zeros(3, np.intp)
        if geometry.guesses_missing and geometry.metric == MANHATTAN:
            halves = geometry.weight * ~space.features.categorical / 2
            least = (np.isnan(space.dense(rows)) * halves).sum(axis=1)
        width, exact = self.embed.n_channels, Exact.of(space, self.points)
        (queries, leaves, allowed), words = np.zeros((3, len(rows) + TILE), np.intp), known.copy()
        visit = _Visit(queries, leaves, allowed, 0 * least, words.view(np.uint8), words, 0 * known)
        for pool, (first, stop) in enumerate(zip(self.pools, self.pools[1:], strict=False)):
            outside = np.tile(least, (stop - first, 1))
            _add_box_distances(self.branches.boxes[first:stop], cells.T[:width].copy(), outside)
            nearest, reaches = np.full((len(rows), count + 1), np.inf), np.full(len(rows), np.inf)
            state = width, pool * len(rows), outside, outside.argmin(axis=0), nearest, reaches, work
            _search(self.branches, first, _Queries(rows, cells, known, *state), visit, exact, found)
            if found.filled[0] < 0:
                raise TooManyTies
        return work


@kernel
def _add_box_distances(boxes: Floats, channels: Floats, out: Floats) -> None:
    for branch in range(len(out)):
        for c in range(len(channels)):
            low, high = boxes[branch, 0, c], boxes[branch, 1, c]
            for q in range(out.shape[1]):
                outside = max(low - channels[c, q], channels[c, q] - high)
                out[branch, q] += where(outside > 0, outside, 0.0)


@kernel
def _search(
    branches: Branches,
    first_branch: int,
    queries: _Queries,
    visit: _Visit,
    exact: Exact,
    found: Candidates,
) -> None:
    outside, n_rows = queries.outside, len(queries.rows)
    first_leaves, to_leaves = np.empty(n_rows, np.intp), np.empty(TILE, np.uint64)
    for wave in range(len(WAVES)):
        for b in range(len(outside)):
            branch, count = first_branch + b, 0
            for q in range(n_rows):
                is_near = outside[b, q] <= WAVES[wave] * queries.reaches[q]
                is_due = queries.homes[q] == b if wave < 2 else is_near
                visit.queries[uintp(count)], count = q, count + is_due
            n_leaves, wanted = branches.first_tiles[branch + 1] - branches.first_tiles[branch], 0
            for v in range(count):
                q = visit.queries[v]
                visit.outside[v], twice = (
                    outside[b, q],
                    _arrive(branches, branch, queries, visit, v),
                )
                _allow(visit, v, queries.reaches[q], branches.scales[branch], queries.n_channels)
                if wave == 0:
                    store(to_leaves, 0, twice)
                    leaves = first_leaves[q] = 1 << _position_of_least(to_leaves[:n_leaves])
                else:
                    leaves = bitmask(twice <= 2 * visit.allowed[v]) & lanes_between(0, 0, n_leaves)
                    leaves &= ~first_leaves[q] if wave == 1 else -1
                    outside[b, q] = np.nan
                visit.leaves[v], wanted = leaves, wanted | leaves
                queries.work[0] += 1
                queries.work[1] += set_bits(leaves)
            while wanted:
                _read_leaf(
                    branches, branch, lowest_bit(wanted), queries, visit, count, exact, found
                )
                wanted &= wanted - 1


@inline
def _position_of_least(values: Any) -> int:
    least = 0
    for at in range(len(values)):
        keep_rolled()
        least = at if values[at] < values[uintp(least)] else least
    return least


@inline
def _allow(visit: _Visit, v: int, reach: float, scale: float, n_channels: int) -> None:
    """Rounding moved each channel's difference by less than one code."""
    allowed = (reach - visit.outside[v]) * scale + n_channels + 0.5
    visit.allowed[v] = int(max(min(allowed, ABOVE_ALL_CODES), 0.0))


@inline
def _arrive(branches: Branches, branch: int, queries: _Queries, visit: _Visit, v: int) -> Any:
    """Codes a row for a branch. Returns twice its codes' distance to each leaf's box, which is
    |a - low| + |a - high| - (high - low)."""
    q, n_words, total = visit.queries[v], visit.words.shape[1], zeros(visit.words, TILE)
    for w in range(n_words):
        keep_rolled()
        lower, upper = 2 * branch * n_words + w, (2 * branch + 1) * n_words + w
        low, high = (
            load(branches.spans, lower * WORD, WORD),
            load(branches.spans, upper * WORD, WORD),
        )
        cells = min(high, max(low, load(queries.cells, (q * n_words + w) * WORD, WORD)))
        store(visit.codes, (v * n_words + w) * WORD, (cells - low) * branches.scales[branch])
        visit.known[v, w] = known = queries.known[q, w]
        visit.words[v, w] = word = visit.words[v, w] & known
        lows = load(branches.leaves, lower * TILE, TILE) & known
        highs = load(branches.leaves, upper * TILE, TILE) & known
        total += byte_differences(lows, word) + byte_differences(highs, word)
        total -= byte_differences(lows, highs)
    return total


@inline
def _read_leaf(
    branches: Branches,
    branch: int,
    leaf: int,
    queries: _Queries,
    visit: _Visit,
    count: int,
    exact: Exact,
    found: Candidates,
) -> None:
    """All who want a leaf read it, half at a time, while it is in the first-level cache."""
    tile, geometry = branches.tiles[uintp(branches.first_tiles[branch] + leaf)], exact.geometry
    start, stop = branches.starts[branch] + leaf * TILE, branches.starts[branch + 1]
    is_complete = not (geometry.skips_missing or geometry.guesses_missing)
    for first in range(0, count, TILE):
        wanting = bitmask(load(visit.leaves, first, TILE) & (1 << leaf) != 0)
        wanting &= lanes_between(first, 0, count)
        words, known, allowed = visit.words[first:], visit.known[first:], visit.allowed[first:]
        for half in range(0, TILE if wanting else 0, HALF):
            passed = _screen(tile, half, words, known, allowed, wanting, is_complete)
            while passed:
                v, passed = first + lowest_bit(passed), passed & (passed - 1)
                total = code_distances(tile, half, visit.words[v], visit.known[v], False)
                near = bitmask(total <= visit.allowed[v]) & lanes_between(start + half, 0, stop)
                reach = _measure(queries, visit.queries[v], start + half, near, exact, found)
                _allow(visit, v, reach, branches.scales[branch], queries.n_channels)


@helper
def _screen(
    tile: Any, half: int, words: Any, known: Any, allowed: Indices, wanting: int, is_complete: bool
) -> int:
    """Of up to 64 visitors, those to whom half a leaf may have a point. Most time goes here."""
    keep_apart()
    passed = 0
    while wanting:
        keep_rolled()
        v, bit = uintp(lowest_bit(wanting)), wanting & -wanting
        if is_complete:
            total = code_distances(tile, half, words[v], words[v], True)
        else:
            total = code_distances(tile, half, words[v], known[v], False)
        passed, wanting = passed | bit * any_at_most(total, allowed[v]), wanting ^ bit
    return passed


@inline
def _measure(
    queries: _Queries, q: int, first: int, near: int, exact: Exact, found: Candidates
) -> float:
    """Measures the points from `first` that have a bit in `near`. Returns the row's new reach."""
    row, group, nearest = queries.rows[q], queries.first_group + q, queries.nearest[q]
    limit, slot, geometry = found.limits[group], found.filled[0], exact.geometry
    queries.work[2] += set_bits(near)
    if not 0 <= slot <= len(found.points) - set_bits(near):
        near, slot = 0, -1
    while near:
        point, near = first + lowest_bit(near), near & (near - 1)
        distance = row_distance(exact.cells, exact.sizes, row, exact.point_rows[point], geometry)
        if distance <= limit:
            at, slot = uintp(slot), slot + 1
            found.groups[at], found.points[at], found.distances[at] = group, point, distance
            limit = insert(nearest, distance) + TIE
    found.limits[group], found.filled[0] = limit, slot
    if geometry.metric != MANHATTAN:
        # The sum of |a - b| is at most this many times the root of the sum of squares.
        limit = np.sqrt(queries.n_channels) * (
            np.sqrt(2 * limit) if geometry.metric == COSINE else limit
        )
    queries.reaches[q] = limit + TIE
    return float(limit + TIE)

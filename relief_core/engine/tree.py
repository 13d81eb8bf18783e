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
    interleaved,
    keep_apart,
    keep_rolled,
    like,
    load,
    lowest_bit,
    set_bits,
    smallest,
    store,
    summed,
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
WAVES = (0.0, 0.0, 0.1, 1.0)
ABOVE_ALL_CODES = 2**20
FEWEST_IN_PARTY = 8
_INT32 = np.zeros(1, np.int32)


class _Queries(NamedTuple):
    """The target rows, as they search one pool."""

    rows: Indices
    cells: Floats
    # Words whose bytes are set where the channel is known.
    known: Any
    # Complete rows from one leaf are a party, and share a number.
    parties: Indices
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
    may differ from its own, what that is at a reach of 0, and its codes as bytes and as words."""

    queries: Indices
    # [byte, visitor]
    leaves: Any
    allowed: Indices
    spare: Floats
    codes: Any
    words: Any
    known: Any
    # Of the party at hand: its box as bytes and as words, and what `_to_leaves` adds for each leaf.
    box_codes: Any
    box: Any
    floors: Any

    @classmethod
    def empty(cls, n_rows: int, n_words: int) -> Self:
        (queries, allowed), leaves = (
            np.zeros((2, n_rows + 1), np.intp),
            np.zeros((WORD, n_rows + TILE), np.uint8),
        )
        words, known, box = (np.zeros((count, n_words), np.uint64) for count in (n_rows, n_rows, 2))
        by_row = queries, leaves, allowed, np.zeros(n_rows), words.view(np.uint8), words, known
        return cls(*by_row, box.view(np.uint8), box, np.zeros(TILE, np.uint64))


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
        visit, parties = _Visit.empty(*known.shape), self._parties(rows, cells)
        for pool, (first, stop) in enumerate(zip(self.pools, self.pools[1:], strict=False)):
            outside, homes = np.empty((stop - first, len(rows))), np.zeros(len(rows), np.intp)
            _to_boxes(self.branches.boxes[first:stop], cells, least, outside, homes)
            nearest, reaches = np.full((len(rows), count + 1), np.inf), np.full(len(rows), np.inf)
            state = width, pool * len(rows), outside, homes, nearest, reaches, work
            _search(
                self.branches,
                first,
                _Queries(rows, cells, known, parties, *state),
                visit,
                exact,
                found,
            )
            if found.filled[0] < 0:
                raise TooManyTies
        return work

    def _parties(self, rows: Indices, cells: Floats) -> Indices:
        points, starts = self.points.point_of[rows], self.branches.starts
        leaf_starts = points - (points - starts[starts.searchsorted(points, "right") - 1]) % TILE
        return np.where(np.isnan(cells).any(axis=1), ~np.arange(len(rows)), leaf_starts)


@kernel
def _to_boxes(boxes: Floats, cells: Floats, least: Floats, out: Floats, homes: Indices) -> None:
    width, closest = cells.shape[1], np.full(len(cells), np.inf)
    for b in range(len(out)):
        for q in range(len(cells)):
            total = zero = zeros(cells, WORD)
            for c in range(0, width, WORD):
                keep_rolled()
                own = load(cells, q * width + c, WORD)
                low, high = (
                    load(boxes, 2 * b * width + c, WORD),
                    load(boxes, (2 * b + 1) * width + c, WORD),
                )
                total += max(zero, max(low - own, own - high))
            out[b, q] = distance = least[q] + summed(total)
            if distance < closest[q]:
                closest[q], homes[q] = distance, b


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
    is_complete = not (exact.geometry.skips_missing or exact.geometry.guesses_missing)
    for wave in range(len(WAVES)):
        for b in range(len(outside)):
            branch, count = first_branch + b, 0
            for q in range(n_rows):
                is_near = outside[b, q] <= WAVES[wave] * queries.reaches[q]
                is_due = queries.homes[q] == b if wave < 2 else is_near
                visit.queries[uintp(count)], count = q, count + is_due
            n_leaves, wanted = branches.first_tiles[branch + 1] - branches.first_tiles[branch], 0
            for v in range(count):
                _arrive(branches, branch, queries, visit, v, outside[b, visit.queries[v]])
            party_end, corners = 0, branches.leaves[branch]
            for v in range(count):
                q = visit.queries[v]
                if v == party_end:
                    party_end = _meet_party(branches, branch, queries, visit, v, count)
                if wave == 0:
                    for half in range(0, TILE, HALF):
                        keep_rolled()
                        store(to_leaves, half, _to_leaves(corners, half, visit, v, False))
                    leaves = first_leaves[q] = 1 << _position_of_least(to_leaves[:n_leaves])
                else:
                    leaves = _near_leaves(corners, visit, v, is_complete) & lanes_between(
                        0, 0, n_leaves
                    )
                    leaves &= ~first_leaves[q] if wave == 1 else -1
                    outside[b, q] = np.nan
                for byte in range(WORD):
                    visit.leaves[byte, v] = leaves >> 8 * byte
                wanted |= leaves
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
def _allow(visit: _Visit, v: int, reach: float, scale: float) -> None:
    visit.allowed[v] = int(max(min(reach * scale + visit.spare[v], ABOVE_ALL_CODES), 0.0))


@inline
def _arrive(
    branches: Branches, branch: int, queries: _Queries, visit: _Visit, v: int, outside: float
) -> None:
    """Codes a row for a branch. Rounding moved each of a point's codes by at most a half."""
    q, n_words, scale = visit.queries[v], visit.words.shape[1], branches.scales[branch]
    rounding = zeros(queries.cells, WORD)
    for w in range(n_words):
        keep_rolled()
        low = load(branches.spans, (2 * branch * n_words + w) * WORD, WORD)
        high = load(branches.spans, ((2 * branch + 1) * n_words + w) * WORD, WORD)
        cells = min(high, max(low, load(queries.cells, (q * n_words + w) * WORD, WORD)))
        codes = like(_INT32, (cells - low) * scale + 0.5)
        rounding += abs((cells - low) * scale - like(queries.cells, codes))
        store(visit.codes, (v * n_words + w) * WORD, codes)
        visit.known[v, w] = queries.known[q, w]
        visit.words[v, w] &= queries.known[q, w]
    visit.spare[v] = (queries.n_channels + 0.01) / 2 + summed(rounding) - outside * scale
    _allow(visit, v, queries.reaches[q], scale)


@inline
def _to_leaves(corners: Any, half: int, visit: _Visit, v: int, is_complete: bool) -> Any:
    """Twice a bound on a row's code distance to the points of half the leaves. Twice the way to a
    box is |a - low| + |a - high| - (high - low), of which `floors` holds the last term."""
    words, known = visit.words[v], visit.known[v]
    total = load(visit.floors, half, HALF) + code_distances(
        corners, half, words, known, is_complete
    )
    return total + code_distances(corners, len(words) * TILE + half, words, known, is_complete)


@inline
def _near_leaves(corners: Any, visit: _Visit, v: int, is_complete: bool) -> int:
    leaves = 0
    for half in range(0, TILE, HALF):
        keep_rolled()
        if is_complete:
            twice = _to_leaves(corners, half, visit, v, True)
        else:
            twice = _to_leaves(corners, half, visit, v, False)
        leaves |= bitmask(like(_INT32, twice) <= 2 * visit.allowed[v]) << half
    return leaves


@helper
def _meet_party(
    branches: Branches, branch: int, queries: _Queries, visit: _Visit, first: int, count: int
) -> int:
    """Sets the `floors` for the party from `first`, and returns where it ends.

    In many dimensions a box is mostly empty corners. The way from the party's box to a leaf's
    nearest point, less the gap between the boxes, lies inside the leaf and adds to every distance.
    """
    keep_apart()
    stop, party = first, queries.parties[visit.queries[first]]
    while stop < count and queries.parties[visit.queries[stop]] == party:
        stop += 1
    corners, n_words = branches.leaves[branch], visit.words.shape[1]
    if stop - first < FEWEST_IN_PARTY:
        floors = zeros(visit.floors, TILE)
        for w in range(n_words):
            keep_rolled()
            lows, highs = load(corners, w * TILE, TILE), load(corners, (n_words + w) * TILE, TILE)
            floors -= byte_differences(lows & visit.known[first, w], highs & visit.known[first, w])
        store(visit.floors, 0, floors)
        return stop

    for w in range(n_words):
        keep_rolled()
        low = high = load(visit.codes, (first * n_words + w) * WORD, WORD)
        for v in range(first + 1, stop):
            codes = load(visit.codes, (v * n_words + w) * WORD, WORD)
            low, high = min(low, codes), max(high, codes)
        store(visit.box_codes, w * WORD, low)
        store(visit.box_codes, (n_words + w) * WORD, high)
    lowest, highest = visit.box[0], visit.box[1]
    tiles = branches.tiles[branches.first_tiles[branch] : branches.first_tiles[branch + 1]]
    for half in range(0, TILE, HALF):
        keep_rolled()
        # Twice the gap, and the sides of both boxes.
        across = code_distances(corners, half, highest, highest, True)
        across += code_distances(corners, n_words * TILE + half, lowest, lowest, True)
        store(visit.floors, half, zeros(across, HALF) - across)
    for leaf in range(len(tiles)):
        least = ABOVE_ALL_CODES
        for at in range(leaf * n_words * TILE, leaf * n_words * TILE + TILE, HALF):
            keep_rolled()
            total = code_distances(tiles, at, lowest, lowest, True)
            total += code_distances(tiles, at, highest, highest, True)
            least = min(least, int(smallest(interleaved(total))))
        visit.floors[leaf] += uintp(least)
    return stop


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
        wanting = bitmask(load(visit.leaves[leaf // 8], first, TILE) & (1 << leaf % 8) != 0)
        wanting &= lanes_between(first, 0, count)
        words, known, allowed = visit.words[first:], visit.known[first:], visit.allowed[first:]
        for half in range(0, TILE if wanting else 0, HALF):
            passed = _screen(tile, half, words, known, allowed, wanting, is_complete)
            while passed:
                v, passed = first + lowest_bit(passed), passed & (passed - 1)
                total = code_distances(tile, half, visit.words[v], visit.known[v], False)
                near = bitmask(total <= visit.allowed[v]) & lanes_between(start + half, 0, stop)
                reach = _measure(queries, visit.queries[v], start + half, near, exact, found)
                _allow(visit, v, reach, branches.scales[branch])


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

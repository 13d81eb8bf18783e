"""Puts points in k-d order, in boxes, with byte codes that give a lower bound on any distance.

Rows are first *embedded*, so that the plain sum of |a - b| over the channels bounds their distance.
A *leaf* is a tile of 64 points, and a *branch* is up to 64 leaves from one pool with the same
missing cells. Each branch spreads its 256 codes over its own box, so that they are as fine as its
points are dense.
"""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy import uintp

from relief_core.data.table import Floats, Indices
from relief_core.engine.dense import DenseSpace
from relief_core.engine.difference import COSINE, MANHATTAN, NOTHING
from relief_core.engine.lanes import aligned
from relief_core.engine.measuring import TOP_CODE, WORD
from relief_core.engine.tiles import TILE
from relief_core.runtime.compiling import inline, kernel
from relief_core.runtime.run import Run

BRANCH = TILE * TILE
# A category takes a channel for each level. Past this many, levels share channels.
MOST_LEVELS = 8
# Codes span this many mean deviations at most, so that a far point does not make them coarse.
SPAN = 7
BUCKETS = 256
SPREAD_SAMPLE = 32


class Embedding:
    def __init__(self, space: DenseSpace) -> None:
        self.space, (categorical, _, steps, *_) = space, space.features
        self.levels = np.where(categorical, np.minimum(steps + 1, MOST_LEVELS), 0)
        self.n_channels = int(np.maximum(self.levels, 1).sum())

    def __call__(self, rows: Indices) -> Floats:
        """Padded to whole words. A cell whose diff is not known is NaN."""
        geometry, levels, cells = self.space.geometry, self.levels, self.space.dense(rows)
        root = 1 if geometry.metric == MANHATTAN else 0.5
        # Two channels differ for each mismatch.
        factors = (geometry.share / np.where(levels, 2, 1)) ** root * geometry.unit
        if geometry.guesses_missing:
            cells[np.isnan(cells) & (levels == 0)] = 0.5
        if levels.any():
            feature = np.arange(len(levels)).repeat(np.maximum(levels, 1))
            level = np.arange(len(feature)) - feature.searchsorted(feature)
            cells, factors, is_level = cells[:, feature], factors[feature], levels[feature] > 0
            codes = cells[:, is_level]
            cells[:, is_level] = (codes % MOST_LEVELS == level[is_level]) + codes * 0
        out = np.zeros((len(rows), math.ceil(self.n_channels / WORD) * WORD))
        embedded = np.multiply(cells, factors, out=out[:, : self.n_channels])
        if geometry.metric == COSINE:
            embedded -= geometry.centre * factors
            squared = np.einsum("rc,rc->r", out, out)
            out /= np.where(squared < NOTHING, np.inf, np.sqrt(squared))[:, None]
        return out


class Branches(NamedTuple):
    """Branch b holds the points from `starts[b]` to `starts[b + 1]`, from tile `first_tiles[b]`."""

    starts: Indices
    first_tiles: Indices
    # [branch, lowest or highest, channel]: the box, and the part of it that the codes span.
    boxes: Floats
    spans: Floats
    # Codes in a unit of distance.
    scales: Floats
    # [tile, word, lane], with eight codes in a word.
    tiles: Any
    # [branch, lowest or highest, word, leaf]: the codes of the leaves' boxes.
    leaves: Any


def k_d_order(embed: Embedding, rows: Indices, edges: Indices, run: Run) -> Indices:
    """Sorts the rows between each two edges."""
    order = np.arange(len(rows))

    def sort(between: tuple[int, int]) -> None:
        part = order[slice(*between)]
        cells = np.empty((len(part), embed.n_channels), np.float32)
        for first in range(0, len(part), BRANCH):
            embedded = embed(rows[part[first : first + BRANCH]])[:, : embed.n_channels]
            cells[first : first + BRANCH] = np.where(embedded == embedded, embedded, 0)
        within = np.arange(len(part))
        _split(cells, within, np.empty_like(within), np.empty(len(part), np.uint8))
        part[:] = part[within]

    run.each(sort, pairwise(edges.tolist()))
    return order


def grow_branches(embed: Embedding, rows: Indices, edges: Indices, run: Run) -> Branches:
    """`rows` are in k-d order between each two edges, and no branch crosses one."""
    starts = np.concatenate([*(np.arange(*ends, BRANCH) for ends in pairwise(edges)), edges[-1:]])
    first_tiles = np.append(0, (-(-np.diff(starts) // TILE)).cumsum())
    count, n_words = len(starts) - 1, math.ceil(embed.n_channels / WORD)
    boxes, spans = np.empty((2, count, 2, n_words * WORD))
    tiles = aligned((first_tiles[-1], n_words, TILE), np.uint64)
    leaves, scales = aligned((count, 2, n_words, TILE), np.uint64), np.empty(count)

    def grow(branch: int) -> None:
        members = rows[starts[branch] : starts[branch + 1]]
        # The last point fills its leaf.
        members = members.take(np.arange(len(members) + -len(members) % TILE), mode="clip")
        cells = np.ascontiguousarray(embed(members).T)
        cells[missing := np.isnan(cells[:, 0])] = 0
        low, high, mean = cells.min(axis=1), cells.max(axis=1), cells.mean(axis=1)
        boxes[branch] = np.where(missing, -np.inf, low), np.where(missing, np.inf, high)
        width = min((high - low).max(), SPAN * abs(cells - mean[:, None]).mean(axis=1).max())
        low = np.maximum(low, np.minimum(mean - width / 2, high - width))
        spans[branch] = low, high = low, np.minimum(high, low + width)
        scales[branch] = scale = TOP_CODE / max(width, NOTHING)
        codes = np.rint((cells.clip(low[:, None], high[:, None]) - low[:, None]) * scale)
        codes = codes.astype(np.uint8).reshape(len(codes), -1, TILE)
        tiles[first_tiles[branch] : first_tiles[branch + 1]] = _as_words(codes).swapaxes(0, 1)
        corners = np.stack([codes.min(axis=2), codes.max(axis=2)], axis=1)
        leaves[branch, :, :, : codes.shape[1]] = _as_words(corners).swapaxes(0, 1)

    run.each(grow, range(count))
    return Branches(starts, first_tiles, boxes, spans, scales, tiles, leaves)


def _as_words(codes: Any) -> Any:
    """From `[channel, i, j]` to `[word, i, j]`."""
    by_word = np.moveaxis(codes.reshape(-1, WORD, *codes.shape[1:]), 1, -1)
    return np.ascontiguousarray(by_word).view(np.uint64)[..., 0]


@kernel
def _split(cells: Any, order: Indices, spare: Indices, buckets: Any) -> None:
    """Puts `order` in k-d order, cutting between branches and then between leaves."""
    ends, pending = np.empty(BUCKETS + 1, np.intp), np.empty(128, np.intp)
    first, pending[0], waiting = 0, len(order), 1
    while waiting:
        end = pending[waiting - 1]
        if end - first <= TILE:
            first, waiting = end, waiting - 1
            continue
        _sort_roughly(cells, order[first:end], spare, buckets, ends)
        unit = BRANCH if end - first > BRANCH else TILE
        pending[waiting] = first + ((end - first - 1) // unit + 1) // 2 * unit
        waiting += 1


@inline
def _sort_roughly(cells: Any, points: Indices, spare: Indices, buckets: Any, ends: Indices) -> None:
    """A counting sort along the channel that spreads most. Boxes are measured afterwards, so a
    rough order costs a little speed and no exactness."""
    step = max(1, len(points) // SPREAD_SAMPLE)
    channel, low, reach = 0, 0.0, 0.0
    for c in range(cells.shape[1]):
        total = squares = count = 0.0
        for at in range(0, len(points), step):
            cell = np.float64(cells[points[at], c])
            total, squares, count = total + cell, squares + cell * cell, count + 1
        spread = 4 * np.sqrt(max(squares / count - (total / count) ** 2, 0.0))
        if spread > reach:
            channel, low, reach = c, total / count - spread / 2, spread
    factor = BUCKETS / (reach + NOTHING)
    for bucket in range(BUCKETS + 1):
        ends[bucket] = 0
    for at in range(len(points)):
        spare[at] = points[at]
        position = (cells[uintp(points[at]), uintp(channel)] - low) * factor
        buckets[at] = min(max(position, 0.0), BUCKETS - 1.0)
        ends[uintp(buckets[at] + 1)] += 1
    for bucket in range(BUCKETS):
        ends[bucket + 1] += ends[bucket]
    for at in range(len(points)):
        points[uintp(ends[buckets[at]])] = spare[at]
        ends[buckets[at]] += 1

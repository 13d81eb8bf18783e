"""Scores every pair roughly, and keeps the few that deserve the exact test.

Two features interact when they go together differently in different strata of the target. Memory
is a byte for each cell, and one block of scores a thread.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from relief_core.data.coding import mid_ranks
from relief_core.data.table import Flags, Floats, Indices
from relief_core.runtime.cost import SHARD_SECONDS
from relief_core.runtime.run import Run
from relief_core.stats.levels import MISSING
from relief_core.stats.pairs.bins import MOST_BINS, Bins
from relief_core.stats.pairs.counting import (
    FIRST,
    SECOND,
    TILE,
    Views,
    list_members,
    pack,
    score_block,
)

BLOCK_TILES = 32
MOST_SHARDS = 128
SECONDS_PER_ROW, ROWS_OF_OVERHEAD = 6e-12, 500


def screening_seconds(n_rows: int, n_features: int) -> float:
    return n_features**2 / 2 * (n_rows + ROWS_OF_OVERHEAD) * SECONDS_PER_ROW


def best_pairs(
    bins: Bins, categorical: Flags, strata: list[Indices], keep: int, run: Run
) -> Indices:
    """At most `keep` pairs of features, the lower first. `strata` holds positions in the rows."""
    owners, flags = _views(bins, categorical)
    views = pack(bins.codes, owners, flags, strata)
    # A tile meets only those after it, so each is dealt out with its mirror image.
    tiles = np.arange(len(views.cells))
    tiles = np.column_stack([tiles, tiles[::-1]]).ravel()[: len(tiles)]

    def best_in(chosen: Indices, run: Run) -> Floats:
        best = _Best(keep)
        for found in run.map(lambda tile: _scan(views, owners, tile, best), chosen.tolist()):
            best.add(found)
        return best.found

    seconds = screening_seconds(sum(map(len, strata)), len(owners))
    count = min(int(seconds / SHARD_SECONDS), MOST_SHARDS, len(tiles))
    if run.share is None or count < 2:
        found = best_in(tiles, run)
    else:
        found = _shared(best_in, np.array_split(tiles, count), keep, run)
    return np.unique(found[:, 1:].astype(np.intp), axis=0)


class _Best:
    """The best so far, as rows of a score and two features. Ties for the last place are out."""

    def __init__(self, keep: int) -> None:
        self.keep, self.floor, self.found = keep, 0.0, np.empty((0, 3))

    def add(self, more: Floats) -> None:
        found = np.concatenate([self.found, more])
        if len(found) > self.keep:
            self.floor = max(self.floor, -np.partition(-found[:, 0], self.keep)[self.keep])
        self.found = found[found[:, 0] > self.floor]


def _shared(
    best_in: Callable[[Indices, Run], Floats], shards: list[Indices], keep: int, run: Run
) -> Floats:
    """Processes can only add up arrays, so each shard fills its own part of one."""
    assert run.share is not None
    finished = 0.0

    def report(fraction: float) -> None:
        nonlocal finished
        run.report(finished := fraction)

    def compute(shard: int) -> Floats:
        within = replace(run, report=lambda done: run.report(min(finished + done / len(shards), 1)))
        found, parts = best_in(shards[shard], within), np.zeros((len(shards), keep, 3))
        parts[shard, : len(found)] = found
        return parts

    best = _Best(keep)
    best.add(run.share(run.key, len(shards), compute, report).reshape(-1, 3))
    return best.found


def _scan(views: Views, owners: Indices, tile: int, overall: _Best) -> Floats:
    """A tile of views against all later ones. One more than is kept shows where ties begin."""
    best, ours = _Best(overall.keep), owners[tile * TILE :][:TILE]
    members, starts = list_members(views, tile)
    for first in range(tile, len(views.cells), BLOCK_TILES):
        theirs = owners[first * TILE :][: BLOCK_TILES * TILE]
        scores = np.empty((TILE, -(-len(theirs) // TILE) * TILE), np.float32)
        score_block(views, tile, members, starts, first, scores)
        scores = scores[: len(ours), : len(theirs)]
        passing = np.flatnonzero(scores > np.float32(max(best.floor, overall.floor)))
        a, b = np.divmod(passing, len(theirs))
        best.add(np.column_stack([scores[a, b], ours[a], theirs[b]])[ours[a] < theirs[b]])
    return np.concatenate([best.found, [[best.floor, 0, 0]]])


def _views(bins: Bins, categorical: Flags) -> tuple[Indices, NDArray[np.uint8]]:
    """Each view's feature, and for each bin the flag of its set, or 0 for neither.

    A number has one view, its thirds. A category has one for every two levels after the commonest.
    The largest part is the one in neither set, and so takes the missing cells too.
    """
    widths, positions = bins.widths, np.arange(MOST_BINS)
    counts = np.where(categorical, np.maximum(widths // 2, 1), 1)
    owners = np.arange(len(widths)).repeat(counts)
    turns = np.arange(len(owners)) - (counts.cumsum() - counts)[owners]
    levels = positions - 2 * turns[:, None]
    thirds = np.where(widths[:, None] <= 3, positions, 3 * mid_ranks(bins.counts)).astype(np.intp)
    thirds = np.minimum(thirds, 2)
    sizes = (bins.counts[:, None] @ (thirds[:, :, None] == np.arange(3)))[:, 0]
    thirds = (thirds - sizes.argmax(axis=1, keepdims=True)) % 3
    members = np.where(categorical[owners, None], levels * (levels <= 2), thirds[owners])
    flags = np.zeros((len(owners), MISSING + 1), np.uint8)
    flags[:, :MOST_BINS] = FIRST * (members == 1) + SECOND * (members == 2)
    return owners, flags

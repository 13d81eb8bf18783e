"""What each row says about each feature's relevance.

A row's evidence for a feature is the covariance, over its neighbours, between their difference in
that feature and their difference in the target. That is Relief's question, asked of a wide, soft
neighbourhood: ten neighbours are too few to tell a change from chance in a small window.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from relief_core.data.table import Flags, Indices
from relief_core.engine.coding import code_points
from relief_core.engine.dense import DenseSpace
from relief_core.engine.sections import FINE
from relief_core.engine.sums import Marked
from relief_core.engine.tiles import TILE, as_bits
from relief_core.runtime.run import Run

# A neighbour's weight grows by e to this power for each standard deviation that it is nearer.
# An exponential splits into a factor per feature, so noise gains nothing from others' signal.
SHARPNESS = 1.2
# Each tile of rows meets as many others as fit in this many differences, within the bounds.
DIFFERENCES = 150_000_000
MOST_OTHERS = 1_024
LEAST_OTHERS = 256
# Very many rows need fewer others each for this many pairs in all.
ENOUGH_PAIRS = 2_500_000
TARGET_LEVELS = 64


class EvidenceRows(NamedTuple):
    """`targets` is scaled like a feature, in few distinct values. Rows of one cluster are no
    evidence for each other. `emphasis` is each feature's factor in the distance."""

    space: DenseSpace
    targets: Any
    clusters: Indices
    emphasis: Any

    @classmethod
    def of(cls, cells: Any, targets: Any, clusters: Indices) -> "EvidenceRows":
        levels = np.minimum(np.floor(targets * TARGET_LEVELS) / TARGET_LEVELS, TARGET_LEVELS)
        space = DenseSpace.of(cells, cells.max(axis=0) > 1)
        return cls(space, levels.astype(np.float32), clusters, np.ones(cells.shape[1]))


def evidence(
    rows: EvidenceRows, judged: Indices, others: Indices, random: Generator, run: Run
) -> Any:
    """A line for each of the `judged` rows, whose neighbours come from `others`."""
    n_features = rows.space.n_features
    budget = DIFFERENCES // (len(judged) * max(n_features, 1))
    least = min(LEAST_OTHERS, ENOUGH_PAIRS // len(judged))
    size = min(int(np.clip(budget, least, MOST_OTHERS)), len(others))
    usual_diffs = _usual_diffs(rows.targets, judged)
    # A tile shares its sample of neighbours, so must not follow the order of the sides.
    order = random.permutation(len(judged))
    samples = [
        (start, random.choice(others, size, replace=False, shuffle=False))
        for start in range(0, len(judged), TILE)
    ]
    if not n_features:
        return np.empty((len(judged), 0), np.float32)
    space = rows.space.emphasised(rows.emphasis)
    coding = code_points(space, judged[order], FINE, run.part(0, 0))
    assert coding is not None
    everyone = np.tile(as_bits(np.ones(size, bool)), (TILE, 1))

    def judge(sample: tuple[int, Indices]) -> Any:
        start, neighbours = sample
        own = judged[order[start : start + TILE]]
        distances = coding.distances(neighbours, start // TILE, 1)[:, : len(own)]
        related = rows.clusters[own, None] == rows.clusters[neighbours]
        weights = _soft_weights(distances.T.astype(np.float32, order="C"), related)
        diffs = np.minimum(abs(rows.targets[own, None] - rows.targets[neighbours]), 1)
        diffs -= usual_diffs[neighbours]
        diffs -= np.einsum("qj,qj->q", weights, diffs)[:, None]
        marked = Marked(own, everyone[: len(own)], weights * diffs, np.arange(len(own)))
        return space.marked_differences(neighbours, marked, np.ones(len(own)), by_group=True)

    lines = np.empty((len(judged), n_features), np.float32)
    for (start, _), tile_lines in zip(samples, run.map(judge, samples), strict=True):
        lines[order[start : start + TILE]] = tile_lines
    # Evidence grows with the target's own spread, which says nothing about any feature.
    return lines / np.float32(usual_diffs[judged].mean() or 1)


def _usual_diffs(targets: Any, judged: Indices) -> Any:
    """For every row, the mean difference between its target and those of the `judged` rows."""
    levels, positions = np.unique(targets, return_inverse=True)
    shares = np.bincount(positions[judged], minlength=len(levels)) / len(judged)
    return (np.minimum(np.abs(levels - levels[:, None]), 1) @ shares)[positions].astype(np.float32)


def _soft_weights(distances: Any, related: Flags) -> Any:
    """exp(-SHARPNESS x z) as (1 - SHARPNESS x z / 16)^16, scaled to sum 1 in each row."""
    distances -= distances.mean(axis=1, keepdims=True)
    spreads = np.sqrt(np.einsum("qj,qj->q", distances, distances) / distances.shape[1] + 1e-12)
    weights = np.maximum(1 - distances * (SHARPNESS / 16 / spreads)[:, None], 0)
    for _ in range(4):
        weights *= weights
    weights[related] = 0
    return weights / (weights.sum(axis=1, keepdims=True) + 1e-12)

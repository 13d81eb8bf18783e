"""What each row says about each feature's relevance.

A row's evidence for a feature is the covariance, over its neighbours, between their difference in
that feature and their difference in the target. That is Relief's question, asked of a wide, soft
neighbourhood: ten neighbours are too few to tell a change from chance in a small window.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from relief_core.engine.compiling import kernel
from relief_core.engine.difference import plain_difference
from relief_core.engine.lanes import load, store, where, zeros
from relief_core.run import Run
from relief_core.table import Indices

TILE = 64
# Much as in MultiSURF, near is this many mean deviations below a row's mean distance.
NEAR = 0.6
# What every row is worth besides. With few discrete features the near rows are all identical.
BASE_WORTH = 0.05
# Each tile of rows meets as many others as fit in this many differences, within the bounds.
DIFFERENCES = 500_000_000
MOST_OTHERS = 1_024
LEAST_OTHERS = 256
TARGET_LEVELS = 64


class Rows(NamedTuple):
    """All float32 and contiguous. `targets` is scaled like a feature, in few distinct values."""

    cells: Any
    targets: Any
    kin: Any

    @classmethod
    def of(cls, cells: Any, targets: Any, kin: Indices) -> "Rows":
        levels = np.minimum(np.floor(targets * TARGET_LEVELS) / TARGET_LEVELS, TARGET_LEVELS)
        return cls(*(np.array(part, np.float32, order="C") for part in (cells, levels, kin)))


def evidence(rows: Rows, judged: Indices, others: Indices, random: Generator, run: Run) -> Any:
    """A line for each of the `judged` rows, whose neighbours come from `others`."""
    n_features = rows.cells.shape[1]
    budget = DIFFERENCES // (len(judged) * max(n_features, 1))
    size = min(int(np.clip(budget, LEAST_OTHERS, MOST_OTHERS)), len(others))
    usual_gaps = _usual_gaps(rows.targets, judged)
    # A tile shares its sample of neighbours, so must not follow the order of the sides.
    order = random.permutation(len(judged))
    tiles = [
        (order[start : start + TILE], random.choice(others, size, replace=False, shuffle=False))
        for start in range(0, len(judged), TILE)
    ]

    def judge(tile: tuple[Indices, Indices]) -> Any:
        places, neighbours = tile
        out = np.empty((n_features, TILE), np.float32)
        _judge_tile(rows, np.resize(judged[places], TILE), neighbours, usual_gaps, out)
        return out[:, : len(places)].T

    lines = np.empty((len(judged), n_features), np.float32)
    for (places, _), tile_lines in zip(tiles, run.map(judge, tiles), strict=True):
        lines[places] = tile_lines
    # Evidence grows with the target's own spread, which says nothing about any feature.
    return lines / np.float32(usual_gaps[judged].mean() or 1)


def _usual_gaps(targets: Any, judged: Indices) -> Any:
    """For every row, the mean difference between its target and those of the `judged` rows."""
    levels, places = np.unique(targets, return_inverse=True)
    shares = np.bincount(places[judged], minlength=len(levels)) / len(judged)
    return (np.minimum(np.abs(levels - levels[:, None]), 1) @ shares)[places].astype(np.float32)


@kernel
def _judge_tile(rows: Rows, tile: Indices, others: Indices, usual_gaps: Any, out: Any) -> None:
    """Each lane is one row of the tile."""
    n_features = rows.cells.shape[1]
    own = np.empty((n_features + 2, TILE), np.float32)
    for lane in range(TILE):
        for f in range(n_features):
            own[f, lane] = rows.cells[tile[lane], f]
        own[n_features, lane] = rows.targets[tile[lane]]
        own[n_features + 1, lane] = rows.kin[tile[lane]]
    zero = zeros(own, TILE)
    target, kin = load(own, n_features * TILE, zero), load(own, (n_features + 1) * TILE, zero)

    # Holds each pair's distance, then its worth, then its factor in the covariance.
    pairs = np.empty((len(others), TILE), np.float32)
    mean = zero
    for j in range(len(others)):
        distance = zero
        for f in range(n_features):
            distance += plain_difference(load(own, f * TILE, zero), rows.cells[others[j], f])
        store(pairs, j * TILE, distance)
        mean += distance / len(others)
    deviation = zero + 1e-6
    for j in range(len(others)):
        deviation += abs(load(pairs, j * TILE, zero) - mean) / len(others)

    total, mean_gap = zero + 1e-12, zero
    for j in range(len(others)):
        nearness = (mean - load(pairs, j * TILE, zero)) / deviation - NEAR
        worth = where(kin == rows.kin[others[j]], zero, max(nearness, zero) + BASE_WORTH)
        store(pairs, j * TILE, worth)
        total += worth
        gap = plain_difference(target, rows.targets[others[j]]) - usual_gaps[others[j]]
        mean_gap += worth * gap
    mean_gap = mean_gap / total
    for j in range(len(others)):
        gap = plain_difference(target, rows.targets[others[j]]) - usual_gaps[others[j]]
        store(pairs, j * TILE, load(pairs, j * TILE, zero) * (gap - mean_gap) / total)

    for f in range(n_features):
        cell, covariance = load(own, f * TILE, zero), zero
        for j in range(len(others)):
            diff = plain_difference(cell, rows.cells[others[j], f])
            covariance += diff * load(pairs, j * TILE, zero)
        store(out, f * TILE, covariance)

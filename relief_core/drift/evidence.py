"""What each row says about each feature's relevance.

A row's evidence for a feature is the covariance, over its neighbours, between their difference in
that feature and their difference in the target. That is Relief's question, asked of a wide, soft
neighbourhood: ten neighbours are too few to tell a change from chance in a small window.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from relief_core.data.table import Indices
from relief_core.engine.difference import plain_difference
from relief_core.engine.lanes import load, store, where, zeros
from relief_core.runtime.compiling import inline, kernel
from relief_core.runtime.run import Run

TILE = 64
# A neighbour's worth grows by e to this power for each standard deviation that it is nearer.
# An exponential splits into a factor per feature, so noise gains nothing from others' signal.
SHARPNESS = 1.2
# Each tile of rows meets as many others as fit in this many differences, within the bounds.
DIFFERENCES = 300_000_000
MOST_OTHERS = 1_024
LEAST_OTHERS = 256
TARGET_LEVELS = 64


class Rows(NamedTuple):
    """All float32 and contiguous. `targets` is scaled like a feature, in few distinct values.

    `emphasis` is each feature's factor in the distance.
    """

    cells: Any
    targets: Any
    kin: Any
    emphasis: Any

    @classmethod
    def of(cls, cells: Any, targets: Any, kin: Indices) -> "Rows":
        levels = np.minimum(np.floor(targets * TARGET_LEVELS) / TARGET_LEVELS, TARGET_LEVELS)
        parts = cells, levels, kin, np.ones(cells.shape[1])
        return cls(*(np.array(part, np.float32, order="C") for part in parts))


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
    _fill_distances(own, rows, others, pairs, zero)
    _standardise(pairs, np.empty(TILE, np.float32), zero)

    total, mean_gap = zero + 1e-12, zero
    for j in range(len(others)):
        worth = _exponential(load(pairs, j * TILE, zero) * -SHARPNESS)
        worth = where(kin == rows.kin[others[j]], zero, worth)
        store(pairs, j * TILE, worth)
        total += worth
        gap = plain_difference(target, rows.targets[others[j]]) - usual_gaps[others[j]]
        mean_gap += worth * gap
    share = (zero + 1.0) / total
    mean_gap = mean_gap * share
    for j in range(len(others)):
        gap = plain_difference(target, rows.targets[others[j]]) - usual_gaps[others[j]]
        store(pairs, j * TILE, load(pairs, j * TILE, zero) * (gap - mean_gap) * share)

    for f in range(n_features):
        cell, covariance = load(own, f * TILE, zero), zero
        for j in range(len(others)):
            diff = plain_difference(cell, rows.cells[others[j], f])
            covariance += diff * load(pairs, j * TILE, zero)
        store(out, f * TILE, covariance)


@inline
def _fill_distances(own: Any, rows: Rows, others: Indices, pairs: Any, zero: Any) -> None:
    for j in range(len(others)):
        distance = zero
        for f in range(len(rows.emphasis)):
            diff = plain_difference(load(own, f * TILE, zero), rows.cells[others[j], f])
            distance += diff * rows.emphasis[f]
        store(pairs, j * TILE, distance)


@inline
def _standardise(pairs: Any, scales: Any, zero: Any) -> None:
    """Gives every lane a mean of 0 and a standard deviation of 1. `scales` is scratch space."""
    mean, squares = zero, zero + 1e-6
    for j in range(len(pairs)):
        mean += load(pairs, j * TILE, zero)
    mean = mean / len(pairs)
    for j in range(len(pairs)):
        deviation = load(pairs, j * TILE, zero) - mean
        squares += deviation * deviation
    store(scales, 0, squares)
    for lane in range(TILE):
        scales[lane] = np.sqrt(len(pairs) / scales[lane])
    for j in range(len(pairs)):
        store(pairs, j * TILE, (load(pairs, j * TILE, zero) - mean) * load(scales, 0, zero))


@inline
def _exponential(x: Any) -> Any:
    """(1 + x/16)^16, which is near enough and needs only multiplication."""
    power = max(x * (1 / 16) + 1.0, 0.0)
    for _ in range(4):
        power = power * power
    return power

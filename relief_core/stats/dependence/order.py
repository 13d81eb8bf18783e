"""Finds time order: rows that are more like the next row than like one further on."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from relief_core.data.sampling import some_rows
from relief_core.data.table import Flags, Floats, Indices
from relief_core.engine.space import Space
from relief_core.preparation.prepared import Prepared
from relief_core.stats.dependence.sorting import Sorting, find_sorting, is_sorted

FEWEST_ROWS = 40
FEWEST_BLOCKS = 16
SAMPLE_ROWS = 1_500
SAMPLE_CELLS = 1 << 18
SAMPLE_FEATURES = 512
FALSE_ALARMS = 0.001
# Over this few rows the trend of a sorted file is mostly flat, while a process in time still moves.
SHORT_LAG = 4
# For its steep stretches, a near diff counts only if it is smaller by this share.
SLOPE_ALLOWANCE = 0.1
# A feature that goes the sort key's way this often is as good as a key.
FOLLOWS_KEY = 0.95
# A block is this many times as long as the lag at which the correlation falls to 1/e.
LAGS_PER_BLOCK = 4


@dataclass(frozen=True)
class _Anchors:
    """Rows spread over the file, at `positions` in `rows`, to compare with rows further on."""

    space: Space
    rows: Indices
    strata: Indices
    positions: Indices
    cells: Floats

    def diffs(self, lag: int, keys: Indices | None = None) -> Floats:
        """Each feature's diff to the row `lag` later. NaN if they differ in stratum or a key."""
        later = np.minimum(self.positions + lag, len(self.rows) - 1)
        steps = self.space.dense(self.rows[later]) - self.cells
        apart = (self.strata[later] != self.strata[self.positions]) | (later < self.positions + lag)
        if keys is not None:
            apart |= steps[:, keys].any(axis=1)
        steps[apart] = np.nan
        # A steady trend is no likeness. Taking it from equal cells would make them differ.
        steps -= np.where(self.space.features.categorical, 0, _mean(steps)) * (steps != 0)
        return np.minimum(np.abs(steps, out=steps), 1, out=steps)


def find_block_length(prepared: Prepared, rows: Indices, series: Indices) -> int:
    """How many consecutive `rows` are alike, or 1. Each value of `series` is a run of its own."""
    n_series = 1 + int(np.count_nonzero(np.diff(series)))
    longest = min(len(rows) // FEWEST_BLOCKS, len(rows) // n_series // 2)
    if len(rows) < FEWEST_ROWS or longest < 2:
        return 1
    target, by_target = prepared.target, is_sorted(prepared.target, rows)
    if by_target and target.task == "classification":
        series = series * len(target.labels) + target.classes[rows]
    anchors = _anchors(prepared.space, rows, series)
    inside = np.diff(series[anchors.positions]) == 0
    sorting = find_sorting(anchors.cells, anchors.space.features.categorical, inside)
    alike = _alike(anchors, sorting, longest, by_target and target.task == "regression")
    if not alike.any():
        return 1
    return min(LAGS_PER_BLOCK * _fading_lag(anchors, alike, longest), longest)


def _anchors(space: Space, rows: Indices, strata: Indices) -> _Anchors:
    if space.n_features > SAMPLE_FEATURES:
        space = space.select(np.linspace(0, space.n_features - 1, SAMPLE_FEATURES).astype(np.intp))
    size = min(SAMPLE_ROWS, SAMPLE_CELLS // space.n_features)
    # Even spacing could fall in step with a period of the file.
    positions = some_rows(len(rows), size)
    return _Anchors(space, rows, strata, positions, space.dense(rows[positions]))


def _alike(anchors: _Anchors, sorting: Sorting, longest: int, by_amount: bool) -> Flags:
    """The features that differ less at lag 1: each on its own evidence, or all on their mean."""
    far = max(2, min(longest, len(anchors.rows) // sorting.runs // 3))
    eligible, smooth = ~sorting.keys, by_amount or sorting.by_measurement
    if smooth:
        far, eligible = min(far, SHORT_LAG), eligible & ~_trending(anchors.cells)
    alike = np.zeros_like(eligible)
    if eligible.any():
        near, further = (anchors.diffs(lag, sorting.coarse)[:, eligible] for lag in (1, far))
        gains = np.sign(further * (1 - SLOPE_ALLOWANCE) - near) if smooth else further - near
        gains[np.isnan(gains)] = 0
        z_scores = _z_scores(gains)
        together = _z_scores(gains.sum(axis=1, keepdims=True))[0] > -ndtri(FALSE_ALARMS)
        alike[eligible] = z_scores > (1 if together else -ndtri(FALSE_ALARMS / len(z_scores)))
    return alike


def _trending(cells: Floats) -> Flags:
    half = len(cells) // 2
    steps = cells[half : 2 * half] - cells[:half]
    return np.asarray(np.maximum((steps > 0).sum(0), (steps < 0).sum(0)) > FOLLOWS_KEY * half)


def _fading_lag(anchors: _Anchors, alike: Flags, longest: int) -> int:
    """The lag at which the slowest feature has lost most of the likeness it has at lag 1."""

    def spread(lag: int) -> Floats:
        return _mean(anchors.diffs(lag))[alike] ** 2

    near, far = spread(1), spread(longest)
    fading, lag = far > near, 1
    while fading.any() and LAGS_PER_BLOCK * lag < longest:
        lag += max(1, lag // 3)
        fading &= far - spread(lag) > (far - near) / np.e
    return lag


def _z_scores(gains: Floats) -> Floats:
    """Dividing by the root of the squares keeps a few large terms from making a large score."""
    return np.asarray(gains.sum(axis=0) / np.sqrt(np.einsum("rf,rf->f", gains, gains) + 1e-12))


def _mean(cells: Floats) -> Floats:
    """Of each column's known cells, and 0 if it has none."""
    known = cells == cells
    return np.asarray(np.where(known, cells, 0).sum(axis=0) / np.maximum(known.sum(axis=0), 1))

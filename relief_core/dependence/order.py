"""Finds time order: rows that are more like the next row than like one further on.

Sorting makes neighbours alike too, though the rows are independent. So rows are compared only
within one class and one value of a coarse sort key, keys themselves are no evidence, and a steady
trend is taken out of every difference.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from relief_core.problem import Problem
from relief_core.table import Flags, Floats, Indices

FEWEST_ROWS = 40
FEWEST_BLOCKS = 16
SAMPLE_ROWS = 1_500
SAMPLE_CELLS = 1 << 19
FALSE_ALARMS = 0.001
# A key with more values than this hides clusters that are better treated as dependent.
COARSE_KEY_VALUES = 20
# A block is this many times as long as the lag at which the correlation falls to 1/e.
LAGS_PER_BLOCK = 4


@dataclass(frozen=True)
class _Sample:
    """Rows spread over the file, at `places` in `rows`, to compare with rows further on."""

    problem: Problem
    rows: Indices
    strata: Floats
    places: Indices
    cells: Floats

    def diffs(self, lag: int, keys: Indices) -> Floats:
        """Each feature's diff to the row `lag` later. NaN if they differ in stratum or key."""
        later = np.minimum(self.places + lag, len(self.rows) - 1)
        steps = self.problem.space.dense(self.rows[later]) - self.cells
        apart = (self.strata[later] != self.strata[self.places]).any(axis=1)
        steps[apart | (later < self.places + lag) | (steps[:, keys] != 0).any(axis=1)] = np.nan
        trend = np.where(self.problem.categorical, 0, _mean(steps))
        return np.minimum(np.abs(steps - trend), 1)


def find_block_length(problem: Problem, rows: Indices, series: Indices) -> int:
    """How many consecutive `rows` are alike, or 1. Each value of `series` is a run of its own."""
    longest = min(len(rows) // FEWEST_BLOCKS, len(rows) // len(np.unique(series)) // 2)
    if len(rows) < FEWEST_ROWS or longest < 2 or not problem.space.n_features:
        return 1
    sample = _sample(problem, rows, series)
    keys, coarse, runs = _sort_keys(sample, series[sample.places])
    far = max(2, min(longest, len(rows) // runs // 3))
    alike = _alike(sample.diffs(1, coarse), sample.diffs(far, coarse), ~keys)
    if not alike.any():
        return 1
    return min(LAGS_PER_BLOCK * _fading_lag(sample, alike, longest), longest)


def _sample(problem: Problem, rows: Indices, series: Indices) -> _Sample:
    size = min(SAMPLE_ROWS, max(FEWEST_ROWS, SAMPLE_CELLS // problem.space.n_features))
    places = np.sort(np.random.default_rng(0).choice(len(rows), min(size, len(rows)), False))
    classes = problem.target.values[rows] * (problem.target.task == "classification")
    strata = np.column_stack([series, classes]).astype(np.float64)
    return _Sample(problem, rows, strata, places, problem.space.dense(rows[places]))


def _sort_keys(sample: _Sample, series: Indices) -> tuple[Flags, Indices, int]:
    """The features the file is sorted by, the coarse ones among them, and the runs those make."""
    steps = np.diff(sample.cells, axis=0)
    keys = np.zeros(steps.shape[1], dtype=np.bool_)
    inside = np.diff(series) == 0
    coarse, runs = keys.copy(), 1
    while inside.mean() > 0.5 and (found := _in_order(sample, steps, inside) & ~keys).any():
        keys |= found
        changes = inside[:, None] & (steps[:, found] != 0)
        first = changes.sum(axis=0).argmin()
        inside &= ~changes[:, first]
        if np.count_nonzero(~inside) < COARSE_KEY_VALUES:
            coarse[np.flatnonzero(found)[first]] = True
            runs = 1 + int(np.count_nonzero(~inside))
        if inside.mean() > 0.5:
            keys[np.delete(np.flatnonzero(found), first)] = False
    return keys, np.flatnonzero(coarse), runs


def _in_order(sample: _Sample, steps: Floats, inside: Flags) -> Flags:
    """Which features, within every run, never fall, never rise or never return to a category."""
    rises, falls = (steps[inside] > 0).sum(axis=0), (steps[inside] < 0).sum(axis=0)
    found: Flags = (rises == 0) != (falls == 0)
    runs = np.concatenate([[0], np.cumsum(~inside)])
    changes = rises + falls
    # Categories are numbered in no particular order. Those that come in few runs may be sorted.
    few = (changes > 0) & (changes < inside.sum() * 0.8)
    for feature in np.flatnonzero(sample.problem.categorical & few & ~found):
        codes = sample.cells[:, feature]
        if changes[feature] <= np.nanmax(codes) * (runs[-1] + 1):
            visits = len(np.unique(runs + 1j * codes))
            found[feature] = visits >= changes[feature] + runs[-1] + 1
    return found


def _alike(near: Floats, far: Floats, eligible: Flags) -> Flags:
    """The features that differ less at the near lag: each on its own evidence, or all on theirs."""
    gains = (far - near)[:, eligible]
    alike = np.zeros_like(eligible)
    if eligible.any():
        alike[eligible] = _z_scores(gains) > -ndtri(FALSE_ALARMS / eligible.sum())
        if not alike.any() and _z_scores(_mean(gains.T)[:, None])[0] > -ndtri(FALSE_ALARMS):
            alike[eligible] = _z_scores(gains) > 1
    return alike


def _fading_lag(sample: _Sample, alike: Flags, longest: int) -> int:
    """The lag at which the slowest feature has lost most of the likeness it has at lag 1."""

    def spread(lag: int) -> Floats:
        return _mean(sample.diffs(lag, np.empty(0, dtype=np.intp))[:, alike]) ** 2

    near, far = spread(1), spread(longest)
    fading, lag = far > near, 1
    while fading.any() and LAGS_PER_BLOCK * lag < longest:
        lag += max(1, lag // 3)
        fading &= far - spread(lag) > (far - near) / np.e
    return lag


def _z_scores(gains: Floats) -> Floats:
    """Dividing by the root of the squares keeps a few large terms from making a large score."""
    totals, squares = np.nansum(gains, axis=0), np.nansum(gains**2, axis=0)
    return np.asarray(totals / np.sqrt(squares + 1e-12))


def _mean(cells: Floats) -> Floats:
    """Of each column's known cells, and 0 if it has none."""
    return np.asarray(np.nansum(cells, axis=0) / np.maximum((~np.isnan(cells)).sum(axis=0), 1))

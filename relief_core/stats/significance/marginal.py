"""Tests whether a feature, on its own, goes with the target.

A contrast gives each level a score. Every contrast of the feature is correlated with every
contrast of the target, and the best pair pays for the search. The variance, skewness and kurtosis
that shuffling would give follow from the counts, so nothing is shuffled.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_ndtr

from relief_core.data.table import Flags, Floats, Indices
from relief_core.preparation.prepared import Prepared
from relief_core.runtime.compiling import kernel
from relief_core.runtime.run import Run
from relief_core.stats.chances import as_normal, best_of
from relief_core.stats.inflation import Inflation
from relief_core.stats.levels import MISSING, Levels, cut_target, each_strip
from relief_core.stats.sample import TestedRows

# A number's contrasts are its rank, its distance from the median in ranks (which sees a U shape),
# its value (an effect in the far tail) and, for features, waves of so many half-periods in the
# rank. Each has a share of the error rate, and needs some levels to differ from those before it.
WAVES = np.arange(3, 9)
NO_WAVES = WAVES[:0]
NUMERIC_SHARES = np.array([0.7, 0.2, 0.1, *np.full(len(WAVES), 0.015)])
LEVELS_NEEDED = np.array([0, 3, 3, *WAVES + 1])


@dataclass(frozen=True)
class _Contrasts:
    """`scores` is columns by contrasts by levels. The others are columns by contrasts."""

    scores: Floats
    shares: Floats
    mean: Floats
    spread: Floats
    skewness: Floats
    kurtosis: Floats


def marginal_test(prepared: Prepared, sample: TestedRows, run: Run) -> tuple[Floats, Floats]:
    """Each feature's log p-value, and the factor by which dependence widened its variance."""
    target = cut_target(prepared.target, sample.rows)
    inflation = None
    if sample.grouped or sample.ordered:
        whole = _contrasts(target, target.counts)
        scores = (whole.scores[0] - whole.mean.T)[:, target.codes[0]]
        inflation = Inflation(sample, prepared.target, scores)
    log_p, factors = np.empty((2, prepared.space.n_features))

    def test(features: Indices, levels: Levels) -> None:
        log_p[features], factors[features] = _test(levels, target, inflation)

    each_strip(prepared.space, sample.rows, run, test)
    return log_p, factors


def _test(levels: Levels, target: Levels, inflation: Inflation | None) -> tuple[Floats, Floats]:
    tables = np.zeros((*levels.counts.shape, target.counts.shape[1]))
    _cross_tabulate(levels.codes, target.codes[0], tables)
    # The target is standardised over the rows where the feature is known.
    theirs = _contrasts(target, tables.sum(axis=1))
    ours = _contrasts(levels, levels.counts, WAVES)
    known = np.maximum(levels.counts.sum(axis=1), 1)[:, None, None]

    products = ours.scores @ tables @ theirs.scores[0].T / known
    covariances = products - _outer(ours.mean, theirs.mean)
    z_scores = covariances / _outer(ours.spread, theirs.spread) * np.sqrt(known - 1)
    skewness = np.sign(z_scores) * _outer(ours.skewness, theirs.skewness)
    jumps = np.maximum(skewness, np.sqrt(_outer(ours.kurtosis, theirs.kurtosis))) / np.sqrt(known)
    shares = _outer(ours.shares, theirs.shares)

    features = np.arange(len(tables))
    log_p = _log_p(z_scores, jumps, shares).reshape(len(tables), -1)
    own, other = np.divmod(log_p.argmin(axis=1), shares.shape[2])
    if inflation is None:
        return log_p.min(axis=1), np.ones(len(tables))
    scores = np.broadcast_to(ours.scores, (len(tables), *ours.scores.shape[1:]))[features, own]
    factors = inflation(levels.by_row(scores - ours.mean[features, own, None], 0), other)
    best, widening = (features, own, other), np.sqrt(factors)
    return _log_p(z_scores[best] / widening, jumps[best] * widening, shares[best]), factors


def _log_p(z_scores: Floats, jumps: Floats, shares: Floats) -> Floats:
    return best_of(np.log(2) + log_ndtr(-as_normal(np.abs(z_scores), jumps)), shares)


def _contrasts(levels: Levels, counts: Floats, waves: Indices = NO_WAVES) -> _Contrasts:
    """The contrasts of `levels`, with their moments where the levels occur `counts` times."""
    scores, shares = _scores(levels, counts > 0, waves)
    weights = (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))[:, :, None]
    squares = scores * scores
    mean, second, third, fourth = (
        (power @ weights)[:, :, 0] for power in (scores, squares, squares * scores, squares**2)
    )
    variance = second - mean**2
    variance[variance <= 1e-7 * second + 1e-20] = np.inf  # A flat contrast scores 0.
    spread = np.sqrt(variance)
    skewness = (third - 3 * mean * second + 2 * mean**2 * mean) / (variance * spread)
    peak = (fourth - 4 * mean * third + (6 * second - 3 * mean**2) * mean**2) / variance**2
    return _Contrasts(scores, shares, mean, spread, skewness, np.maximum(peak - 3, 0))


def _scores(levels: Levels, present: Flags, waves: Indices) -> tuple[Floats, Floats]:
    count = present.sum(axis=1, keepdims=True)
    if levels.means is None:
        # Each category against the rest. With two, both contrasts are the same test.
        return np.eye(present.shape[1])[None], present / np.where(count > 2, count, 1)
    ranks = levels.ranks[:, None]
    curves = [ranks, np.abs(ranks - 0.5), levels.means[:, None]]
    scores = np.concatenate([*curves, np.cos(np.pi * waves[:, None] * ranks)], axis=1)
    shares = (NUMERIC_SHARES * (count >= LEVELS_NEEDED))[:, : scores.shape[1]]
    return scores, shares / shares.sum(axis=1, keepdims=True)


def _outer(ours: Floats, theirs: Floats) -> Floats:
    return ours[:, :, None] * theirs[:, None, :]


@kernel
def _cross_tabulate(codes: NDArray[np.uint8], target: NDArray[np.uint8], tables: Floats) -> None:
    for f in range(len(codes)):
        for row in range(len(target)):
            if codes[f, row] != MISSING:
                tables[f, codes[f, row], target[row]] += 1

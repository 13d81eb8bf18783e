"""A contrast gives each level of a column a score, so that it can be correlated with another."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import log_ndtr

from relief_core.data.table import Flags, Floats, Indices
from relief_core.runtime.compiling import kernel
from relief_core.stats.chances import as_normal, best_of
from relief_core.stats.levels import Levels

# A number's contrasts are its rank, its distance from the median in ranks (which sees a U shape),
# its value (an effect in the far tail) and, for features, waves of 3 to 8 half-periods in the
# rank. Each has a share of the error rate, and needs some levels to differ from those before it.
WAVES = 6
NUMERIC_SHARES = np.array([0.7, 0.2, 0.1, *np.full(WAVES, 0.015)])
LEVELS_NEEDED = np.array([0, 3, 3, *range(4, 4 + WAVES)])


@dataclass(frozen=True)
class Contrasts:
    """`scores` is columns by contrasts by levels. The others are columns by contrasts."""

    scores: Floats
    shares: Floats
    mean: Floats
    spread: Floats
    skewness: Floats
    kurtosis: Floats

    @property
    def first(self) -> "Contrasts":
        return Contrasts(*(values[:, :1] for values in vars(self).values()))

    def by_row(self, levels: Levels, chosen: Indices) -> Floats:
        """One contrast of each column, centred, as a series. Missing cells are 0."""
        columns = np.arange(len(chosen))
        scores = np.broadcast_to(self.scores, (len(chosen), *self.scores.shape[1:]))
        return levels.by_row(scores[columns, chosen] - self.mean[columns, chosen, None], 0)


def contrasts_of(levels: Levels, counts: Floats, waves: int = 0) -> Contrasts:
    """The contrasts of `levels`, with their moments where the levels occur `counts` times."""
    scores, shares = _scores(levels, counts > 0, waves)
    mean, spread, skewness, kurtosis = _moments(scores, np.ascontiguousarray(counts))
    return Contrasts(scores, shares, mean, spread, skewness, kurtosis)


def _scores(levels: Levels, present: Flags, waves: int) -> tuple[Floats, Floats]:
    count = np.count_nonzero(present, axis=1, keepdims=True)
    if levels.means is None:
        # Each category against the rest. With two, both contrasts are the same test.
        return np.eye(present.shape[1])[None], present / np.where(count > 2, count, 1)
    ranks = levels.ranks
    scores = _curves(ranks, np.cos(np.pi * ranks.astype(np.float32)), levels.means, waves)
    shares = (NUMERIC_SHARES * (count >= LEVELS_NEEDED))[:, : scores.shape[1]]
    return scores, shares / shares.sum(axis=1, keepdims=True)


@kernel
def _curves(ranks: Floats, cosines: Any, means: Floats, waves: int) -> Floats:
    """cos((k + 1) x) = 2 cos(x) cos(k x) - cos((k - 1) x) gives each wave from the two before."""
    scores = np.empty((len(ranks), 3 + waves, ranks.shape[1]))
    for f in range(len(ranks)):
        for level in range(ranks.shape[1]):
            rank, first = ranks[f, level], np.float64(cosines[f, level])
            scores[f, 0, level], scores[f, 1, level] = rank, abs(rank - 0.5)
            scores[f, 2, level] = means[f, level]
            before, wave = first, 2 * first * first - 1
            for at in range(3, 3 + waves):
                before, wave = wave, 2 * first * wave - before
                scores[f, at, level] = wave
    return scores


@kernel
def _moments(scores: Floats, counts: Floats) -> Floats:
    """Mean, spread, skewness and excess kurtosis. One table of `scores` may serve all columns."""
    moments = np.zeros((4, len(counts), scores.shape[1]))
    for f in range(len(counts)):
        own, weights, total = scores[min(f, len(scores) - 1)], counts[f], 0.0
        for level in range(len(weights)):
            total += weights[level]
        share = 1 / max(total, 1)
        for at in range(len(own)):
            mean = variance = third = fourth = 0.0
            for level in range(len(weights)):
                mean += weights[level] * own[at, level]
            mean *= share
            for level in range(len(weights)):
                apart = own[at, level] - mean
                square = weights[level] * apart * apart
                variance += square
                third += square * apart
                fourth += square * apart * apart
            variance *= share
            if variance <= 1e-7 * mean**2 + 1e-20:
                variance = np.inf  # A flat contrast scores 0.
            moments[0, f, at], moments[1, f, at] = mean, np.sqrt(variance)
            moments[2, f, at] = third * share / (variance * np.sqrt(variance))
            moments[3, f, at] = max(fourth * share / variance**2 - 3, 0)
    return moments


def log_p_of(z_scores: Floats, jumps: Floats, shares: Floats) -> Floats:
    """Two-sided, for a pair of contrasts that has `shares` of the error rate."""
    return best_of(np.log(2) + log_ndtr(-as_normal(np.abs(z_scores), jumps)), shares)

"""A contrast gives each level of a column a score, so that it can be correlated with another."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr

from relief_core.data.table import Flags, Floats, Indices
from relief_core.stats.chances import as_normal, best_of
from relief_core.stats.levels import Levels

# A number's contrasts are its rank, its distance from the median in ranks (which sees a U shape),
# its value (an effect in the far tail) and, for features, waves of so many half-periods in the
# rank. Each has a share of the error rate, and needs some levels to differ from those before it.
WAVES = np.arange(3, 9)
NO_WAVES = WAVES[:0]
NUMERIC_SHARES = np.array([0.7, 0.2, 0.1, *np.full(len(WAVES), 0.015)])
LEVELS_NEEDED = np.array([0, 3, 3, *WAVES + 1])


@dataclass(frozen=True)
class Contrasts:
    """`scores` is columns by contrasts by levels. The others are columns by contrasts."""

    scores: Floats
    shares: Floats
    mean: Floats
    spread: Floats
    skewness: Floats
    kurtosis: Floats

    def by_row(self, levels: Levels, chosen: Indices) -> Floats:
        """One contrast of each column, centred, as a series. Missing cells are 0."""
        columns = np.arange(len(chosen))
        scores = np.broadcast_to(self.scores, (len(chosen), *self.scores.shape[1:]))
        return levels.by_row(scores[columns, chosen] - self.mean[columns, chosen, None], 0)


def contrasts_of(levels: Levels, counts: Floats, waves: Indices = NO_WAVES) -> Contrasts:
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
    return Contrasts(scores, shares, mean, spread, skewness, np.maximum(peak - 3, 0))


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


def log_p_of(z_scores: Floats, jumps: Floats, shares: Floats) -> Floats:
    """Two-sided, for a pair of contrasts that has `shares` of the error rate."""
    return best_of(np.log(2) + log_ndtr(-as_normal(np.abs(z_scores), jumps)), shares)

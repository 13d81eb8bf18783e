"""By how much dependent rows widen the variance of a sum of feature score x target score.

It takes both: where either the feature or the target is independent from row to row, the factor
is about 1, and the test loses nothing.
"""

import numpy as np
from scipy import fft
from scipy.linalg import orth

from relief_core.data.table import Floats, Indices
from relief_core.preparation.target import Target
from relief_core.stats.dependence.sorting import is_sorted
from relief_core.stats.sample import TestedRows

# Of a target that the file is sorted by, the noise is judged from this many of the slowest waves.
SLOW_WAVES = 6


class Inflation:
    """Scores are centred, with one row for each feature or contrast and a column for each row."""

    def __init__(self, sample: TestedRows, target: Target | None, target_scores: Floats) -> None:
        self.sample, self.target_scores = sample, _unit_length(target_scores)
        self.length = fft.next_fast_len(len(sample.rows), real=True)
        self.sorted = sample.ordered and target is not None and is_sorted(target, sample.rows)
        if self.sorted:
            self.target_basis = orth(self.target_scores.T, rcond=1e-6)
        elif sample.ordered:
            self.target_spectra = self._spectra(self.target_scores)
        if sample.grouped:
            self.target_likeness = self._likeness(self.target_scores)

    def __call__(self, scores: Floats, contrasts: Indices) -> Floats:
        """The factor for each feature, paired with one of the target's `contrasts`."""
        scores, factors = _unit_length(scores), np.ones(len(scores))
        if self.sample.ordered:
            in_time = self._around_steps if self.sorted else self._shifted
            factors = np.maximum(factors, in_time(scores, contrasts))
        if self.sample.grouped:
            shared = self._likeness(scores) @ self.target_likeness.T
            factors = np.maximum(factors, 1 + len(self.sample.rows) * shared.max(axis=1))
        return factors

    def _shifted(self, scores: Floats, contrasts: Indices) -> Floats:
        """The mean square of the sum over every circular shift in time, by Parseval's theorem."""
        products = (self._spectra(scores) * self.target_spectra[contrasts]).sum(axis=1)
        return np.asarray(2 * products * len(self.sample.rows) / self.length**2)

    def _around_steps(self, scores: Floats, contrasts: Indices) -> Floats:
        """A sorted target looks the same after any shift, so no feature could pass that test.

        This asks instead how far the feature wanders around what the target explains. Few waves
        tell that, so the factor also turns Student's t into a normal score.
        """
        residuals = scores - scores @ self.target_basis @ self.target_basis.T
        fitted = self.target_basis.shape[1]
        waves = self._spectra(residuals)[:, 1 : 1 + SLOW_WAVES + fitted // 2]
        freedom = max(2 * waves.shape[1] - fitted, 1)
        wander = np.maximum(2 * waves.sum(axis=1) / freedom, 1e-9)
        correlations = (scores * self.target_scores[contrasts]).sum(axis=1)
        squares = np.maximum(len(self.sample.rows) * correlations**2, 1e-9)
        return np.asarray(squares / ((freedom - 0.5) * np.log1p(squares / wander / freedom)))

    def _spectra(self, scores: Floats) -> Floats:
        return np.asarray(np.abs(fft.rfft(scores, self.length)) ** 2)

    def _likeness(self, scores: Floats) -> Floats:
        """In each group, the sum of products over pairs of rows, over the root of their number."""
        starts = self.sample.unit_starts
        sizes = np.diff(starts, append=scores.shape[1])
        products = np.add.reduceat(scores, starts, 1) ** 2 - np.add.reduceat(scores**2, starts, 1)
        return np.asarray(products / np.sqrt(np.maximum(sizes * (sizes - 1), 1)))


def _unit_length(scores: Floats) -> Floats:
    return np.asarray(scores / np.maximum(np.linalg.norm(scores, axis=1, keepdims=True), 1e-12))


def paired_factors(sample: TestedRows, ours: Floats, theirs: Floats) -> Floats:
    """The factor for each series of `ours` with the matching one of `theirs`."""
    return Inflation(sample, None, theirs)(ours, np.arange(len(ours)))

"""By how much dependent rows widen the variance of a sum of feature score x target score.

It takes both: where either the feature or the target is independent from row to row, the factor
is about 1, and the test loses nothing.
"""

import numpy as np
from scipy import fft
from scipy.linalg import orth

from relief_core.data.table import Floats, Indices
from relief_core.stats.sample import TestedRows

# Around a target that the file is sorted by, this many of the slowest waves check the noise.
SLOW_WAVES = 12
# They replace the autoregression where they are this many times as strong as it expects.
SLOW_SURPRISE = 1.8
# A series that forgets its past fewer times than this in all the rows may be a random walk.
FEWEST_LAPSES = 30
# A daily or weekly rhythm is memory too, and stands out of its band by more deviations than this.
TALLEST_WAVE = 2.5
DISAGREEMENT = 1.25


class Inflation:
    """Scores are centred, with one row for each feature or contrast and a column for each row."""

    def __init__(self, sample: TestedRows, target_scores: Floats, stepped: bool = False) -> None:
        """A `stepped` target is one that the rows, which are in time order, are sorted by too."""
        self.sample, self.target_scores, self.stepped = sample, unit_length(target_scores), stepped
        if stepped:
            self.target_basis = orth(self.target_scores.T, rcond=1e-6)
        elif sample.ordered:
            self.target_spectra = waves(self.target_scores) ** 2
        if sample.grouped:
            self.target_likeness = self._likeness(self.target_scores)

    def __call__(self, scores: Floats, contrasts: Indices) -> Floats:
        """The factor for each feature, paired with one of the target's `contrasts`."""
        scores, factors = unit_length(scores), np.ones(len(scores))
        if self.sample.ordered:
            in_time = self._around_steps if self.stepped else self._wave_by_wave
            factors = np.maximum(factors, in_time(scores, contrasts))
        if self.sample.grouped:
            shared = self._likeness(scores) @ self.target_likeness.T
            factors = np.maximum(factors, 1 + len(self.sample.rows) * shared.max(axis=1))
        return factors

    def _wave_by_wave(self, scores: Floats, contrasts: Indices) -> Floats:
        """The sum is also one over cosine waves, each of which could as well have the other sign.

        Cosines have no jump from the end back to the start, so a trend is about one wave. For a
        feature that only rises or falls, as a date does, the target's wandering is judged instead.
        """
        products = waves(scores) ** 2 * self.target_spectra[contrasts]
        factors: Floats = products.sum(axis=1) * len(self.sample.rows)
        steps = np.diff(scores)
        if (clocks := (steps >= 0).all(axis=1) | (steps <= 0).all(axis=1)).any():
            ours, theirs = scores[clocks], self.target_scores[contrasts[clocks]]
            correlations = (ours * theirs).sum(axis=1)
            factors[clocks] = _wandering(theirs - correlations[:, None] * ours, correlations, 1)
        return factors

    def _around_steps(self, scores: Floats, contrasts: Indices) -> Floats:
        """A sorted target is a wave or two as well, so each feature's wandering is judged."""
        residuals = scores - scores @ self.target_basis @ self.target_basis.T
        correlations = (scores * self.target_scores[contrasts]).sum(axis=1)
        return _wandering(residuals, correlations, self.target_basis.shape[1])

    def _likeness(self, scores: Floats) -> Floats:
        """In each group, the sum of products over pairs of rows, over the root of their number."""
        starts = self.sample.unit_starts
        sizes = np.diff(starts, append=scores.shape[1])
        products = np.add.reduceat(scores, starts, 1) ** 2 - np.add.reduceat(scores**2, starts, 1)
        return np.asarray(products / np.sqrt(np.maximum(sizes * (sizes - 1), 1)))


def _wandering(residuals: Floats, correlations: Floats, fitted: int) -> Floats:
    """The factor, from the autoregression of what is left of a series once steps are `fitted`."""
    n_rows = residuals.shape[1]
    variance = np.maximum((residuals**2).sum(axis=1), 1e-9)
    memory = (residuals[:, 1:] * residuals[:, :-1]).sum(axis=1) / variance
    # Each term that was fitted took some of the memory with it.
    memory = (memory + (1 + fitted + (4 + fitted) * memory) / n_rows).clip(0, 1)
    memory[(n_rows * (1 - memory) < FEWEST_LAPSES) & (memory > 0.5)] = 1 - 2 / n_rows
    wander = variance * (1 + memory) / (1 - memory)
    freedom = np.maximum(n_rows * (1 - memory**2) / 3, 1)

    slowest = waves(residuals)[:, 1 : 1 + SLOW_WAVES + fitted]
    slow_freedom = max(slowest.shape[1] - fitted, 1)
    slow = n_rows * (slowest**2).sum(axis=1) / slow_freedom
    surprising = slow > SLOW_SURPRISE * wander
    wander = np.where(surprising, slow, wander)
    freedom = np.where(surprising, np.minimum(freedom, slow_freedom), freedom)

    return _student_factor(n_rows * correlations**2, wander, freedom)


def paired_factors(sample: TestedRows, ours: Floats, theirs: Floats) -> Floats:
    """The factor for each series of `ours` with the matching one of `theirs`.

    Their products can follow the units though neither does, as when each subject has its own
    slope. Where the units' sums disagree in that way, they are the only independent terms.
    """
    products, starts = ours * theirs, sample.unit_starts
    by_row = np.maximum((products**2).sum(axis=1), 1e-300)
    sums = np.add.reduceat(products, starts, axis=1)
    expected = products.mean(axis=1, keepdims=True) * np.diff(starts, append=products.shape[1])
    design_effects = ((sums - expected) ** 2).sum(axis=1) / by_row
    squares = products.sum(axis=1) ** 2 / by_row
    by_unit = _student_factor(squares, np.maximum(design_effects, 1), max(len(starts) - 1, 1))
    factors = Inflation(sample, theirs)(ours, np.arange(len(ours)))
    return np.asarray(np.maximum(factors, by_unit * (design_effects > DISAGREEMENT)))


def _student_factor(squares: Floats, estimates: Floats, freedom: Floats | int) -> Floats:
    """The factor that makes squared z-scores as rare as Student's t is, under estimated factors."""
    squares = np.maximum(squares, 1e-9)
    return np.asarray(squares / ((freedom - 0.5) * np.log1p(squares / estimates / freedom)))


def waves(series: Floats) -> Floats:
    return np.asarray(fft.dct(series, norm="ortho"))


def whitened(series: Floats) -> Floats:
    """Each series without its own memory: its waves are levelled, half an octave at a time."""
    amplitudes, n_rows = waves(series), series.shape[1]
    starts = np.unique(np.r_[0, 6 * 2 ** np.arange(0, np.log2(n_rows / 8), 0.5)].astype(np.intp))
    sizes = np.diff(starts, append=n_rows)
    power = np.add.reduceat(amplitudes**2, starts, axis=1) / sizes
    # Where a series has next to nothing, all that levelling would raise is rounding.
    power += 1e-6 * power.max(axis=1, keepdims=True) + 1e-300
    levelled = amplitudes / np.sqrt(power).repeat(sizes, axis=1)
    return np.asarray(fft.idct(levelled.clip(-TALLEST_WAVE, TALLEST_WAVE), norm="ortho"))


def unit_length(scores: Floats) -> Floats:
    return np.asarray(scores / np.maximum(np.linalg.norm(scores, axis=1, keepdims=True), 1e-12))

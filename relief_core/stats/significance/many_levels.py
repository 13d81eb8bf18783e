"""Tests all of a feature's levels at once, where each is too small to stand out alone.

The rows before a row predict its target from its level. Under the null each prediction x outcome
has mean 0 whatever came earlier, so the sum is a martingale, as in the test among neighbours.
"""

from typing import Any

import numpy as np
from scipy.special import log_ndtr

from relief_core.data.table import Floats, Indices, ratio
from relief_core.runtime.compiling import kernel
from relief_core.stats.levels import MISSING, Levels
from relief_core.stats.significance.series import TargetSeries

# A level's mean is shrunk as if it had this many more rows that say nothing.
PRIOR_ROWS = 8


def many_levels_test(levels: Levels, target: TargetSeries) -> Floats:
    """Each feature's log p-value. Of a numeric target, the rank is predicted."""
    series = target.innovations if target.whitens else target.series
    outcomes = np.ascontiguousarray(series.T if target.levels.means is None else series[:1].T)
    terms = np.zeros(levels.codes.shape)
    expected = _predict(levels.codes, outcomes, target.sample.independent, terms)
    by_unit = np.add.reduceat(terms, target.sample.unit_starts, axis=1)
    shown = np.maximum((terms**2).sum(axis=1), (by_unit**2).sum(axis=1))
    return np.asarray(log_ndtr(-ratio(terms.sum(axis=1), np.sqrt(np.maximum(expected, shown)))))


@kernel
def _predict(codes: Any, outcomes: Floats, independent: Indices, terms: Floats) -> Floats:
    """Fills `terms`, and returns the variance that each sum would have with fresh outcomes."""
    n_rows, width = outcomes.shape
    expected, means, variances = np.zeros(len(codes)), np.empty(width), np.empty(width)
    sums, counts = np.empty((MISSING + 1, width)), np.empty(MISSING + 1)
    for f in range(len(codes)):
        sums[:], counts[:], means[:], variances[:] = 0, PRIOR_ROWS, 0, 0
        known = 0
        for row in range(n_rows):
            if codes[f, row] != MISSING:
                known += 1
                for at in range(width):
                    means[at] += outcomes[row, at]
                    variances[at] += outcomes[row, at] ** 2
        for at in range(width):
            means[at] /= max(known, 1)
            variances[at] = variances[at] / max(known, 1) - means[at] ** 2
        learnt = 0
        for row in range(n_rows):
            for earlier in range(learnt, independent[row]):
                counts[codes[f, earlier]] += 1
                for at in range(width):
                    sums[codes[f, earlier], at] += outcomes[earlier, at] - means[at]
            learnt = independent[row]
            level = codes[f, row]
            if level != MISSING:
                term = variance = 0.0
                for at in range(width):
                    term += sums[level, at] * (outcomes[row, at] - means[at])
                    variance += sums[level, at] ** 2 * variances[at]
                terms[f, row] = term / counts[level]
                expected[f] += variance / counts[level] ** 2
    return expected

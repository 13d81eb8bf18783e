"""Columns that have stopped moving."""

import numpy as np
from scipy.special import gammaln

from relief_core.data.table import Flags, Floats


def varies(values: Floats) -> Flags:
    """Which columns hold two different values."""
    return np.asarray(np.fmin.reduce(values, axis=0) < np.fmax.reduce(values, axis=0))


def chance_of_standing_still(baseline: Floats, window: Floats) -> float:
    """The chance that all of a column's moves fall in the baseline, if it moves as often in both.

    It is next to nothing for a sensor, but not for a rare flag or a setting that seldom changes,
    which are constant in many a window.
    """
    baseline, window = baseline[~np.isnan(baseline)], window[~np.isnan(window)]
    if not len(window):
        return 1.0
    resting = baseline == window[0]
    if 2 * resting.sum() > len(baseline):
        # Leaving the usual value and coming back is one event, however lively it was.
        moves = np.count_nonzero(np.diff(resting, prepend=True) & ~resting)
    else:
        moves = np.count_nonzero(np.diff(baseline))
    rows = np.array([len(baseline), len(baseline) + len(window)])
    inside, anywhere = gammaln(rows + 1) - gammaln(rows - moves + 1)
    return float(np.exp(inside - anywhere))

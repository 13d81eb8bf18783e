"""Whether a fall in the errors is more than the luck of a search."""

import math

import numpy as np

from relief_core.data.table import Floats, Indices

FALSE_ALARMS = 0.05


def luck(n_features: int, n_chosen: int = 1) -> float:
    """The square of the z-score that noise rarely passes, when some features are picked for it."""
    return 2 * (math.log(math.comb(max(n_features, n_chosen), n_chosen)) - math.log(FALSE_ALARMS))


def squared_z(savings: Floats, units: Indices) -> float:
    """`savings` holds the fall in each row's error, and is summed by unit.

    An effect of z saves z^2 with a deviation of 2 z, so z is twice their ratio. Dividing by the
    root of the squares keeps a few lucky rows from making a large score.
    """
    totals = np.bincount(units, savings)
    return float(4 * max(totals.sum(), 0) ** 2 / (np.square(totals).sum() + 1e-30))

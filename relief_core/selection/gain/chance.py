"""Whether a fall in the errors is more than the luck of a search."""

import math

import numpy as np

from relief_core.data.table import Floats, Indices

FALSE_ALARMS = 0.05
# Each feature that was fitted uses up about this many degrees of freedom.
ROWS_PER_FEATURE = 4


def luck(n_features: int, n_chosen: int = 1) -> float:
    """The square of the z-score that noise rarely passes, when some features are picked for it.

    Each pick pays for its rivals, and for its choice of sharpness.
    """
    return n_chosen * (2 * math.log(n_features) + 2) - 2 * math.log(FALSE_ALARMS)


def squared_z(before: Floats, after: Floats, units: Indices, n_fitted: int) -> float:
    """Of the fall in the rows' errors: by their likelihood ratio, or by unit if that says less.

    An effect of z saves z^2 with a deviation of 2 z, so z is twice Student's t of the units'
    savings, as a normal score. A few lucky rows cannot make that large.
    """
    savings = np.bincount(units, before - after)
    if savings.sum() <= 0:
        return 0.0
    by_likelihood = (len(units) - ROWS_PER_FEATURE * n_fitted) * math.log(
        before.sum() / (after.sum() + 1e-30)
    )
    agreement = min(savings.sum() ** 2 / np.square(savings).sum() / len(savings), 1 - 1e-9)
    return float(min(by_likelihood, -4 * (len(savings) - 1) * math.log1p(-agreement)))

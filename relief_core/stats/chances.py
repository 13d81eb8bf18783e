"""Tail probabilities, kept as logarithms so that strong features stay apart."""

import numpy as np

from relief_core.data.table import Floats

SMALLEST_JUMP = 1e-3


def as_normal(z_scores: Floats, jumps: Floats) -> Floats:
    """The normal score that is as rare as each positive z is for a sum of rare `jumps`.

    That sum is a Poisson count, and this is the root of its deviance, less half a jump for
    continuity. As the jump shrinks it becomes z itself.
    """
    jumps = np.maximum(jumps, SMALLEST_JUMP)
    excess = np.maximum(z_scores - jumps / 2, 0) * jumps
    deviance = 2 * ((1 + excess) * np.log1p(excess) - excess)
    return np.asarray(np.sqrt(np.maximum(deviance, 0)) / jumps)


def best_of(log_p: Floats, shares: Floats | float) -> Floats:
    """Šidák's correction, 1 - (1 - p)^(1 / share), for a test with a share of the error rate.

    The least of these, over tests whose shares sum to 1, is the p-value of them all.
    """
    shares = np.maximum(shares, 1e-300)
    with np.errstate(divide="ignore", over="ignore"):
        exact = np.log(-np.expm1(np.log1p(-np.exp(np.minimum(log_p, 0))) / shares))
    return np.where(log_p < -700, log_p - np.log(shares), exact)

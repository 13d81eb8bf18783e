"""Tail probabilities, kept as logarithms so that strong features stay apart."""

import numpy as np
from scipy.special import gammaincc, gammaln, ndtri_exp

from relief_core.data.table import Floats

FALSE_DISCOVERY_RATE = 0.05
SMALLEST_JUMP = 1e-3
LOWEST_Z = -4.0
# Above this p-value a test that seldom applies has no say, and takes no more of the error rate.
TAIL = 0.05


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


def with_extra(log_p: Floats, extra: Floats, share: Floats | float) -> Floats:
    """Adds a test that has its `share` of the error rate in the tail only.

    A share throughout would raise every noise feature's p-value, where the test says nothing.
    """
    raised = np.minimum(log_p - np.log1p(-share), np.logaddexp(log_p, np.log(share * TAIL)))
    extra = extra - np.log(share)
    return np.asarray(np.minimum(raised, np.where(extra <= np.log(TAIL), extra, 0)))


def log_chi_squared(squares: Floats, freedom: Floats) -> Floats:
    """The upper tail, by its leading term where it would underflow. With no freedom it is 1."""
    shape, half = np.maximum(freedom, 1) / 2, np.maximum(squares, 1e-300) / 2
    tail = gammaincc(shape, half)
    far = (shape - 1) * np.log(half) - half - gammaln(shape)
    log_p = np.where(tail > 1e-300, np.log(np.maximum(tail, 1e-300)), far)
    return np.where(freedom > 0, log_p, 0)


def z_scores_of(log_p: Floats) -> Floats:
    return np.asarray(np.maximum(-ndtri_exp(log_p), LOWEST_Z))


def p_values_of(log_p: Floats) -> Floats:
    return np.asarray(np.maximum(np.exp(log_p), np.finfo(np.float64).tiny))


def q_values_of(log_p: Floats, n_tests: int | None = None) -> Floats:
    """Benjamini and Hochberg's, where these may be only the best of `n_tests`."""
    order, q_values = np.argsort(log_p), np.empty(len(log_p))
    rates = p_values_of(log_p[order]) * (n_tests or len(log_p)) / np.arange(1, len(log_p) + 1)
    q_values[order] = np.minimum.accumulate(np.minimum(rates, 1)[::-1])[::-1]
    return q_values

"""What each feature says on its own: do rows that are alike in it agree in a series?

That is a sum over pairs of rows, but alike means alike in a few smooth curves of a number, or
equal in a category, so it follows from one histogram. Pairs within a fold do not count, so the
evidence of noise has mean 0 however the rows of a fold depend on each other.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import uintp

from relief_core.data.table import Flags, Floats, Indices
from relief_core.engine.capped import FULL_DIFF
from relief_core.engine.lanes import load, store, zeros
from relief_core.runtime.compiling import inline, kernel
from relief_core.selection.gain.codes import Codes
from relief_core.selection.gain.rows import FOLDS

LANES = 8
# A level or a curve counts by rows / (rows + this), so that one with few rows counts for little.
RIDGE = 10.0
CODES_PER_BIN = 4
N_BINS = 2 + FULL_DIFF // CODES_PER_BIN


def curves(codes: Any) -> Floats:
    """Of numbers' codes, along a new last axis: a line, three fading waves, and being missing."""
    x = np.where(codes == 0, 0.5, codes / FULL_DIFF - 1)[..., None]
    waves = np.cos(np.pi * np.arange(2, 5) * x) / np.arange(2, 5)
    return np.concatenate([2 * x - 1, waves, (codes == 0)[..., None]], axis=-1)


_BIN_CURVES = curves(np.array([0, *range(FULL_DIFF, 2 * FULL_DIFF + 1, CODES_PER_BIN)]))


class Smoothers(NamedTuple):
    """`bins` is features by rows. A number has whitened `curves` by bin, and a category `counts`.

    Noise has as much evidence as a chi-square with `freedom` has spread.
    """

    bins: Any
    categorical: Flags
    counts: Floats
    curves: Any
    freedom: Floats


def smoothers_of(coded: Codes) -> Smoothers:
    codes, categorical = coded.codes, coded.categorical
    bins = np.where(codes == 0, 0, (codes + CODES_PER_BIN // 2 - FULL_DIFF) // CODES_PER_BIN + 1)
    bins[categorical] = codes[categorical] // FULL_DIFF
    counts = _count(bins, max(N_BINS, int(bins.max()) + 1))
    sizes = counts[:, :N_BINS, None]
    centred = _BIN_CURVES - (sizes * _BIN_CURVES).sum(axis=1, keepdims=True) / codes.shape[1]
    ridge = RIDGE * np.eye(_BIN_CURVES.shape[1])
    inverse = np.linalg.inv(np.linalg.cholesky(centred.swapaxes(1, 2) @ (sizes * centred) + ridge))
    whitened = inverse @ centred.swapaxes(1, 2)
    freedom = np.where(
        categorical,
        np.maximum(np.square(counts / (counts + RIDGE)).sum(axis=1) - 1, 0),
        np.square(whitened @ (sizes * whitened.swapaxes(1, 2))).sum(axis=(1, 2)),
    )
    return Smoothers(bins, categorical, counts, whitened.astype(np.float32), freedom)


def evidence(smoothers: Smoothers, folds: Indices, series: Floats) -> Floats:
    """For each feature, the squares of `series` that it explains, less a deviation of noise."""
    series = series - series.mean(axis=0)
    n_rows, width = series.shape
    lanes = np.zeros((n_rows, -(-width // LANES) * LANES), np.float32)
    lanes[:, :width] = series
    noise = np.sqrt(2 * smoothers.freedom) * np.linalg.norm(lanes.T @ lanes) / n_rows
    return np.asarray(_across_folds(smoothers, folds, lanes) * FOLDS / (FOLDS - 1) - noise)


@kernel
def _count(bins: Any, width: int) -> Floats:
    counts = np.zeros((len(bins), width))
    for f in range(len(bins)):
        for code in bins[f]:
            counts[f, code] += 1
    return counts


@kernel
def _across_folds(smoothers: Smoothers, folds: Indices, series: Any) -> Floats:
    totals = np.zeros(len(smoothers.bins))
    sums = np.empty(smoothers.counts.shape[1] * FOLDS * LANES, np.float32)
    for f, bins in enumerate(smoothers.bins):
        n_bins = np.intp(bins.max()) + 1 if smoothers.categorical[f] else N_BINS
        total = zeros(sums, LANES)
        for first in range(0, series.shape[1], LANES):
            sums[: n_bins * FOLDS * LANES] = 0
            for row in range(len(bins)):
                at = (bins[uintp(row)] * FOLDS + folds[uintp(row)]) * LANES
                added = load(series, row * series.shape[1] + first, LANES)
                store(sums, at, load(sums, at, LANES) + added)
            if smoothers.categorical[f]:
                for level in range(n_bins):
                    products = _products(sums, _ONE, level)
                    total += products / (smoothers.counts[f, level] + RIDGE)
            else:
                for curve in smoothers.curves[f]:
                    total += _products(sums, curve, 0)
        store(sums, 0, total)
        totals[f] = sums[:LANES].sum()
    return totals


_ONE = np.ones(1, np.float32)


@inline
def _products(sums: Any, scores: Any, first_bin: int) -> Any:
    """Scores some bins' sums in each fold, and adds up the products between different folds."""
    total = squares = zeros(sums, LANES)
    for fold in range(FOLDS):
        scored = zeros(sums, LANES)
        for at in range(len(scores)):
            scored += load(sums, ((first_bin + at) * FOLDS + fold) * LANES, LANES) * scores[at]
        total, squares = total + scored, squares + scored * scored
    return total * total - squares

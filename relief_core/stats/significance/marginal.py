"""Tests whether a feature, on its own, goes with the target.

Every contrast of the feature is correlated with every contrast of the target, and the best pair
pays for the search. The variance, skewness and kurtosis that shuffling would give follow from the
counts, so nothing is shuffled.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from relief_core.data.table import Flags, Floats, Indices
from relief_core.engine.space import Space
from relief_core.runtime.compiling import kernel
from relief_core.runtime.run import Run
from relief_core.stats.chances import with_extra
from relief_core.stats.levels import MISSING, Levels, each_strip
from relief_core.stats.significance.contrasts import WAVES, contrasts_of, log_p_of
from relief_core.stats.significance.many_levels import many_levels_test
from relief_core.stats.significance.series import TargetSeries

# With more categories or classes than these, each against the rest may be too little to show.
FEW_CATEGORIES, FEW_CLASSES = 4, 16
MANY_LEVELS_SHARE = 0.3
# Missingness has this many times the missing cells' share of the error rate, up to a half.
MISSINGNESS_PER_SHARE = 3
WHITENED_SHARE = 0.5


@dataclass(frozen=True)
class Marginal:
    """Log p-values, one for each feature, like the rest.

    `missingness` is that of whether the cell is missing, which `log_p` includes. `naive` is what
    independent rows would have given, and `factors` how far dependence widened the variance.
    """

    log_p: Floats
    missingness: Floats
    naive: Floats
    factors: Floats
    known_rows: Floats


def marginal_test(space: Space, target: TargetSeries, run: Run) -> Marginal:
    found = Marginal(*np.zeros((5, space.n_features)))
    n_rows = len(target.sample.rows)

    def test(features: Indices, levels: Levels) -> None:
        log_p, found.naive[features], found.factors[features] = _test(levels, target)
        if len(many := np.flatnonzero(_has_many_levels(levels, target))):
            together = many_levels_test(levels.select(many), target)
            log_p[many] = with_extra(log_p[many], together, MANY_LEVELS_SHARE)
        found.known_rows[features] = known = levels.counts.sum(axis=1)
        if len(incomplete := np.flatnonzero(known < n_rows)):
            missingness = _test(levels.select(incomplete).missingness(), target)[0]
            shares = np.minimum(MISSINGNESS_PER_SHARE * (1 - known[incomplete] / n_rows), 0.5)
            log_p[incomplete] = with_extra(log_p[incomplete], missingness, shares)
            found.missingness[features[incomplete]] = missingness - np.log(shares)
        found.log_p[features] = log_p

    each_strip(space, target.sample.rows, run, test)
    return found


def _has_many_levels(levels: Levels, target: TargetSeries) -> Flags:
    many_classes = target.levels.means is None and target.levels.counts.size > FEW_CLASSES
    applies = not target.stepped and (levels.means is None or many_classes)
    return np.asarray(applies & (np.count_nonzero(levels.counts, axis=1) > FEW_CATEGORIES))


def _test(levels: Levels, target: TargetSeries) -> tuple[Floats, Floats, Floats]:
    """The log p-value, what it would be for independent rows, and the factor between them."""
    tables = np.zeros((len(levels.codes), target.levels.counts.shape[1], levels.counts.shape[1]))
    _cross_tabulate(levels.codes, target.levels.codes[0], tables)
    # The target is standardised over the rows where the feature is known.
    theirs = contrasts_of(target.levels, margins := np.einsum("ftl->ft", tables))
    if target.levels.means is None and margins.shape[1] == 2:
        theirs = theirs.first  # The second of two classes is the same test again.
    ours = contrasts_of(levels, levels.counts, WAVES)
    known = np.maximum(np.einsum("ft->f", margins), 1)[:, None, None]

    if target.adjustment:
        series = np.ascontiguousarray(target.series[: theirs.mean.shape[1]].T)
        _sum_by_level(
            levels.codes, series, sums := np.zeros((*levels.counts.shape, series.shape[1]))
        )
        covariances = (ours.scores @ sums - _outer(ours.mean, sums.sum(axis=1))) / known
    else:
        products = ours.scores @ (theirs.scores[0] @ tables).swapaxes(1, 2) / known
        covariances = products - _outer(ours.mean, theirs.mean)
    z_scores = covariances / _outer(ours.spread, theirs.spread) * np.sqrt(known - 1)
    skewness = np.sign(z_scores) * _outer(ours.skewness, theirs.skewness)
    jumps = np.maximum(skewness, np.sqrt(_outer(ours.kurtosis, theirs.kurtosis))) / np.sqrt(known)
    shares = _outer(ours.shares, theirs.shares)

    log_p = log_p_of(z_scores, jumps, shares).reshape(len(tables), -1)
    if not (target.sample.dependent or target.adjustment):
        return (best := log_p.min(axis=1)), best, np.ones(len(tables))

    # A chance fit of some slow wave can be the best pair, so the likeliest one is tested too.
    likeliest = np.where(shares == shares.max(axis=(1, 2), keepdims=True), abs(z_scores), -1)
    choices = [likeliest.reshape(len(tables), -1).argmax(axis=1), log_p.argmin(axis=1)]
    best, naive, widest = np.zeros(len(tables)), np.zeros(len(tables)), np.ones(len(tables))
    for chosen in choices[levels.means is None :]:
        own, other = np.divmod(chosen, shares.shape[2])
        z, jump, share = (
            each[np.arange(len(own)), own, other] for each in (z_scores, jumps, shares)
        )
        series = target.adjusted(ours.by_row(levels, own))
        if target.adjustment:
            z = target.partial_z(series, other)
        factors = target.inflation(series, other)
        widest = np.maximum(widest, factors)
        # A curve of a random walk can pass for a series that forgets. Its rank does not.
        widening = np.sqrt(widest if target.stepped else factors)
        found = log_p_of(z / widening, jump * widening, share)
        if target.whitens:
            # Whitening has nothing to add where dependence cost nothing.
            its_share = WHITENED_SHARE * np.maximum(1 - 1 / factors, 0.01)
            whitened = log_p_of(target.whitened_z(series, other), jump, share)
            found = with_extra(found, whitened, its_share)
        best, naive = np.minimum(best, found), np.minimum(naive, log_p_of(z, jump, share))
    return best, naive, widest


def _outer(ours: Floats, theirs: Floats) -> Floats:
    return ours[:, :, None] * theirs[:, None, :]


@kernel
def _cross_tabulate(codes: Any, target: Any, tables: Floats) -> None:
    for f in range(len(codes)):
        for row in range(len(target)):
            if codes[f, row] != MISSING:
                tables[f, target[row], codes[f, row]] += 1


@kernel
def _sum_by_level(codes: Any, values: Floats, sums: Floats) -> None:
    for f in range(len(codes)):
        for row in range(len(values)):
            if codes[f, row] != MISSING:
                for at in range(values.shape[1]):
                    sums[f, codes[f, row], at] += values[row, at]

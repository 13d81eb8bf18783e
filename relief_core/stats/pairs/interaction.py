"""Tests the table of a pair for what the two features' separate effects leave unexplained.

Effects that add up on one scale seem to interact on another. A number has its own scale, but a
class has none. So for classes a pair must stand against three ways of adding: in the rate, in the
log odds, and as a weighted sum of two measurements under any rising curve.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression

from relief_core.data.coding import mid_ranks
from relief_core.data.table import Flags, Floats, ratio
from relief_core.stats.chances import best_of, log_chi_squared
from relief_core.stats.pairs.tables import Tables

# The shares of the error rate, for a product of two lines, of two parabolas, and any pattern.
SMOOTH_SHARES, ROUGH_SHARES = np.array([0.2, 0.7, 0.1]), np.array([0.0, 0.0, 1.0])
# Scales and slopes within bins are approximations. So these shares of the separate effects, and of
# what the slopes took out, count as noise.
CLASS_ALLOWANCE, VALUE_ALLOWANCE, LEVELLING_ALLOWANCE = 5e-4, 1e-4, 0.03
FITTING_ROUNDS = 30
# A pair that is weaker than this against plain addition needs no second opinion.
WORTH_CONFIRMING = np.log(0.01)


@dataclass(frozen=True)
class Interactions:
    """`squares` and `freedom` are tables by the three tests. The others are tables by cells.

    `additive` is the plain sum of the effects, and `pattern` what the cells' means add to it.
    """

    squares: Floats
    freedom: Floats
    shares: Floats
    additive: Floats
    pattern: Floats

    def log_p(self, factors: Floats) -> Floats:
        """`factors` widen the variances."""
        tails = log_chi_squared(self.squares / factors[:, None], self.freedom)
        return np.asarray(best_of(tails, self.shares).min(axis=1))


def find_interactions(
    tables: Tables, rough: Flags, measured: Flags, n_classes: int
) -> Interactions:
    """`rough` flags the tables whose bins have no order, and `measured` those of two numbers.

    A pair has a table for each of `n_classes` in turn. That is 0 for regression.
    """
    allowance = CLASS_ALLOWANCE if n_classes else VALUE_ALLOWANCE
    model = _Model(tables, allowance)
    squares, additive = model.test(np.zeros_like(tables.sums))
    shares = np.where(rough[:, None], ROUGH_SHARES, SMOOTH_SHARES)
    # A test with no more freedom than the one before is that one again.
    for test in (2, 1):
        same = model.freedom[:, test] <= model.freedom[:, test - 1]
        shares[same, test - 1] += shares[same, test]
        shares[same, test] = 0
    pattern = ratio(tables.sums - tables.counts * additive, tables.counts)
    found = Interactions(squares, model.freedom, shares, additive, pattern)

    promising = found.log_p(np.ones(len(rough))) < WORTH_CONFIRMING

    def confirm(chosen: Flags, fit: Callable[[Tables], Floats]) -> None:
        if chosen.any():
            some = tables.select(chosen)
            squares[chosen] = np.minimum(
                squares[chosen], _Model(some, allowance).test(fit(some))[0]
            )

    if n_classes:
        whole_pairs = promising.reshape(-1, n_classes).any(axis=1).repeat(n_classes)
        confirm(whole_pairs, lambda some: _log_odds_fit(some, n_classes))
        confirm(promising & measured, _rising_fit)
    return found


class _Model:
    """Least squares on the cells, with a term for each bin of either feature."""

    def __init__(self, tables: Tables, allowance: float) -> None:
        self.allowance = allowance
        self.tables, side, counts = tables, tables.side, tables.counts
        self.terms = np.hstack([np.eye(side).repeat(side, 0), np.tile(np.eye(side), (side, 1))])
        products = self.terms.T @ (counts[..., None] * self.terms)
        self.inverse = np.linalg.inv(products + 1e-6 * np.eye(2 * side))
        grid = counts.reshape(-1, side, side)
        margins = grid.sum(axis=2), grid.sum(axis=1)
        down, across = (_line_and_parabola(margin) for margin in margins)
        products = np.einsum("tik,tjl->tijkl", down, across).reshape(len(counts), -1, 4)
        self.directions = _orthonormal(products - self.fit(counts[..., None] * products), counts)
        self.n_terms = sum(np.count_nonzero(margin, axis=1) for margin in margins) - 1
        used = np.abs(self.directions).sum(axis=1) > 0
        cells = np.count_nonzero(counts, axis=1)
        self.freedom = np.column_stack([used[:, 0], used.sum(axis=1), cells - self.n_terms]) * 1.0

    def fit(self, sums: Floats) -> Floats:
        """From the cells' sums to their fitted means, both tables by cells by series."""
        return np.asarray(self.terms @ (self.inverse @ (self.terms.T @ sums)))

    def test(self, offsets: Floats) -> tuple[Floats, Floats]:
        """The three chi-squares of what `offsets` and the terms leave, and the means they fit.

        Each is the lesser of two. One assumes the same variance in all cells, which fails where a
        few rows are extreme. The other takes each cell's own, which fails where it shows none.
        """
        counts, sums, squares = self.tables.counts, self.tables.sums, self.tables.squares
        means = offsets + self.fit((sums - counts * offsets)[..., None])[..., 0]
        excess = sums - counts * means
        own = np.maximum(squares - means * (sums + excess), 0)
        rows, left = counts.sum(axis=1), own.sum(axis=1)
        explained = np.maximum(squares.sum(axis=1) - ratio(sums.sum(axis=1) ** 2, rows) - left, 0)
        doubt = self.allowance * explained + LEVELLING_ALLOWANCE * self.tables.levelling
        common = (left / np.maximum(rows - self.n_terms, 1) + doubt)[:, None] + 1e-9

        scores = (excess[:, None] @ self.directions)[:, 0]
        spread = self.directions.swapaxes(1, 2) @ (own[..., None] * self.directions)
        # The factor is triangular, so the first of the whitened scores is the lines' alone.
        root = np.linalg.cholesky(spread + 1e-9 * np.eye(4))
        whitened = np.linalg.solve(root, scores[..., None])[..., 0]
        smooth = np.minimum((scores**2).cumsum(axis=1) / common, (whitened**2).cumsum(axis=1))
        anything = ratio(excess**2, np.maximum(own, counts * common)).sum(axis=1)
        return np.column_stack([smooth[:, 0], smooth[:, 3], anything]), means


def _line_and_parabola(counts: Floats) -> Floats:
    line = mid_ranks(counts) - 0.5
    return np.stack([line, line**2], axis=-1)


def _orthonormal(directions: Floats, counts: Floats) -> Floats:
    """Gram-Schmidt over the rows. A direction that adds nothing becomes 0."""
    least = 1e-10 * counts.sum(axis=1, keepdims=True) + 1e-12
    for at in range(directions.shape[2]):
        direction, before = directions[..., at], directions[..., :at]
        direction -= (before @ ((counts * direction)[:, None] @ before).swapaxes(1, 2))[..., 0]
        size = (counts * direction**2).sum(axis=1, keepdims=True)
        direction /= np.sqrt(np.where(size > least, size, np.inf))
    return directions


def _log_odds_fit(tables: Tables, n_classes: int) -> Floats:
    """The rates under multinomial logistic regression on the bins, by proportional fitting."""
    shape = -1, n_classes, tables.side, tables.side
    counts = tables.counts.reshape(shape)[:, :1]
    hits = tables.sums.reshape(shape).clip(0, counts)
    hits = np.concatenate([hits, np.maximum(counts - hits.sum(axis=1, keepdims=True), 0)], axis=1)
    # Pairs go last, so that every sum adds long runs of memory.
    hits = np.ascontiguousarray(np.moveaxis(hits, 0, -1))
    margins = [(axis, hits.sum(axis, keepdims=True)) for axis in (1, 2, 0)]
    fitted = np.ones_like(hits)
    for axis, margin in margins * FITTING_ROUNDS:
        fitted *= margin / (fitted.sum(axis, keepdims=True) + 1e-300)
    rates = fitted[:-1] / (fitted.sum(axis=0) + 1e-300)
    return np.asarray(np.moveaxis(rates, -1, 0).reshape(tables.counts.shape))


def _rising_fit(tables: Tables) -> Floats:
    """The means under the best rising function of the straight line through both values."""
    counts, sums, values = tables.counts, tables.sums, tables.values
    terms = np.dstack([np.ones_like(counts), values])
    information = terms.swapaxes(1, 2) @ (counts[..., None] * terms) + 1e-12 * np.eye(3)
    lines = (terms @ np.linalg.solve(information, terms.swapaxes(1, 2) @ sums[..., None]))[..., 0]
    means = np.zeros_like(counts)
    for line, count, total, mean in zip(lines, counts, sums, means, strict=True):
        cells = np.flatnonzero(count)
        cells = cells[line[cells].argsort()]
        mean[cells] = isotonic_regression(total[cells] / count[cells], weights=count[cells]).x
    return means

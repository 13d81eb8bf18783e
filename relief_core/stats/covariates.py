"""Holds covariates fixed, by taking out of a series whatever they explain.

With both a feature and the target cleared in this way, their correlation is the generalised
covariance measure (Shah and Peters 2020). Its bias is the product of the two fits' errors.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from relief_core.data.coding import common_levels, rank_cells
from relief_core.data.table import Floats, Indices
from relief_core.preparation.prepared import Prepared

# The categories share this many terms, and so do the numbers.
MOST_TERMS, FEWEST_LEVELS = 300, 4
MOST_KNOTS = 12
MOST_ADJUSTED_ROWS = 30_000
ROWS_PER_TERM = 12
# Past this many measurements, their products would take too many of the rows' degrees of freedom.
MOST_MULTIPLIED = 6
MOST_FITTED_TARGETS = 3
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Adjustment:
    """`basis` is rows by terms: orthonormal functions of the covariates, the constant included."""

    basis: Floats

    def residuals(self, series: Floats) -> Floats:
        """Rows run along the last axis. A series that the covariates fix becomes exactly 0."""
        flat = series.reshape(-1, series.shape[-1])
        rest = series - (flat @ self.basis @ self.basis.T).reshape(series.shape)
        left, before = (np.linalg.norm(each, axis=-1, keepdims=True) for each in (rest, series))
        return np.asarray(rest * (left > before * _ROUNDING**0.5))

    def restored(self, residuals: Floats, features: Floats) -> Floats:
        """A response's `residuals`, with the whole of some features' linear effects put back.

        Taking the covariates out of the response also took the part of those effects that follows
        them, and any other feature that follows them would seem to make up for it. `features` is
        series by features by rows.
        """
        own = self.residuals(features)
        products = own @ own.swapaxes(1, 2) + _ROUNDING * np.eye(features.shape[1])
        slopes = np.linalg.solve(products, own @ residuals[..., None])
        return np.asarray(residuals + (slopes * (features - own)).sum(axis=1))


def adjustment(prepared: Prepared, rows: Indices) -> Adjustment | None:
    if prepared.covariates is None:
        return None
    cells, categorical = prepared.covariates.dense(rows), prepared.covariates.features.categorical
    numbers = cells[:, ~categorical].T
    knots = int(
        np.clip(min(len(rows) // ROWS_PER_TERM, MOST_TERMS) // (len(numbers) + 2), 1, MOST_KNOTS)
    )
    terms = [np.ones(len(rows)), *np.isnan(numbers)]
    for column in cells[:, categorical].T:
        codes = common_levels(column, max(MOST_TERMS // int(categorical.sum()), FEWEST_LEVELS))
        terms += [codes == level for level in range(codes.max() + 1)]
    for column in numbers:
        terms += _curve(column, knots)
    if len(numbers) <= MOST_MULTIPLIED and knots > 2:
        terms += [a * b for a, b in combinations(np.nan_to_num(numbers), 2)]
    if cells.shape[1] > 1:
        # Several covariates act through their sum, and a curve in that is no sum of curves.
        additive = _orthonormal(terms)
        for response in responses(prepared, rows, MOST_FITTED_TARGETS)[0]:
            terms += _curve((additive @ (response @ additive)).round(9), knots)
    return Adjustment(_orthonormal(terms))


def responses(prepared: Prepared, rows: Indices, most: int) -> tuple[Floats, Indices | None]:
    """The target as series: its value, or a flag for each of its commonest classes, and those.

    Of two classes one stands for both.
    """
    target = prepared.target
    if target.task == "regression":
        return target.unit_values[None, rows], None
    classes = target.classes[rows]
    commonest = np.argsort(-np.bincount(classes, minlength=2), kind="stable")
    chosen = np.array([target.positive_class]) if len(target.labels) == 2 else commonest[:most]
    return (classes == chosen[:, None]).astype(np.float64), chosen


def _curve(column: Floats, knots: int) -> list[Floats]:
    """The value, its square, and a broken line in the rank whose knots crowd toward the ends."""
    ranks = np.nan_to_num(rank_cells(column))
    positions = (1 - np.cos(np.pi * np.arange(knots) / knots)) / 2
    values = np.nan_to_num(column)
    return [values, *[values**2] * (knots > 1), *np.maximum(ranks - positions[:, None], 0)]


def _orthonormal(terms: list[Floats]) -> Floats:
    """From the terms' products, which is far quicker than factoring all the rows."""
    matrix = np.array(terms, dtype=np.float64)
    matrix /= np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), _ROUNDING)
    sizes, directions = np.linalg.eigh(matrix @ matrix.T)
    kept = sizes > _ROUNDING
    return np.asarray(matrix.T @ (directions[:, kept] / np.sqrt(sizes[kept])))

"""A sum of one curve for each feature, which predicts each fold from the others.

Neighbours grow scarce after a handful of features, while a sum stays accurate among many.
"""

import numpy as np

from relief_core.data.table import Floats
from relief_core.engine.capped import FULL_DIFF
from relief_core.selection.gain.codes import Codes
from relief_core.selection.gain.evidence import RIDGE, curves
from relief_core.selection.gain.rows import FOLDS, GainRows

INTERCEPT = -1
MOST_LEVELS = 24
# Scaled up, a number's own value all but escapes the ridge, so that a linear effect is met exactly.
VALUE_SCALE = 2.0
_CURVES = curves(np.arange(2 * FULL_DIFF + 1))


class AdditiveModel:
    """Ridge regression. It keeps each feature's products, so that any set of them is quick."""

    def __init__(self, rows: GainRows, coded: Codes) -> None:
        self._coded, self._folds = coded, rows.folds
        sizes, order = np.bincount(rows.folds, minlength=FOLDS), rows.folds.argsort(kind="stable")
        self._slots = np.empty(len(rows), np.intp)
        self._slots[order] = np.arange(len(rows)) - np.repeat(sizes.cumsum() - sizes, sizes)
        self._height = sizes.max()
        self._targets = self._by_fold(rows.centred)
        self._design = np.empty((FOLDS, 0, self._height))
        self._gram, self._moments = (
            np.empty((FOLDS, 0, 0)),
            np.empty((FOLDS, 0, len(self._targets[0]))),
        )
        self._owners = np.empty(0, np.intp)
        # Without an intercept, a level that only one fold has would act as one in the others, and
        # so learn that fold's mean from theirs.
        self._add(INTERCEPT, np.full((len(rows), 1), 1e3))

    def predict(self, features: list[int]) -> Floats:
        """Rows by outputs, less the mean."""
        for feature in features:
            if feature not in self._owners:
                self._add(feature, self._terms_of(feature))
        wanted = np.zeros(len(self._coded) + 1, np.bool_)
        wanted[[*features, INTERCEPT]] = True
        terms = np.flatnonzero(wanted[self._owners])
        gram = self._gram[:, terms[:, None], terms] + RIDGE * np.eye(len(terms))
        coefficients = np.zeros(self._moments.shape)
        coefficients[:, terms] = np.linalg.solve(gram, self._moments[:, terms])
        return np.asarray((self._design.swapaxes(1, 2) @ coefficients)[self._folds, self._slots])

    def _add(self, feature: int, cells: Floats) -> None:
        terms = self._by_fold(cells)
        self._design = np.concatenate([self._design, terms], axis=1)
        self._owners = np.append(self._owners, np.full(terms.shape[1], feature))
        products, moments = (
            within.sum(axis=0) - within
            for within in (
                terms @ self._design.swapaxes(1, 2),
                terms @ self._targets.swapaxes(1, 2),
            )
        )
        old, gram = self._gram.shape[1], np.empty((FOLDS, len(self._owners), len(self._owners)))
        gram[:, :old, :old], gram[:, old:], gram[:, :, old:] = (
            self._gram,
            products,
            products.swapaxes(1, 2),
        )
        self._gram, self._moments = gram, np.concatenate([self._moments, moments], axis=1)

    def _terms_of(self, feature: int) -> Floats:
        codes = self._coded.codes[feature]
        if self._coded.categorical[feature]:
            counts = np.bincount(codes // FULL_DIFF)
            common = np.argsort(-counts, kind="stable")[
                : min(np.count_nonzero(counts), MOST_LEVELS)
            ]
            terms = np.equal.outer(codes, common * FULL_DIFF).astype(np.float64)
        else:
            values, known = self._coded.values[feature], codes > 0
            centred = np.where(known, values - values[known].sum() / max(known.sum(), 1), 0)
            terms = np.column_stack([centred * VALUE_SCALE / (centred.std() or 1), _CURVES[codes]])
        return np.asarray(terms - terms.mean(axis=0))

    def _by_fold(self, cells: Floats) -> Floats:
        """From rows by columns to folds by columns by rows, padded with zeros."""
        folded = np.zeros((FOLDS, cells.shape[1], self._height))
        folded[self._folds, :, self._slots] = cells
        return folded

"""How well a set of features predicts each row from the rows of other units."""

from bisect import bisect
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from relief_core.data.table import Floats, Indices
from relief_core.engine.prediction import FACTOR_UNIT, SCALES, TRIAL_LANES, predict
from relief_core.runtime.run import Run
from relief_core.selection.gain.additive import AdditiveModel
from relief_core.selection.gain.codes import Codes
from relief_core.selection.gain.rows import GainRows

# The sharpness of each feature in the distance, in the order in which they were chosen.
Sharpness = dict[int, float]

# Both predictions lean toward the mean, so their shares may add up to this much.
MOST_STRETCH = 1.5
# Blocks follow the pairs of rows and not the threads, so the order of the sums is always the same.
BLOCK_DOUBLINGS = (60_000, 3_000_000, 12_000_000)


@dataclass(frozen=True)
class Fit:
    """Two predictions of every row, less the mean: by its neighbours and by the additive model."""

    rows: GainRows
    sharpness: Sharpness
    scale: float
    by_neighbours: Floats
    by_sum: Floats

    @cached_property
    def blend(self) -> Floats:
        """The best mix. A negative share would learn from each row's own absence from the mean."""
        parts = np.array([self.by_neighbours.ravel(), self.by_sum.ravel()])
        gram = np.einsum("ar,br->ab", parts, parts) + 1e-9 * np.eye(2)
        moments = np.einsum("ar,r->a", parts, self.rows.centred.ravel())
        shares = np.linalg.solve(gram, moments)
        if shares.min() < 0:
            shares = np.maximum(moments, 0) / gram.diagonal()
            shares[(shares * moments).argmin()] = 0
        shares /= max(1.0, shares.sum() / MOST_STRETCH)
        return np.asarray(shares[0] * self.by_neighbours + shares[1] * self.by_sum)

    @cached_property
    def errors(self) -> Floats:
        """Each row's squared error, as a share of all the variation."""
        return _squares(self.rows.centred - self._bounded(self.blend)) / self.rows.variation

    @cached_property
    def table_errors(self) -> Floats:
        """`errors` as they would be in the whole table, where rare classes are as rare as ever."""
        rows = self.rows
        if np.ptp(rows.stands_for) == 0:
            return self.errors
        weights = rows.stands_for[rows.outputs]
        odds = (self._bounded(self.blend) + rows.targets - rows.centred) * rows.stands_for + 1e-12
        errors = _squares(rows.targets - odds / odds.sum(axis=1, keepdims=True)) * weights
        priors = np.average(rows.targets, axis=0, weights=weights)
        return np.asarray(errors / (_squares(rows.targets - priors) @ weights))

    def _bounded(self, predictions: Floats) -> Floats:
        return np.asarray(predictions.clip(*self.rows.bounds))


def _squares(residuals: Floats) -> Floats:
    return np.asarray(np.einsum("ro,ro->r", residuals, residuals))


class Predictor:
    def __init__(self, rows: GainRows, coded: Codes, run: Run) -> None:
        self.rows, self.coded = rows, coded
        self._everyone = np.arange(len(rows))
        self._additive = AdditiveModel(rows, coded)
        self._run = run

    def fit(self, sharpness: Sharpness) -> Fit:
        return self.try_adding(sharpness, [])[0]

    def try_adding(self, sharpness: Sharpness, candidates: list[int]) -> tuple[Fit, Floats]:
        """The fit, and what each candidate would gain, by sharpness and candidate."""
        scale, predictions, errors = self._by_neighbours(sharpness, candidates, self._everyone)
        fit = Fit(self.rows, sharpness, scale, predictions, self._additive.predict(list(sharpness)))
        # The last lane is empty, so it shows what the same sample of neighbours gives as it is.
        gains = (errors[..., -1].min() - errors[..., : len(candidates)]) / self.rows.variation
        return fit, gains

    def quick_gain(self, fit: Fit, sharpness: Sharpness, queries: Indices) -> float:
        """What the neighbours gain by another `sharpness`, judged from some of the rows."""
        targets, predictions = (
            self.rows.centred[queries],
            self._by_neighbours(sharpness, [], queries)[1],
        )
        saved = _squares(targets - fit.by_neighbours[queries]) - _squares(targets - predictions)
        return float(saved.mean() * len(self.rows) / self.rows.variation)

    def _by_neighbours(
        self, sharpness: Sharpness, candidates: list[int], queries: Indices
    ) -> tuple[float, Floats, Floats]:
        """The better scale, its predictions, and the errors of the trials."""
        labelled, tiles = self.rows.labelled, self.coded.tiles(list(sharpness))
        factors = np.array([round(each * FACTOR_UNIT) for each in sharpness.values()], np.uint16)
        lanes = np.zeros((len(self.rows) if candidates else 0, TRIAL_LANES), np.float32)
        if candidates:
            lanes[:, : len(candidates)] = self.coded.codes[candidates].T
        blocks = np.array_split(
            queries, 2 ** bisect(BLOCK_DOUBLINGS, len(queries) * len(self.rows))
        )
        found = list(
            self._run.map(lambda rows: predict(labelled, tiles, factors, lanes, rows), blocks)
        )
        predictions = np.concatenate([block for block, _ in found]) - labelled.means
        best = np.square(predictions - self.rows.centred[queries, None]).sum(axis=(0, 2)).argmin()
        return (
            SCALES[best],
            predictions[:, best],
            sum((errors for _, errors in found), np.zeros(())),
        )

"""Forward selection: each step adds the feature, or the set, that gains most."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from relief_core.data.table import Floats
from relief_core.engine.prediction import SHARPNESS, TRIAL_LANES
from relief_core.selection.gain.chance import luck
from relief_core.selection.gain.evidence import evidence, smoothers_of
from relief_core.selection.gain.predictor import Fit, Predictor, Sharpness
from relief_core.selection.gain.sets import FeatureSet, best_set, sets_from_weights

# Each step blunts the features before it a little. Sharp ones would leave too few neighbours to
# show what the next one adds.
BLUNTING, SHARPEST = 0.9, 40.0
# Where the gains are too close to call, a feature's record decides. It counts for this share at
# 1,000 rows. Clear of noise, it earns a bonus too. That and the limit are in multiples of the luck.
RECORD_SHARE, CLEAR_BONUS, MOST_BONUS = 0.1, 1.5, 3.0
SIDE = 2.0
# Gains this close are equal, and the feature that comes first wins.
DECIMALS = 9


@dataclass(frozen=True)
class Leads:
    """What is known before the search, by position among the coded features.

    The last `n_covariates` of those are held fixed. `n_features` counts all that the table has.
    """

    weights: Floats
    pairs: list[tuple[list[int], float]]
    n_covariates: int
    n_features: int


class ForwardSearch:
    """`record` holds the most that each feature would have gained at any step so far."""

    def __init__(self, predictor: Predictor, leads: Leads) -> None:
        self._predictor, self._leads, self._rows = predictor, leads, predictor.rows
        self._smoothers = smoothers_of(predictor.coded)
        self._count = len(predictor.coded) - leads.n_covariates
        self._luck = luck(leads.n_features) / len(self._rows)
        self._start = self._hold_covariates()
        fit = predictor.fit(self._start) if self._start else None
        self.alone = self._evidence(self._rows.centred - (fit.blend if fit else 0))
        self.record = self.alone.copy()

    def fits(self, size: int) -> Iterator[Fit]:
        """The fit with no feature, and then after each step."""
        sets = [FeatureSet(*pair) for pair in self._leads.pairs]
        sets += sets_from_weights(self._leads.weights, self.alone < self._luck / 2)
        sharpness, side = self._start, self.alone
        # Untried features come first, heaviest first.
        last_gains = 2 + self._leads.weights
        while True:
            full = len(sharpness) - len(self._start) >= size
            candidates = [] if full else self._candidates(side, last_gains, sharpness)
            fit, trials = self._predictor.try_adding(sharpness, candidates)
            yield fit
            if not candidates:
                return
            gains = trials.max(axis=0)
            last_gains[candidates] = gains - gains.max()
            side, separate = self._side_scores(fit)
            best = int((gains + side[candidates]).round(DECIMALS).argmax())
            self.record[candidates] = np.maximum(self.record[candidates], gains)
            to_beat = max(gains.max(), separate[candidates].max(), 0)
            grown = best_set(
                sets, self._predictor, sharpness, self.alone, to_beat, self._leads.n_features
            )
            sharpness = grown or _with(fit, candidates[best], trials[:, best])

    def _hold_covariates(self) -> Sharpness:
        sharpness: Sharpness = {}
        for covariate in range(self._count, len(self._predictor.coded)):
            fit, trials = self._predictor.try_adding(sharpness, [covariate])
            sharpness = _with(fit, covariate, trials[:, 0])
        return sharpness

    def _evidence(self, series: Floats) -> Floats:
        squares = evidence(self._smoothers, self._rows.folds, series)
        return squares[: self._count] / self._rows.variation

    def _side_scores(self, fit: Fit) -> tuple[Floats, Floats]:
        """What counts beside a trial; and within that, the evidence in both models' residuals."""
        centred = self._rows.centred
        separate = (
            self._evidence(np.hstack([centred - fit.by_neighbours, centred - fit.by_sum])) / 2
        )
        doubt = self._luck * fit.errors.sum()
        bonus = RECORD_SHARE * (1_000 / len(self._rows)) ** 0.5 * self.record
        bonus += CLEAR_BONUS * doubt * np.clip(self.record / self._luck, 0, 1)
        # Past the limit, a better record still settles ties.
        return SIDE * separate + np.minimum(bonus, MOST_BONUS * doubt + bonus / 1_000), separate

    def _candidates(self, side: Floats, last_gains: Floats, chosen: Sharpness) -> list[int]:
        """By turns, the best on the side and the best when last tried."""
        orders = [
            np.argsort(-scores.round(DECIMALS), kind="stable") for scores in (side, last_gains)
        ]
        by_turns = np.column_stack(orders)[: TRIAL_LANES + len(chosen)].ravel().tolist()
        return sorted([f for f in dict.fromkeys(by_turns) if f not in chosen][: TRIAL_LANES - 1])


def _with(fit: Fit, feature: int, gains: Floats) -> Sharpness:
    """Adds the feature at the sharpness that gained most."""
    kept = {
        earlier: min(value * fit.scale * BLUNTING, SHARPEST)
        for earlier, value in fit.sharpness.items()
    }
    return kept | {feature: float(SHARPNESS[gains.round(DECIMALS).argmax()])}

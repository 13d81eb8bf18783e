"""Forward selection: each step adds the feature, or the set, that gains most."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from relief_core.data.table import Floats
from relief_core.engine.prediction import SHARPNESS, TRIAL_LANES
from relief_core.selection.gain.chance import luck
from relief_core.selection.gain.evidence import evidence, smoothers_of
from relief_core.selection.gain.predictor import Fit, Predictor, Sharpness
from relief_core.selection.gain.sets import (
    TOTAL_SHARPNESS,
    FeatureSet,
    best_set,
    sets_from_weights,
    standing_out,
    with_set,
)
from relief_core.selection.gain.suppression import Suppression

# Each step blunts the features before it a little. Sharp ones would leave too few neighbours to
# show what the next one adds.
BLUNTING, SHARPEST = 0.9, 40.0
# Where the gains are too close to call, a feature's record decides. It counts for this share at
# 1,000 rows. Clear of noise, it earns a bonus too. That and the limit are in multiples of the luck.
RECORD_SHARE, CLEAR_BONUS, MOST_BONUS = 0.1, 1.5, 2.0
# Evidence in the residuals has less noise than a trial, and counts this much beside it.
SIDE_SHARE = 2.5
# Less than this share of the variation, or than this many times the luck, is a faint signal.
FAINT_SHARE, FAINT_LUCK = 0.02, 3
# Among more features than this, the heaviest are the far tail of the noise.
MOST_OPENING_FEATURES = 256
# Gains this close are equal, and the feature that comes first wins.
DECIMALS = 9


@dataclass(frozen=True)
class Leads:
    """What is known before the search, by position among the coded features.

    The last `n_covariates` of those are held fixed. `n_features` counts all that the table has.
    """

    weights: Floats
    z_scores: Floats
    pairs: list[tuple[list[int], float]]
    n_covariates: int
    n_features: int
    # If given, the only sets to try.
    sets: list[list[int]] | None = None


class ForwardSearch:
    """`record` holds the most that each feature would have gained at any step so far.

    Where no feature says much alone, the search starts from any `opening` that the weights give.
    """

    def __init__(self, predictor: Predictor, leads: Leads) -> None:
        self._predictor, self._leads, self._rows = predictor, leads, predictor.rows
        self._smoothers = smoothers_of(predictor.coded)
        self._suppression = Suppression(predictor.coded)
        self._count = len(predictor.coded) - leads.n_covariates
        self._luck = luck(leads.n_features) / len(self._rows)
        self._sharpness = self._hold_covariates()
        explained = predictor.fit(self._sharpness).blend if self._sharpness else 0
        self.alone = self._side = self._evidence(self._rows.centred - explained)
        self.record = self.alone.copy()
        # Untried features come first, heaviest first.
        self._last_gains = 2 + leads.weights

        self.opening: list[int] = []
        self.unexplained = unexplained = self.alone < self._luck / 2
        if leads.sets is not None:
            self._sets = [FeatureSet(members) for members in leads.sets]
            return
        # A step starts on any pair with a member that says something alone.
        self._sets = [FeatureSet(*pair) for pair in leads.pairs if unexplained[pair[0]].all()]
        self._sets += sets_from_weights(leads.weights, unexplained)
        faint = self.alone.max() < min(FAINT_SHARE, FAINT_LUCK * self._luck)
        faint &= all(share < FAINT_SHARE for _, share in leads.pairs)
        if faint and leads.n_features <= MOST_OPENING_FEATURES:
            self.opening = standing_out(leads.z_scores, unexplained, leads.n_features)

    def fits(self) -> Iterator[Fit]:
        """The fit with no feature, and then after each step."""
        while len(self._sharpness) < len(self._predictor.coded):
            yield self._step()
        yield self._predictor.fit(self._sharpness)

    def choose(self, size: int) -> Sharpness:
        """Takes steps until at least `size` features are chosen."""
        while len(self._sharpness) < self._leads.n_covariates + size:
            self._step()
        return self._sharpness

    def reorder(self, settled: Fit, members: list[int]) -> list[Fit]:
        """The fits as all `members` but one join, each time the one that gains most."""
        fits, waiting = [settled], list(members)
        trials = self._predictor.try_adding(settled.sharpness, waiting[: TRIAL_LANES - 1])[1]
        while len(waiting) > 1:
            separate = self._residual_evidence(fits[-1])[waiting[: TRIAL_LANES - 1]]
            best = int((trials.max(axis=0) + SIDE_SHARE * separate).round(DECIMALS).argmax())
            grown = _with(fits[-1], waiting.pop(best), trials[:, best])
            fit, trials = self._predictor.try_adding(grown, waiting[: TRIAL_LANES - 1])
            fits.append(fit)
        return fits

    def final_record(self) -> Floats:
        """A weight far above its like shows a part in an interaction that no step had need of."""
        heavy = self._leads.z_scores > luck(self._leads.n_features) ** 0.5
        return np.where(heavy, np.maximum(self.record, 2 * self._luck), self.record)

    def _step(self) -> Fit:
        """Adds a feature or a set, and returns the fit from before that."""
        if self.opening and self.opening[0] not in self._sharpness:
            fit = self._predictor.fit(self._sharpness)
            self._sharpness = with_set(self._sharpness, self.opening, TOTAL_SHARPNESS[0])
            return fit
        candidates = self._candidates()
        fit, trials = self._predictor.try_adding(self._sharpness, candidates)
        gains, separate = trials.max(axis=0), self._residual_evidence(fit)
        self._side = SIDE_SHARE * separate + self._bonus(fit)
        self._last_gains[candidates] = gains - gains.max()
        self.record[candidates] = np.maximum(self.record[candidates], gains)

        best = int((gains + self._side[candidates]).round(DECIMALS).argmax())
        to_beat = max(gains.max(), separate[candidates].max())
        with_a_set = best_set(self._sets, self._predictor, fit, to_beat, self._leads.n_features)
        self._sharpness = with_a_set or _with(fit, candidates[best], trials[:, best])
        for pair, _ in self._leads.pairs:
            if candidates[best] in pair:
                self._last_gains[pair] = np.inf
        return fit

    def _hold_covariates(self) -> Sharpness:
        sharpness: Sharpness = {}
        for covariate in range(self._count, len(self._predictor.coded)):
            fit, trials = self._predictor.try_adding(sharpness, [covariate])
            sharpness = _with(fit, covariate, trials[:, 0])
        return sharpness

    def _evidence(self, series: Floats) -> Floats:
        squares = evidence(self._smoothers, self._rows.folds, series)
        return squares[: self._count] / self._rows.variation

    def _residual_evidence(self, fit: Fit) -> Floats:
        left = self._rows.centred - fit.by_neighbours, self._rows.centred - fit.by_sum
        hidden = self._suppression.squares(list(fit.sharpness), left[1])[: self._count]
        return (self._evidence(np.hstack(left)) + hidden / self._rows.variation) / 2

    def _bonus(self, fit: Fit) -> Floats:
        doubt = self._luck * fit.errors.sum()
        bonus = RECORD_SHARE * (1_000 / len(self._rows)) ** 0.5 * self.record
        bonus += CLEAR_BONUS * doubt * (self.record / self._luck).clip(0, 1)
        # Past the limit, a better record still settles ties.
        return np.asarray(np.minimum(bonus, MOST_BONUS * doubt + bonus / 1_000))

    def _candidates(self) -> list[int]:
        """By turns, the best on the side and the best when last tried."""
        scores = np.round([self._side, self._last_gains], DECIMALS)
        best = np.argsort(-scores, kind="stable")[:, : TRIAL_LANES + len(self._sharpness)]
        unchosen = [f for f in dict.fromkeys(best.T.ravel().tolist()) if f not in self._sharpness]
        return sorted(unchosen[: TRIAL_LANES - 1])


def _with(fit: Fit, feature: int, gains: Floats) -> Sharpness:
    """Adds the feature at the sharpness that gained most."""
    kept = {
        earlier: min(value * fit.scale * BLUNTING, SHARPEST)
        for earlier, value in fit.sharpness.items()
    }
    return kept | {feature: float(SHARPNESS[gains.round(DECIMALS).argmax()])}

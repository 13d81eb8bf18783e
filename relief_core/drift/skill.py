"""Tests whether a model loses more on a window than it does on like rows of the baseline.

Each row's loss is set against that of its neighbours. So a window that only dwells where the
target was always harder to predict, as one season may, has not become worse.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri, stdtrit

from relief_core.data.table import Floats, Indices, ratio

# The chance of showing a drop of the `detectable` size.
POWER = 0.8
# `min_change` is a share of the baseline's skill, but of at least this much.
LEAST_SKILL = 0.2
# With the default `min_change`, twice the loss is worth an alarm however high the skill.
LOSS_PER_CHANGE = 4
# A window that seems to have lost this share of the skill, by this many of the baseline's standard
# errors, is no evidence that nothing changed.
ALARMING_SHARE = 0.5
UNUSUAL_ERRORS = 2.5


@dataclass(frozen=True)
class Drop:
    """`size` is the loss beyond the `expected`, which is that on like rows of the baseline.

    An `unconfirmed` drop is large, but rests on too few independent rows to be `found`.
    """

    baseline_skill: float
    window_skill: float
    expected: float
    size: float
    error: float
    detectable: float
    found: bool
    unconfirmed: bool


@dataclass(frozen=True)
class TrackRecord:
    """A model's `losses` on the baseline's rows, NaN where it made no prediction.

    `bias` is their mean excess over their neighbours', and `variance` that of a row's excess,
    widened for rows that belong together. `optimism` is the skill that it may owe to having been
    chosen on those rows.
    """

    losses: Floats
    bias: float
    variance: float
    n_units: int
    optimism: float

    @classmethod
    def of(
        cls, losses: Floats, neighbours: Any, units: Indices, optimism: float = 0
    ) -> "TrackRecord":
        known = ~np.isnan(losses)
        excess = (losses - _expected(losses, neighbours))[known]
        return cls(losses, float(excess.mean()), *long_run_variance(excess, units[known]), optimism)

    @property
    def skill(self) -> float:
        return 1 - float(np.nanmean(self.losses))

    def drop(
        self, losses: Floats, neighbours: Any, units: Indices, level: float, min_change: float
    ) -> Drop:
        """`losses` are the window's, and `neighbours` its rows' weights on the baseline's."""
        expected = _expected(self.losses, neighbours) + self.bias
        size = float((losses - expected).mean())
        variance, n_units = long_run_variance(losses - expected, units)
        # What is expected rests on as many rows of the baseline as the window leans on.
        leaning = neighbours.sum(axis=0) / len(losses)
        usual_error = float(np.sqrt(self.variance * (leaning @ leaning + 1 / len(losses))))
        # A window may vary more by chance, but so does one with a drop, so that counts in part.
        own = max(self.variance, np.sqrt(variance * self.variance), variance / 2)
        pooled = np.average([self.variance, variance], weights=[len(self.losses), len(losses)])
        error = float(np.sqrt(own / len(losses) + max(self.variance, pooled) * (leaning @ leaning)))
        critical = -float(stdtrit(max(min(n_units, self.n_units) - 1, 1), level))
        least = min_change * min(
            max(self.skill, LEAST_SKILL), max(LOSS_PER_CHANGE * float(expected.mean()), LEAST_SKILL)
        )
        skill = 1 - float(losses.mean())
        matters = size >= least and skill < self.skill
        found = matters and size > critical * error + self.optimism
        unusual = matters and size > UNUSUAL_ERRORS * usual_error + self.optimism
        unconfirmed = unusual and not found and size >= ALARMING_SHARE * self.skill
        spread = usual_error if found else error
        detectable = max(least, critical * spread + self.optimism) + float(ndtri(POWER)) * spread
        return Drop(
            self.skill, skill, float(expected.mean()), size, error, detectable, found, unconfirmed
        )


def long_run_variance(values: Floats, units: Indices) -> tuple[float, int]:
    """The variance of the mean times the number of rows, from whole units; and their number."""
    centred, n_units = values - values.mean(), int(np.count_nonzero(np.bincount(units)))
    totals = np.bincount(units, centred)
    by_units = totals @ totals * n_units / max(n_units - 1, 1)
    return float(max(by_units, centred @ centred)) / len(values), n_units


def _expected(losses: Floats, neighbours: Any) -> Floats:
    known = ~np.isnan(losses)
    weight = neighbours @ known.astype(np.float64)
    means = ratio(neighbours @ np.where(known, losses, 0), weight)
    return np.where(weight > 0, means, losses[known].mean())

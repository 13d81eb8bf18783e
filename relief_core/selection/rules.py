"""Rules that turn weights into a choice of features."""

import math
from dataclasses import dataclass
from typing import Literal, Self, TypeAlias, assert_never

import numpy as np
from pydantic import Field, model_validator

from relief_core.data.model import Model, for_example
from relief_core.data.table import Flags, Floats, Indices
from relief_core.errors import InputError
from relief_core.stats.chances import FALSE_DISCOVERY_RATE

Rule: TypeAlias = Literal[
    "significant",
    "shortlist",
    "top_k",
    "top_fraction",
    "threshold",
    "above_mean",
    "cumulative",
    "elbow",
    "by_width",
    "survivors",
    "cross_validated",
]


_DEFAULT_VALUES = {"significant": FALSE_DISCOVERY_RATE, "cumulative": 0.9}
_MEANING_OF_VALUE = {
    "significant": "the false discovery rate, above 0 and at most 1",
    "top_k": "the number of features to keep, a whole number of 1 or more",
    "top_fraction": "the share of the features to keep, above 0 and at most 1",
    "threshold": "the lowest weight to keep",
    "cumulative": "the share of the positive weights to cover, above 0 and at most 1",
}
# 0.07 x 100 is 7.000000000000001, which must not round up to 8.
_ROUNDING = 1e-9


class Selection(Model):
    """Which features to keep."""

    model_config = for_example({"rule": "top_k", "value": 10})

    rule: Rule | None = None
    """`significant`: a q-value of at most `value` (0.05). `shortlist`: the fewest features that
    predict about as well as any number. `top_k`: the best `value` features.
    `top_fraction`: the best share `value` of them. `threshold`: a weight of at least `value`.
    `above_mean`: a weight above the mean. `cumulative`: the fewest features that hold the share
    `value` (0.9) of the positive weights. `elbow`: those before the sorted weights level off.
    `by_width`: all of under 20 features, half of up to 100, else 30%. `survivors`: those that
    `turf` never dropped. `cross_validated`: as many as `validation` found best.
    By default `significant`; without the test, `survivors` for `turf` and otherwise `by_width`."""
    value: float | None = None
    """The rule's number, if it takes one."""
    max_correlation: float | None = Field(default=None, gt=0, lt=1)
    """Of features associated more strongly than this, keep only the best. Association is
    Spearman's correlation, the correlation ratio or Cramér's V, as the two columns' types need."""

    @model_validator(mode="after")
    def _check_value(self) -> Self:
        if self.rule not in _MEANING_OF_VALUE:
            if self.value is not None:
                rules = ", ".join(f"`{rule}`" for rule in _MEANING_OF_VALUE)
                raise InputError(f"`value` needs a `rule` that takes one: {rules}.")
        elif not self._value_fits():
            raise InputError(
                f"The rule `{self.rule}` needs `value`: {_MEANING_OF_VALUE[self.rule]}."
            )
        return self

    def _value_fits(self) -> bool:
        if self.value is None:
            return self.rule in _DEFAULT_VALUES
        if self.rule == "top_k":
            return self.value >= 1 and self.value == int(self.value)
        return self.rule == "threshold" or 0 < self.value <= 1

    def resolved(self, default_rule: Rule) -> "Selection":
        """This selection with its rule and value spelled out."""
        rule = self.rule or default_rule
        value = _DEFAULT_VALUES.get(rule) if self.value is None else self.value
        if (rule, value) == (self.rule, self.value):
            return self
        return Selection(rule=rule, value=value, max_correlation=self.max_correlation)


@dataclass(frozen=True)
class RankedFeatures:
    """All that a selection reads of the features, best first. `positions` are in the table."""

    positions: Indices
    categorical: Flags
    weights: Floats
    dropped_in: Indices
    q_values: Floats | None = None
    shortlisted: Flags | None = None
    validated_size: int | None = None


def apply_rule(selection: Selection, ranked: RankedFeatures) -> Flags:
    """Whether a resolved selection's rule keeps each feature."""
    rule, value, weights = selection.rule, selection.value or 0.0, ranked.weights
    assert rule is not None
    match rule:
        case "significant":
            if ranked.q_values is None:
                raise missing_evidence(rule)
            return ranked.q_values <= value
        case "shortlist":
            if ranked.shortlisted is None:
                raise missing_evidence(rule)
            return ranked.shortlisted
        case "cross_validated":
            if ranked.validated_size is None:
                raise missing_evidence(rule)
            return _best(ranked.validated_size, weights)
        case "survivors":
            return np.equal(ranked.dropped_in, 0)
        case "top_k":
            return _best(value, weights)
        case "top_fraction":
            return _best(max(1, value * len(weights)), weights)
        case "by_width":
            return _best(_share_by_width(len(weights)) * len(weights), weights)
        case "threshold":
            return weights >= value
        case "above_mean":
            return weights > float(weights.mean() + _ROUNDING * np.abs(weights).max())
        case "cumulative":
            shares, order = shares_of(weights), np.argsort(-weights, kind="stable")
            heavier = (np.cumsum(shares[order]) - shares[order])[order.argsort()]
            return (weights > 0) & (heavier < value * (1 - _ROUNDING))
        case "elbow":
            return weights > _weight_at_elbow(weights)
        case _:
            assert_never(rule)


def missing_evidence(rule: Rule) -> InputError:
    """The error for a rule that reads something the job does not compute."""
    needs = {
        "significant": "`significance` on",
        "shortlist": "`rank_by` set to `gain`",
        "cross_validated": "`validation`",
        "survivors": "the algorithm `turf`",
    }
    return InputError(f"The rule `{rule}` needs a job with {needs[rule]}. Add it, or change rule.")


def shares_of(weights: Floats) -> Floats:
    """The positive weights scaled to sum to 1. Where none is positive, equal shares."""
    positive = np.maximum(weights, 0)
    total = positive.sum()
    return positive / total if total > 0 else np.full(len(weights), 1 / len(weights))


def soft_factors(weights: Floats) -> Floats:
    """The weights rescaled to run from 0.5 to 1.5. Where all are equal, 1."""
    span = np.ptp(weights)
    return 0.5 + (weights - weights.min()) / span if span > 0 else np.ones(len(weights))


def _best(count: float, weights: Floats) -> Flags:
    return np.arange(len(weights)) < math.ceil(min(count, len(weights)) - _ROUNDING)


def _share_by_width(width: int) -> float:
    if width < 20:
        return 1.0
    return 0.5 if width <= 100 else 0.3


def _weight_at_elbow(weights: Floats) -> float:
    """The sorted weight that lies furthest below the line from the first to the last."""
    # Weights below zero are all noise, and their tail would tilt the line.
    curve = np.sort(np.maximum(weights, 0))[::-1]
    sag = np.linspace(curve[0], curve[-1], len(curve)) - curve
    return float(curve[sag.argmax()]) if sag.max() > _ROUNDING * curve[0] else 0.0

"""Decides which measures are findings, and words them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from relief_core.data.table import Flags, Floats
from relief_core.drift import shares
from relief_core.drift.deviation import Deviation
from relief_core.drift.measures import Measures
from relief_core.drift.options import DriftOptions
from relief_core.drift.pool import PooledRows
from relief_core.drift.reassignment import upper_tail
from relief_core.drift.report import Finding, FindingKind
from relief_core.drift.units import Units

# `min_change` is a share of at least this much of the strongest feature, or this missing rate.
LEAST_STRENGTH = 0.05
LEAST_RATE = 0.1
# A reversal turns at least this share of a feature's strength into its opposite.
LEAST_REVERSAL = 0.4
# When a feature's partner changes, so does its evidence in the pool. To be named, its strength
# must also differ between the sides by this many standard errors.
CLEAR_DIFFERENCE = 3


@dataclass(frozen=True)
class Judgement:
    """`weights` has a pair for each feature, like the measures, or is None if the window has none.

    `testable` tells whether there are enough units for reassignment to mean anything.
    """

    pool: PooledRows
    measures: Measures
    weights: Floats | None
    units: Units
    testable: bool
    options: DriftOptions

    @property
    def p_values(self) -> Floats:
        kinds = [self._change_p, self._missing_p, self._reversed_p, self._stuck_p]
        return np.asarray(np.min(kinds, axis=0, initial=1))

    @cached_property
    def findings(self) -> list[Finding]:
        """A feature gets the first kind that fits, because a cause comes before its effects."""
        kinds: dict[FindingKind, Flags] = {
            "column_absent": np.array([name in self.pool.absent for name in self.pool.names]),
            "constant": self._stuck_p <= self.options.alpha,
            "missing_rate": self._missing_rate_changed(),
        }
        if self.weights is not None:
            kinds["reversed"] = self._reversed()
            kinds["lost"], kinds["gained"] = self._moved(self.weights).T
        found: dict[int, Finding] = {}
        for kind, flags in kinds.items():
            for at in np.flatnonzero(flags).tolist():
                name = self.pool.names[at]
                message = f"'{name}' {self._describe(kind, at)}."
                found.setdefault(at, Finding(kind=kind, feature=name, message=message))
        return list(found.values())

    def deviation(self, kind: FindingKind, at: int) -> Deviation | None:
        """None if the window says nothing about it."""
        measures = self.measures[at]
        if kind == "constant":
            found = any(each.feature == self.pool.names[at] for each in self.findings)
            return Deviation(0) if measures["varies"] else Deviation(1) if found else None
        if kind == "missing_rate":
            rates, counts = measures["missing"], [self.units.before, self.units.after]
            return Deviation(
                float(np.ptp(rates)), float(np.sqrt((rates * (1 - rates) / counts).sum()))
            )
        sign = 1 if kind == "gained" else -1
        if self.weights is not None and self.options.threshold is not None and kind != "reversed":
            return Deviation(sign * float(np.diff(self.weights[at])[0]))
        if self.weights is None or not self.testable:
            return None
        before, after = measures["strength"].tolist()
        if kind == "reversed":
            error = np.hypot(measures["strength_error"][0], measures["cross_error"])
            return Deviation(before - float(measures["cross"]), float(error))
        return Deviation(sign * (after - before), float(np.linalg.norm(measures["strength_error"])))

    @property
    def _change_p(self) -> Floats:
        """Noise moves when real signal does, so a feature that never matters has not changed."""
        p_values = self.measures["change_p"] / shares.REASSIGNMENT
        return np.where(self.measures["relevant"].any(axis=1), p_values, 1)

    @property
    def _missing_p(self) -> Floats:
        return np.asarray(self.measures["missing_p"] / shares.REASSIGNMENT)

    @property
    def _stuck_p(self) -> Floats:
        return np.asarray(self.measures["stuck_p"] * len(self.measures) / shares.CONSTANT)

    @property
    def _reversed_p(self) -> Floats:
        eligible = self.measures["relevant"].all(axis=1) & self.testable
        t = -self.measures["cross"] / (self.measures["cross_error"] + 1e-12)
        tail = upper_tail(t, self.units.after)
        return np.where(eligible, tail * eligible.sum() / shares.REVERSED, 1)

    def _missing_rate_changed(self) -> Flags:
        rates = self.measures["missing"]
        # From 90% to 99% missing is as large a change as from 10% to 1%.
        scale = np.maximum(np.minimum(rates.max(axis=1), 1 - rates.min(axis=1)), LEAST_RATE)
        large = np.ptp(rates, axis=1) >= self.options.min_change * scale
        return np.asarray(large & (self._missing_p <= self.options.alpha))

    def _reversed(self) -> Flags:
        """The window's rows agree with each other, but contradict the baseline's."""
        least = np.maximum(
            LEAST_REVERSAL * self.measures["strength"].mean(axis=1),
            self.options.min_change * self._least_strength,
        )
        large = -self.measures["cross"] >= least
        return np.asarray(large & (self._reversed_p <= self.options.alpha))

    def _moved(self, weights: Floats) -> Flags:
        """Whether each feature matters more on the baseline's side, and on the window's."""
        if self.options.threshold is not None:
            large = weights - weights[:, ::-1] >= self.options.threshold
            return large & self.measures["relevant"].any(axis=1, keepdims=True)
        strength = np.maximum(self.measures["strength"], 0)
        least = np.maximum(
            self.options.min_change * np.maximum(strength, self._least_strength),
            CLEAR_DIFFERENCE * np.linalg.norm(self.measures["strength_error"], axis=1)[:, None],
        )
        large = strength - strength[:, ::-1] >= least
        higher = self.measures["change_t"][:, None] * [-1, 1] > 0
        significant = self._change_p[:, None] <= self.options.alpha
        return np.asarray(self.measures["relevant"] & large & higher & significant)

    @property
    def _least_strength(self) -> float:
        return LEAST_STRENGTH * float(self.measures["strength"].max())

    def _describe(self, kind: FindingKind, at: int) -> str:
        match kind:
            case "column_absent":
                return "is in the baseline but not in the window"
            case "constant":
                return "varies in the baseline but holds one value in the window"
            case "missing_rate":
                before, after = self.measures["missing"][at]
                return (
                    f"is missing in {after:.1%} of the rows, against {before:.1%} in the baseline"
                )
            case "reversed":
                return f"still matters, but bears on '{self.pool.request.target}' the opposite way"
            case _:
                return self._describe_move(kind == "gained", at)

    def _describe_move(self, gained: bool, at: int) -> str:
        said = f"matters {'more' if gained else 'less'} than in the baseline"
        before, after = (0, 0) if self.weights is None else self.weights[at]
        if (after > before) == gained:
            return f"{said}: its weight went from {before:.3g} to {after:.3g}"
        return f"{said}, although its weight, which is noisier than the test, does not show it"

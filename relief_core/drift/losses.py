"""How far a prediction is from the target, in units of the baseline's own variation.

So always guessing the baseline's mean loses 1 there, and skill is 1 less the mean loss.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from relief_core.data.table import Floats, Table
from relief_core.drift.alignment import concatenate
from relief_core.errors import InputError
from relief_core.preparation.target import Task

# An error counts as at most this many standard deviations, so that one outlier decides nothing.
LARGEST_ERROR = 5
LARGEST = 1e100


@dataclass(frozen=True)
class Loss:
    """`baseline` holds the baseline's targets: numbers, or the codes of classes.

    Neighbours' votes count by `trust`, and the baseline's mean by the rest.
    """

    task: Task
    baseline: Floats
    trust: float = 1.0

    def fitted(self, neighbours: Any) -> "Loss":
        """With the trust that suits the baseline's `neighbours` best. The loss is a parabola."""
        votes = self.votes(neighbours)
        none, half, full = (
            replace(self, trust=trust).of_votes(votes, self.baseline).mean()
            for trust in (0, 0.5, 1)
        )
        curvature = max(4 * (none - 2 * half + full), 1e-12)
        return replace(self, trust=float(np.clip(0.5 + (none - full) / curvature, 0, 1)))

    @cached_property
    def shares(self) -> Floats:
        return np.bincount(self.baseline.astype(np.intp)) / len(self.baseline)

    @cached_property
    def centre_and_unit(self) -> tuple[float, float]:
        size = float(abs(self.baseline).max()) or 1
        return size * (self.baseline / size).mean(), size * (self.baseline / size).std() or size

    def standard(self, values: Floats) -> Floats:
        centre, unit = self.centre_and_unit
        with np.errstate(over="ignore"):
            return np.clip(values / unit - centre / unit, -LARGEST, LARGEST)

    def votes(self, neighbours: Any) -> Any:
        """What neighbours predict: a standardised number, or sparse shares of the classes."""
        if self.task == "regression":
            return neighbours @ self.standard(self.baseline)
        return neighbours @ one_hot(self.baseline, len(self.shares))

    def of_votes(self, votes: Any, targets: Floats) -> Floats:
        """Squared errors. For classes that is Brier's score, in which a new class has no votes."""
        if self.task == "regression":
            return self.of_numbers(self.trust * votes, targets)
        truth, trust, prior = (
            one_hot(targets, votes.shape[1]),
            self.trust,
            (1 - self.trust) * self.shares,
        )
        right = trust * votes.multiply(truth).sum(axis=1) + truth @ prior
        squares = (
            trust**2 * votes.power(2).sum(axis=1) + 2 * trust * (votes @ prior) + prior @ prior
        )
        return np.asarray((1 - 2 * right + squares) / self.impurity)

    def of_numbers(self, standardised: Floats, targets: Floats) -> Floats:
        errors: Floats = abs(standardised - self.standard(targets))
        return np.minimum(errors, LARGEST_ERROR) ** 2

    @property
    def impurity(self) -> float:
        return float(1 - self.shares @ self.shares) or 1


def one_hot(codes: Floats, n_classes: int) -> Any:
    rows = np.flatnonzero(codes < n_classes)
    where = rows, codes[rows].astype(np.intp)
    return sparse.csr_array((np.ones(len(rows)), where), (len(codes), n_classes))


@dataclass(frozen=True)
class Predictions:
    """A column with a model's output: numbers, classes, or the chance of the class `positive`."""

    name: str
    target: str
    loss: Loss
    positive: int | None = None

    @classmethod
    def of(cls, baseline: Table, name: str, target: str, loss: Loss) -> "Predictions":
        """Works out from the baseline what the column holds."""
        position = baseline.positions[name]
        values = baseline.column(position)
        known = ~np.isnan(values)
        values, numeric, plain = (
            values[known],
            position not in baseline.levels,
            cls(name, target, loss),
        )
        if len(values) and loss.task == "regression" and numeric:
            return plain
        if len(values) and loss.task == "classification":
            spelled = (plain._classes(baseline)[known] < len(loss.shares)).mean() > 0.5
            if spelled and not (numeric and ((values > 0) & (values < 1)).any()):
                return plain
            if numeric and len(loss.shares) == 2 and ((values >= 0) & (values <= 1)).all():
                follows = (values - values.mean()) @ loss.baseline[known] >= 0
                return cls(name, target, loss, int(follows))
        wanted = "numbers" if loss.task == "regression" else "classes, or the chance of one of two"
        raise InputError(
            f"`prediction` names '{name}', which in the baseline does not predict '{target}'. "
            f"It must hold {wanted}."
        )

    def losses(self, table: Table) -> Floats:
        """NaN for a row with no prediction."""
        values, targets = table.dense([table.positions[self.name], table.positions[self.target]]).T
        if self.loss.task == "regression":
            return self.loss.of_numbers(self.loss.standard(values), targets)
        if self.positive is None:
            # Guessing classes in their proportions loses 1, so the skill is like Cohen's kappa.
            errors = np.where(np.isnan(values), np.nan, self._classes(table) != targets)
        else:
            errors = 2 * (values.clip(0, 1) - (targets == self.positive)) ** 2
        return np.asarray(errors / self.loss.impurity)

    def _classes(self, table: Table) -> Floats:
        column = table.take_columns([table.positions[self.name]])
        as_target = Table([self.target], column.values, column.levels)
        return concatenate([as_target], table.take_columns([table.positions[self.target]])).column(
            0
        )

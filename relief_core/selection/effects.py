"""Which way the target goes as a feature does, in a few points and one sentence."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from pydantic import JsonValue

from relief_core.data.coding import mid_ranks
from relief_core.data.display import show_number, show_range
from relief_core.data.model import Model, for_example
from relief_core.data.table import Floats, Indices
from relief_core.preparation.prepared import Prepared
from relief_core.preparation.target import Target

EffectShape: TypeAlias = Literal["rises", "falls", "curved", "by_category", "in_combination"]

NUMERIC_POINTS, CATEGORY_POINTS = 5, 8
# A step against the trend is a curve past this share of the range, and this many standard errors.
TURN_SHARE, TURN_ERRORS = 0.2, 2.5

_POINT: JsonValue = {"at": "0 to 6", "target": 0.53, "rows": 1481}


class EffectPoint(Model):
    """The target where the feature has some values."""

    model_config = for_example(_POINT)

    at: str
    """A value, a range of them, `other` for the rarer categories, or `missing`."""
    target: float
    """The rate of `of_class`, or else the mean of the target."""
    rows: int
    """How many rows it rests on."""


class Effect(Model):
    """How the target goes with one feature, with no other held fixed."""

    model_config = for_example(
        {
            "shape": "falls",
            "sentence": "'churn' = 'Yes' falls from 53% to 7% as 'tenure' rises.",
            "of_class": "Yes",
            "points": [_POINT, {"at": "61 to 72", "target": 0.07, "rows": 1407}],
        }
    )

    shape: EffectShape
    """`in_combination` means that the feature says little alone, and matters with others."""
    sentence: str
    """The effect in plain words."""
    of_class: str | None
    """The class whose rate the points hold. Null where they hold a mean, as for grades."""
    points: list[EffectPoint]
    """Numbers in rising order, and categories commonest first."""


def find_effect(prepared: Prepared, feature: int, target_name: str, joint: bool) -> Effect:
    """`joint` says that the feature matters mostly together with others."""
    position, categorical = int(prepared.columns[feature]), bool(prepared.categorical[feature])
    cells = prepared.table.column(position)
    bins, labels = (_categories if categorical else _ranges)(prepared, position, cells)
    ordered = 0 if categorical else len(labels)
    if (missing := np.isnan(cells)).any():
        bins[missing], labels = len(labels), [*labels, "missing"]
    curve = _Curve.of(prepared.target, bins, labels)

    shape: EffectShape = "in_combination" if joint else curve.shape(ordered)
    subject = f"'{target_name}'" + ("" if curve.of_class is None else f" = '{curve.of_class}'")
    points = [
        EffectPoint(at=label, target=mean, rows=rows)
        for label, mean, rows in zip(labels, curve.means.tolist(), curve.rows.tolist(), strict=True)
    ]
    sentence = curve.sentence(shape, subject, f"'{prepared.names[feature]}'", ordered)
    return Effect(shape=shape, sentence=sentence, of_class=curve.of_class, points=points)


def _ranges(prepared: Prepared, position: int, cells: Floats) -> tuple[Indices, list[str]]:
    """Each row's bin, and the bins' names. Bins hold about equal numbers of rows."""
    values, counts = np.unique(cells[cells == cells], return_counts=True)
    firsts = np.arange(len(values))
    if len(values) > CATEGORY_POINTS:
        firsts = np.flatnonzero(
            np.diff((mid_ranks(counts) * NUMERIC_POINTS).astype(int), prepend=-1)
        )
    lows, highs = values[firsts].tolist(), values[np.append(firsts[1:], len(values)) - 1].tolist()
    labels = [show_range(prepared.table, position, *ends) for ends in zip(lows, highs, strict=True)]
    return values[firsts[1:]].searchsorted(cells, side="right"), labels


def _categories(prepared: Prepared, position: int, cells: Floats) -> tuple[Indices, list[str]]:
    values, counts = np.unique(cells[cells == cells], return_counts=True)
    order = np.argsort(-counts, kind="stable")
    named = order if len(order) <= CATEGORY_POINTS + 1 else order[:CATEGORY_POINTS]
    labels = [show_range(prepared.table, position, each, each) for each in values[named].tolist()]
    bins = np.minimum(order.argsort(), len(named))[values[:-1].searchsorted(cells)]
    return bins, labels + ["other"] * (len(named) < len(order))


@dataclass(frozen=True)
class _Curve:
    """The target's `means` in each bin; and from 0 to 1, its `levels` and their errors."""

    labels: list[str]
    rows: Indices
    means: Floats
    levels: Floats
    errors: Floats
    of_class: str | None

    @classmethod
    def of(cls, target: Target, bins: Indices, labels: list[str]) -> "_Curve":
        rows, values, scaled, of_class = np.bincount(bins), target.values, target.unit_values, None
        if target.task == "classification":
            shown = _shown_class(target, bins, rows)
            values = scaled = (target.classes == shown) * 1.0
            of_class = target.labels[shown]
            if (grades := _grades(target)) and _moves(grades.unit_values, bins) > _moves(
                scaled, bins
            ):
                values, scaled, of_class = grades.values, grades.unit_values, None
        means, levels = np.array(
            [np.bincount(bins, each / rows[bins]) for each in (values, scaled)]
        )
        return cls(labels, rows, means, levels, scaled.std() / rows**0.5, of_class)

    def shape(self, ordered: int) -> EffectShape:
        """The first `ordered` bins are ranges of a number."""
        means = self.levels[:ordered]
        # Where being missing says far more than the values do, it is what there is to tell.
        if ordered < 2 or np.ptp(means) < TURN_SHARE * np.ptp(self.levels):
            return "by_category"
        direction = 1 if means[-1] >= means[0] else -1
        falls = np.triu(np.subtract.outer(means, means) * direction)
        doubt = TURN_ERRORS * np.hypot.outer(self.errors[:ordered], self.errors[:ordered])
        if (falls > np.maximum(doubt, TURN_SHARE * np.ptp(means))).any():
            return "curved"
        return "rises" if direction > 0 else "falls"

    def sentence(self, shape: EffectShape, subject: str, name: str, ordered: int) -> str:
        if shape == "in_combination":
            return f"{name} says little about {subject} alone, and matters with other columns."
        if shape in ("rises", "falls"):
            first, last = self._show(0), self._show(ordered - 1)
            return f"{subject} {shape} from {first} to {last} as {name} rises."
        # The points that are surely high and low are quoted, not those that rest on a few rows.
        end = ordered if shape == "curved" else None
        means, doubts = self.levels[:end], self.errors[:end] * TURN_ERRORS
        high = int((means - doubts).argmax())
        low = int(np.where(np.arange(len(means)) == high, np.inf, means + doubts).argmin())
        low, high = sorted((low, high), key=lambda point: means[point])
        return (
            f"{subject} is highest ({self._show(high)}) where {name} is {self.labels[high]}, "
            f"and lowest ({self._show(low)}) where it is {self.labels[low]}."
        )

    def _show(self, point: int) -> str:
        mean = float(self.means[point])
        if self.of_class is None:
            return show_number(mean)
        return f"{mean:.0%}" if np.ptp(self.levels) >= 0.1 else f"{mean * 100:.3g}%"


def _shown_class(target: Target, bins: Indices, rows: Indices) -> int:
    """Of two classes the affirmative or else the rarer, and of more the one that moves most."""
    count, sizes = len(target.labels), np.bincount(target.classes)
    if count == 2:
        return target.positive_class
    table = np.bincount(bins * count + target.classes, minlength=len(rows) * count)
    excess = table.reshape(-1, count) - np.outer(rows, sizes / len(bins))
    return int((np.square(excess) / rows[:, None]).sum(axis=0).round(9).argmax())


def _grades(target: Target) -> Target | None:
    """Classes that are numbers may be grades, whose mean says more than any one's rate."""
    if len(target.labels) < 3 or not all(
        label.isascii() and label.isdecimal() for label in target.labels
    ):
        return None
    return Target("regression", np.array(target.labels, np.float64)[target.classes])


def _moves(values: Floats, bins: Indices) -> float:
    """The share of the variation that lies between the bins."""
    centred = values - values.mean()
    return float((np.bincount(bins, centred) ** 2 / np.bincount(bins)).sum() / (centred @ centred))

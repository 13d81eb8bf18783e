"""The algorithms that run another one many times, to see through thousands of noise features."""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

from relief_core.algorithms.base import Algorithm, NeighbourRule, Scores, best_first, tagged_union
from relief_core.algorithms.nearest import Auto
from relief_core.data.names import take_names
from relief_core.data.notes import Note
from relief_core.data.table import Indices
from relief_core.engine.options import Options
from relief_core.engine.space import Space
from relief_core.errors import InputError
from relief_core.preparation.target import Target
from relief_core.runtime.run import Run

if TYPE_CHECKING:
    AnyRule = Algorithm
else:
    AnyRule = tagged_union(NeighbourRule)


class _Wrapper(Algorithm):
    base: AnyRule = Auto(name="auto")
    """The algorithm that scores each round. An option may be set here or on the wrapper."""

    @property
    def rule(self) -> Algorithm:
        return self.base

    def resolve(self, target: Target) -> Algorithm:
        options = {name: self._option(name) for name in Options.model_fields}
        base = self.base.model_copy(update=options)
        return self.model_copy(update=options | {"base": base.resolve(target)})

    def _option(self, name: str) -> object:
        default = Options.model_fields[name].default
        outer, inner = getattr(self, name), getattr(self.base, name)
        if default not in (outer, inner) and outer != inner:
            raise InputError(f"`{self.name}` and its `base` disagree on `{name}`. Set it once.")
        return inner if outer == default else outer

    def _weigh_some(
        self, features: Indices, space: Space, target: Target, names: Sequence[str], run: Run
    ) -> Scores:
        return self.base.weigh(space.select(features), target, [names[f] for f in features], run)


class TuRF(_Wrapper):
    """Drops the worst features and scores again, so that noise stops blurring the distances."""

    name: Literal["turf"] = Field(description="The algorithm.")
    drop: float = Field(default=0.5, gt=0, lt=1)
    """The share of the remaining features that each round removes; at least one goes."""
    keep: int = Field(default=10, ge=1)
    """How many features survive."""

    def _widths(self, n_features: int) -> list[int]:
        widths = [n_features]
        while widths[-1] > self.keep:
            # Rounding first keeps 0.3 x 10 from becoming 4.
            share = math.ceil(round((1 - self.drop) * widths[-1], 9))
            widths.append(max(self.keep, min(share, widths[-1] - 1)))
        return widths

    def seconds(self, target: Target, n_features: int) -> float:
        widths = self._widths(n_features)
        return len(widths) * self.base.seconds(target, sum(widths) // len(widths))

    def weigh(self, space: Space, target: Target, names: Sequence[str], run: Run) -> Scores:
        widths = self._widths(space.n_features)
        progress = [work / sum(widths) for work in accumulate(widths, initial=0)]
        weights, dropped_in = np.zeros(space.n_features), np.zeros(space.n_features, np.intp)
        alive = np.arange(space.n_features)
        for number, survivors in enumerate([*widths[1:], widths[-1]], 1):
            part = run.part(progress[number - 1], progress[number])
            scores = self._weigh_some(alive, space, target, names, part)
            weights[alive] = scores.weights
            ranked = alive[best_first(scores.weights, take_names(names, alive))]
            dropped_in[ranked[survivors:]] = number
            alive = np.sort(ranked[:survivors])
        return Scores(weights, scores.notes, dropped_in)


class VLS(_Wrapper):
    """Scores random subsets of the features; each feature keeps its best weight."""

    name: Literal["vls"] = Field(description="The algorithm.")
    subset_size: int | None = Field(default=None, ge=1)
    """Features in each subset. By default a quarter of them, and at least 5."""
    n_subsets: int = Field(default=40, ge=1, le=1_000_000)
    """How many subsets to score. More are added if these would not cover every feature."""

    def _shape(self, n_features: int) -> tuple[int, int]:
        """How many subsets there are, and their size."""
        size = min(self.subset_size or max(5, math.ceil(n_features / 4)), n_features)
        count = max(self.n_subsets, math.ceil(n_features / size))
        return (1 if size == n_features else count), size

    def _subsets(self, n_features: int, size: int) -> Iterator[Indices]:
        """Deals out one shuffle of the features after another; a short last hand wraps around."""
        random = np.random.default_rng(self.random_state)
        while True:
            shuffled = random.permutation(n_features)
            for start in range(0, n_features, size):
                yield np.sort(shuffled.take(np.arange(start, start + size), mode="wrap"))

    def seconds(self, target: Target, n_features: int) -> float:
        count, size = self._shape(n_features)
        return count * self.base.seconds(target, size)

    def weigh(self, space: Space, target: Target, names: Sequence[str], run: Run) -> Scores:
        count, size = self._shape(space.n_features)
        weights = np.full(space.n_features, -np.inf)
        for number, subset in enumerate(islice(self._subsets(space.n_features, size), count)):
            part = run.part(number / count, (number + 1) / count)
            scores = self._weigh_some(subset, space, target, names, part)
            weights[subset] = np.maximum(weights[subset], scores.weights)
        return Scores(weights, scores.notes)


class Iterative(_Wrapper):
    """Feeds the weights back into the distance until they settle."""

    name: Literal["iterative"] = Field(description="The algorithm.")
    max_iter: int = Field(default=10, ge=1, le=1_000)
    """The most rounds of scoring, the first included."""
    tolerance: float = Field(default=1e-3, ge=0)
    """Stop once no weight moves this much in a round."""

    def seconds(self, target: Target, n_features: int) -> float:
        return self.max_iter * self.base.seconds(target, n_features)

    def weigh(self, space: Space, target: Target, names: Sequence[str], run: Run) -> Scores:
        emphasis, previous = np.ones(space.n_features), np.full(space.n_features, np.inf)
        for number in range(self.max_iter):
            part = run.part(number / self.max_iter, (number + 1) / self.max_iter)
            scores = self.base.weigh(space.emphasised(emphasis), target, names, part)
            # A weight that is 0 but for rounding would otherwise decide the distance of two rows
            # that share no other feature.
            emphasis = np.where(scores.weights > 1e-12, scores.weights, 0)
            if abs(scores.weights - previous).max() < self.tolerance or not emphasis.any():
                return Scores(scores.weights, scores.notes, iterations=number + 1)
            previous = scores.weights
        message = f"The weights still moved after {self.max_iter} rounds; these are the last."
        notes = [*scores.notes, Note(code="not_converged", message=message)]
        return Scores(scores.weights, notes, iterations=self.max_iter)

"""What an algorithm declares, and the register of those declared."""

import operator
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from inspect import get_annotations
from typing import Annotated, Any, ClassVar, TypeAlias, get_args

import numpy as np
from pydantic import Field

from relief_core.algorithms.sampling import estimate, sample_size
from relief_core.data.names import sorted_by_name
from relief_core.data.notes import Note
from relief_core.data.table import Floats, Indices, ratio
from relief_core.engine.options import Options
from relief_core.engine.search import TargetRows
from relief_core.engine.space import Space
from relief_core.errors import InputError
from relief_core.preparation.target import Target, Task
from relief_core.runtime.cost import radius_seconds
from relief_core.runtime.run import Run

ALGORITHMS: dict[str, type["Algorithm"]] = {}

# Weights this close are equal: the order in which threads add up must not decide a rank.
RANK_DECIMALS = 12

Scorer: TypeAlias = Callable[[TargetRows, Run], Floats]


@dataclass(frozen=True)
class Scores:
    """One weight per feature. `dropped_in` is the round that removed it, or 0."""

    weights: Floats
    notes: Sequence[Note] = ()
    dropped_in: Indices | None = None
    iterations: int = 1


class Algorithm(Options):
    """Parameters, and the way from a scaled table to weights."""

    tasks: ClassVar[tuple[Task, ...]] = ("classification", "regression")

    name: str

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        """Registers this package's declarations. A user's subclass changes nothing."""
        if cls.__module__.startswith(f"{__package__}.") and "name" in get_annotations(cls):
            (name,) = get_args(cls.model_fields["name"].annotation)
            if ALGORITHMS.setdefault(name, cls) is not cls:
                raise TypeError(f"{ALGORITHMS[name].__name__} already has the name {name!r}.")

    @property
    def rule(self) -> "Algorithm":
        """The algorithm that chooses neighbours: this one, or the one it wraps."""
        return self

    def resolve(self, target: Target) -> "Algorithm":
        """What will run for this target, with nothing left open."""
        return self

    @abstractmethod
    def weigh(self, space: Space, target: Target, names: Sequence[str], run: Run) -> Scores: ...

    @abstractmethod
    def seconds(self, target: Target, n_features: int) -> float:
        """Roughly how long `weigh` takes on one core."""


class NeighbourRule(Algorithm):
    """An algorithm that is a mean, over target rows, of differences to chosen neighbours."""

    @abstractmethod
    def scorer(self, space: Space, target: Target, run: Run) -> Scorer:
        """Sets up the search once, for however many samples of target rows follow."""

    @abstractmethod
    def seconds_per_row(self, target: Target, n_features: int) -> float: ...

    def weigh(self, space: Space, target: Target, names: Sequence[str], run: Run) -> Scores:
        scorer = self.scorer(space, target, run.part(0, 0))
        return Scores(*estimate(scorer, target, self, run))

    def seconds(self, target: Target, n_features: int) -> float:
        return sample_size(self, target.n_rows) * self.seconds_per_row(target, n_features)

    def class_factors(self, classes: Indices) -> Floats:
        """How much one row of each class counts; the mean over rows is 1."""
        sizes = np.bincount(classes)
        if self.class_weight == "prior":
            return np.ones(len(sizes))
        return len(classes) / (len(sizes) * sizes)

    def refuse_balancing(self, target: Target) -> None:
        if self.class_weight == "balanced" and target.task == "regression":
            raise InputError(
                f"`class_weight` means nothing to `{self.name}` on a regression target. "
                "Leave it out, or use `binned_relieff`."
            )


class HitMissRule(NeighbourRule):
    """A rule that reads all of a row's distances, and suits classes and numbers alike."""

    def resolve(self, target: Target) -> Algorithm:
        self.refuse_balancing(target)
        return self

    def seconds_per_row(self, target: Target, n_features: int) -> float:
        return radius_seconds(target.n_rows, n_features)

    def hit_labels(self, target: Target) -> tuple[Floats, float]:
        """Two rows are hits when these labels are less than this far apart."""
        if target.task == "classification":
            return target.values, 0.5
        return target.unit_values, float(target.unit_values.std(ddof=1))

    def row_weights(self, target: Target) -> Floats:
        if target.task == "classification":
            return self.class_factors(target.classes)[target.classes]
        return np.ones(target.n_rows)


def miss_less_hit(priors: Floats, own_classes: Indices) -> Floats:
    """Per class and row: -1 for its own class, and for the others `priors`, scaled to sum 1."""
    is_hit = np.arange(len(priors))[:, None] == own_classes
    misses = priors * ~is_hit
    return np.asarray(ratio(misses, misses.sum(axis=0)) - is_hit)


def tagged_union(family: type[Algorithm]) -> Any:
    """The type of any declared algorithm of this family, told apart by `name`."""
    members = [member for member in ALGORITHMS.values() if issubclass(member, family)]
    return Annotated[reduce(operator.or_, members), Field(discriminator="name")]


def best_first(weights: Floats, names: Sequence[str], rounds: Indices | None = None) -> Indices:
    """Positions by falling weight, then by name. A feature ranks below all that outlasted it."""
    keys = [-weights.round(RANK_DECIMALS)]
    if rounds is not None:
        keys.append(np.where(rounds == 0, -np.inf, -rounds))
    order = keys[0].argsort() if rounds is None else np.lexsort(keys)
    ranked = keys[0][order]
    if (tied := ranked[1:] == ranked[:-1]).any():
        by_name = sorted_by_name(names, order[np.append(tied, False) | np.append(False, tied)])
        name_ranks = np.zeros(len(weights), np.intp)
        name_ranks[by_name] = np.arange(len(by_name))
        order = np.lexsort([name_ranks, *keys])
    return order

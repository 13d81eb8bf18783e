"""Made-up tables in which it is known which features matter."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from relief_core.data.table import Floats, Indices, Table
from relief_core.job.request import ScoreRequest


@dataclass(frozen=True)
class Draw:
    """The first `real` features matter, and the others are independent of the target."""

    features: Floats
    target: Floats | Indices
    real: int = 0
    categorical: list[int] = field(default_factory=list)
    groups: Indices | None = None

    @property
    def names(self) -> list[str]:
        return [f"x{feature}" for feature in range(self.features.shape[1])]

    def job(self) -> tuple[Table, ScoreRequest]:
        """The table, and a request with every option at its default."""
        labels = {"y": self.target} | ({} if self.groups is None else {"g": self.groups})
        names, cells = self.names, np.column_stack([self.features, *labels.values()])
        request = ScoreRequest(
            target="y",
            categorical=[names[feature] for feature in self.categorical],
            group=None if self.groups is None else "g",
        )
        return Table([*names, *labels], cells.astype(np.float64)), request


def coin(rng: Generator, n_rows: int) -> Indices:
    return rng.permutation(n_rows) % 2


def class_of_8(rng: Generator) -> Indices:
    return (rng.permutation(400) < 8).astype(np.intp)


def wander(rng: Generator, n_rows: int, count: int, correlation: float = 0.9) -> Floats:
    """Independent autoregressive series of unit variance."""
    shocks = rng.normal(size=(n_rows + 500, count)) * np.sqrt(1 - correlation**2)
    return np.asarray(lfilter([1], [1, -correlation], shocks, axis=0)[500:])


def plain(rng: Generator, n_rows: int = 400) -> Draw:
    return Draw(rng.normal(size=(n_rows, 20)), coin(rng, n_rows))


def mixed(rng: Generator) -> Draw:
    categories = rng.integers(0, [2, 2, 3, 4, 6, 12, 40], size=(400, 7))
    numbers = [rng.normal(size=(400, 5)), rng.lognormal(size=(400, 4)), rng.poisson(1, (400, 4))]
    features = np.hstack([categories, *numbers])
    features[rng.random(features.shape) < 0.05] = np.nan
    return Draw(features, rng.integers(0, 3, 400), categorical=list(range(7)))


def regression(rng: Generator) -> Draw:
    return Draw(rng.normal(size=(400, 20)), rng.normal(size=400))


def rare_class(rng: Generator) -> Draw:
    return Draw(rng.normal(size=(400, 20)), class_of_8(rng))


def triplicated(rng: Generator, discrete: bool = False) -> Draw:
    features = rng.integers(0, 2, (200, 6)) * 1.0 if discrete else rng.normal(size=(200, 20))
    rows = rng.permutation(600) // 3
    return Draw(features[rows], coin(rng, 200)[rows])


def autocorrelated(rng: Generator, binary: bool = True, correlation: float = 0.9) -> Draw:
    series = wander(rng, 600, 21, correlation)
    return Draw(series[:, 1:], series[:, 0] > 0 if binary else series[:, 0])


def change_point(rng: Generator) -> Draw:
    """The target changes once, so the file is in time order and sorted by class too."""
    return Draw(wander(rng, 600, 20), np.arange(600) >= rng.integers(150, 450))


def replicated(rng: Generator) -> Draw:
    """Five measurements of the target at each of 100 settings."""
    features = rng.normal(size=(100, 20))[rng.permutation(500) // 5]
    return Draw(features, features[:, 0] + rng.normal(size=500) / 3, real=1)


def grouped(rng: Generator, count: int) -> Draw:
    groups = rng.integers(0, count, 600)
    cells = rng.normal(size=(count, 21))[groups] + rng.normal(size=(600, 21)) / 2
    return Draw(cells[:, 1:], cells[:, 0] > np.median(cells[:, 0]), groups=groups)


def heavy_tails(rng: Generator, count: int, binary: bool = True) -> Draw:
    """Rare flags, skewed numbers and mostly zero counts, against a rare class or skewed amounts."""
    shape = (400, count // 3)
    flags = rng.random(shape) < rng.uniform(0.005, 0.05, shape[1])
    amounts = rng.lognormal(size=shape) * (rng.random(shape) < 0.1)
    features = np.hstack([flags, rng.lognormal(0, 1.5, shape), amounts])
    target = class_of_8(rng) if binary else rng.lognormal(0, 1.5, 400)
    return Draw(features, target, categorical=list(range(shape[1])))


def readings(rng: Generator, binary: bool = True, correlated: bool = False) -> Draw:
    """Six noisy readings of the target's hidden cause, then six irrelevant columns."""
    cause, other = rng.normal(size=(2, 1500, 1))
    noise = rng.normal(size=(1500, 12))
    irrelevant = other + noise[:, 6:] / 2 if correlated else noise[:, 6:]
    features = np.hstack([cause + noise[:, :6] / 2, irrelevant])
    target = cause[:, 0] + rng.normal(size=1500) / 2
    return Draw(features, target > 0 if binary else target, real=6)


def parity(rng: Generator, n_rows: int, count: int, order: int = 2, timed: bool = False) -> Draw:
    """The target is the parity of `order` signs, with a tenth of the labels flipped."""
    features = wander(rng, n_rows, count, 0.9 if timed else 0)
    odd = (features[:, :order] > 0).sum(axis=1) % 2
    return Draw(features, odd ^ (rng.random(n_rows) < 0.1), real=order)


@dataclass(frozen=True)
class Case:
    """`most_false` bounds the false discovery rate: for pure noise, the share of draws that
    select anything. `fewest_kept` is the least mean number of real features selected."""

    name: str
    draw: Callable[[Generator], Draw]
    most_false: float
    fewest_kept: float = 0
    slow: bool = False


CASES = [
    Case("Noise, 400 x 20", plain, 0.10),
    Case("Noise, 40 x 20", partial(plain, n_rows=40), 0.10),
    Case("Noise of mixed types with gaps, 3 classes", mixed, 0.10),
    Case("Noise, regression", regression, 0.10),
    Case("Noise, a class of 8 in 400", rare_class, 0.10),
    Case("Noise, every row three times", triplicated, 0.10),
    Case(
        "Noise, every row three times, 6 binary columns", partial(triplicated, discrete=True), 0.1
    ),
    Case("Noise autocorrelated at 0.9, classes", autocorrelated, 0.15),
    Case("Noise autocorrelated at 0.9, regression", partial(autocorrelated, binary=False), 0.15),
    Case("Noise autocorrelated at 0.5", partial(autocorrelated, correlation=0.5), 0.15),
    Case("Noise autocorrelated at 0.99", partial(autocorrelated, correlation=0.99), 0.15),
    Case("Noise autocorrelated at 0.9, one change of class", change_point, 0.15),
    Case("Noise in 5 groups", partial(grouped, count=5), 0.10),
    Case("Noise in 60 groups", partial(grouped, count=60), 0.10),
    Case(
        "Heavy-tailed noise, 400 x 300, skewed target",
        partial(heavy_tails, count=300, binary=False),
        0.10,
    ),
    Case(
        "Heavy-tailed noise, 400 x 1,500, a class of 8",
        partial(heavy_tails, count=1500),
        0.10,
        slow=True,
    ),
    Case(
        "Heavy-tailed noise, 400 x 21,000, a class of 8",
        partial(heavy_tails, count=21_000),
        0.10,
        slow=True,
    ),
    Case("One cause, five replicates of each setting", replicated, 0.08, 0.9),
    Case("Six readings of one cause, classes", readings, 0.05, 5),
    Case("Six readings, regression", partial(readings, binary=False), 0.05, 5),
    Case("Six readings, correlated noise, classes", partial(readings, correlated=True), 0.15, 5),
    Case(
        "Six readings, correlated noise, regression",
        partial(readings, binary=False, correlated=True),
        0.15,
        5,
    ),
    Case("XOR of 2, 200 x 10", partial(parity, n_rows=200, count=10), 0.08, 1.8),
    Case("XOR of 2, 1,000 x 200", partial(parity, n_rows=1000, count=200), 0.08, 1.8),
    Case("XOR of 3, 1,000 x 20", partial(parity, n_rows=1000, count=20, order=3), 0.08, 2.7),
    Case("XOR of 4, 2,000 x 10", partial(parity, n_rows=2000, count=10, order=4), 0.08, 3.6),
    Case(
        "XOR of 2 autocorrelated at 0.9, 1,000 x 10",
        partial(parity, n_rows=1000, count=10, timed=True),
        0.15,
        1.8,
    ),
]

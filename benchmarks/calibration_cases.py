"""Made-up tables in which it is known which features matter."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter
from scipy.special import expit

from relief_core.data.table import Floats, Indices, Table
from relief_core.job.request import ScoreRequest


@dataclass(frozen=True)
class Draw:
    """The first `real` features matter, and the others are independent of the target.

    `columns` are further ones, which count neither way. `fields` are set in the request.
    """

    features: Floats
    target: Floats | Indices
    real: int = 0
    categorical: list[int] = field(default_factory=list)
    groups: Indices | None = None
    columns: dict[str, Floats | Indices] = field(default_factory=dict)
    fields: dict[str, Any] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return [f"x{feature}" for feature in range(self.features.shape[1])]

    def job(self) -> tuple[Table, ScoreRequest]:
        """The table, and a request with every other option at its default."""
        labels = {"y": self.target} | ({} if self.groups is None else {"g": self.groups})
        labels |= self.columns
        names, cells = self.names, np.column_stack([self.features, *labels.values()])
        request = ScoreRequest(
            target="y",
            categorical=[names[feature] for feature in self.categorical],
            group=None if self.groups is None else "g",
            **self.fields,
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


def many_levels(rng: Generator, n_levels: int, n_classes: int, ordered: bool = False) -> Draw:
    """A category fixes the class: by its remainder, or by whether it is in the upper half."""
    levels = rng.permutation(4 * max(n_levels, 500)) % n_levels
    target = levels * n_classes // n_levels if ordered else levels % n_classes
    noise = np.column_stack([rng.permutation(levels), rng.normal(size=(len(levels), 8))])
    features = np.column_stack([levels, noise])
    return Draw(features, target, 1, [0, 1], fields={"task": "classification"})


def many_classes(rng: Generator) -> Draw:
    """A number fixes which of 128 classes a row is in."""
    target = rng.permutation(1280) % 128
    features = np.column_stack([target + rng.random(1280), rng.normal(size=(1280, 19))])
    return Draw(features, target, real=1, fields={"task": "classification"})


def categories(rng: Generator) -> Draw:
    sizes = [5, 8, 12, 20, 30, 50, 80, 120, 200, 300]
    features = (rng.random((600, 10)) ** 2 * sizes).astype(np.intp) * 1.0
    return Draw(features, rng.random(600) < 0.1, categorical=list(range(10)))


def jittered(rng: Generator, count: int = 20, jitter: float = 0.05, real: int = 0) -> Draw:
    """Each row four times, a little changed, and shuffled."""
    rows, features = rng.permutation(800) // 4, rng.normal(size=(200, count))
    target = features[:, :real].sum(axis=1) + rng.normal(size=200) > 0
    return Draw(features[rows] + jitter * rng.normal(size=(800, count)), target[rows], real)


def undeclared_groups(rng: Generator, name: str) -> Draw:
    draw = grouped(rng, 60)
    assert draw.groups is not None
    return replace(draw, groups=None, columns={name: draw.groups})


def random_walks(rng: Generator, real: int = 0, step: bool = False) -> Draw:
    """Walks against a target with a trend and a memory, which may follow the first of them."""
    features = rng.normal(size=(500, 10)).cumsum(axis=0)
    target = np.arange(500) / 50 + 2 * wander(rng, 500, 1)[:, 0] + features[:, :real].sum(axis=1)
    return Draw(features, np.arange(500) >= rng.integers(150, 350) if step else target, real)


def declared_time(rng: Generator, n_series: int = 1) -> Draw:
    """Slow series whose rows are shuffled, with the time, and the series if there are several."""
    cells = np.vstack([wander(rng, 600 // n_series, 21) for _ in range(n_series)])
    rows = rng.permutation(600)
    series, times = np.divmod(rows, 600 // n_series)
    groups, cells = series if n_series > 1 else None, cells[rows]
    return Draw(cells[:, 1:], cells[:, 0], 0, [], groups, {"t": times}, {"time": "t"})


def telling_gaps(rng: Generator) -> Draw:
    """Only whether the first feature is missing matters. All have gaps."""
    features, target = rng.normal(size=(400, 20)), coin(rng, 400)
    features[rng.random(features.shape) < 0.2] = np.nan
    features[rng.random(400) < 0.4 * target, 0] = np.nan
    return Draw(features, target, real=1)


def coded_gaps(rng: Generator) -> Draw:
    """A fault writes -999 for the target and a noise feature at once."""
    features = rng.normal(size=(400, 20))
    target, faults = features[:, 0] + rng.normal(size=400), rng.random(400) < 1 / 6
    target[faults] = features[faults, 1] = -999
    return Draw(features, target, real=1)


def confounded(rng: Generator, kind: str, binary: bool = False) -> Draw:
    """One true cause, and 30 columns that follow a confounder of the target, which is named."""
    age, other = rng.normal(size=(2, 1000))
    site = rng.integers(0, 6, 1000)
    effect, columns = {
        "number": (age, {"age": age}),
        "curve": (age**2 - 1, {"age": age}),
        "site": (rng.permutation(np.linspace(-2, 2, 6))[site], {"site": site}),
        "two numbers": (age + other, {"age": age, "other": other}),
    }[kind]
    features = effect[:, None] + rng.normal(size=(1000, 31))
    target = 2 * effect + (features[:, 0] - effect) * 0.6 + rng.normal(size=1000)
    fields = {"covariates": list(columns)}
    return Draw(features, target > 0 if binary else target, 1, columns=columns, fields=fields)


def additive(rng: Generator, link: str, correlation: float = 0, discrete: bool = False) -> Draw:
    """Two strong effects that add up, and so are no pair."""
    shared = np.sqrt(correlation) * rng.normal(size=(2000, 1))
    features = shared + np.sqrt(1 - correlation) * rng.normal(size=(2000, 2))
    features = np.hstack([features, rng.normal(size=(2000, 8))])
    if discrete:
        features = np.digitize(features, [0, 1.2]) - 0.6
    a, b = features[:, :2].T
    noise, chance = rng.normal(size=2000), rng.random(2000)
    target = {
        "line": 2 * a + b + noise / 3,
        "curves": a**2 + np.sin(2 * b) + noise / 3,
        "log odds": chance < expit(3 * a + 2 * b - 1),
        "rates": chance < 0.1 + 0.4 * (a > 0) + 0.4 * (b > 0),
        "threshold": (a + b > 0) ^ (chance < 0.1),
    }[link]
    return Draw(features, target, real=2)


def genotypes(rng: Generator) -> Draw:
    return Draw(
        rng.binomial(2, rng.uniform(0.01, 0.5, 500), (400, 500)) * 1.0, rng.random(400) < 0.2
    )


@dataclass(frozen=True)
class Case:
    """`most_false` bounds the false discovery rate: for pure noise, the share of draws that
    select anything. `fewest_kept` is the least mean number of real features selected. Unless it
    `has_pairs`, any pair that is reported is false."""

    name: str
    draw: Callable[[Generator], Draw]
    most_false: float
    fewest_kept: float = 0
    slow: bool = False
    has_pairs: bool = False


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
    Case("XOR of 2, 200 x 10", partial(parity, n_rows=200, count=10), 0.08, 1.8, has_pairs=True),
    Case(
        "XOR of 2, 1,000 x 200", partial(parity, n_rows=1000, count=200), 0.08, 1.8, has_pairs=True
    ),
    Case("XOR of 3, 1,000 x 20", partial(parity, n_rows=1000, count=20, order=3), 0.08, 2.7),
    Case("XOR of 4, 2,000 x 10", partial(parity, n_rows=2000, count=10, order=4), 0.08, 3.6),
    Case(
        "XOR of 2 autocorrelated at 0.9, 1,000 x 10",
        partial(parity, n_rows=1000, count=10, timed=True),
        0.15,
        1.8,
        has_pairs=True,
    ),
    Case("XOR of 2, 400 x 3,000", partial(parity, n_rows=400, count=3000), 0.08, 1.8, True, True),
    Case("Noise genotypes with rare alleles, 400 x 500", genotypes, 0.10),
    Case("Noise categories of 5 to 300 levels", categories, 0.10),
    Case("510 levels fix the class", partial(many_levels, n_levels=510, n_classes=2), 0.08, 1),
    Case(
        "5,000 levels fix the class, in order",
        partial(many_levels, n_levels=5000, n_classes=2, ordered=True),
        0.08,
        1,
        slow=True,
    ),
    Case(
        "128 levels fix 128 classes",
        partial(many_levels, n_levels=128, n_classes=128),
        0.08,
        1,
        slow=True,
    ),
    Case("A number fixes 128 classes", many_classes, 0.08, 1, slow=True),
    Case("Noise, every row four times with jitter", jittered, 0.10),
    Case("Noise with jitter, 4 columns", partial(jittered, count=4, jitter=0.02), 0.10),
    Case("Noise with jitter of 0.3 deviations", partial(jittered, jitter=0.3), 0.10),
    Case("One cause, every row four times with jitter", partial(jittered, real=1), 0.08, 0.9),
    Case(
        "Noise in 60 groups of a column `subject`", partial(undeclared_groups, name="subject"), 0.10
    ),
    Case("Noise in 60 groups of a column `k`", partial(undeclared_groups, name="k"), 0.10),
    Case("Random walks against a trend", random_walks, 0.10),
    Case("Random walks against one change of class", partial(random_walks, step=True), 0.10),
    Case("One random walk is a cause", partial(random_walks, real=1), 0.10, 0.9),
    Case("Shuffled slow noise, with `time`", declared_time, 0.10),
    Case("Five shuffled series, with `time` and `group`", partial(declared_time, n_series=5), 0.10),
    Case("Only the gaps of one feature matter", telling_gaps, 0.08, 0.9),
    Case("-999 in a sixth of the target and of a noise feature", coded_gaps, 0.08, 0.9),
    *(
        Case(
            f"A named confounder: {kind}, {task}",
            partial(confounded, kind=kind, binary=task == "classes"),
            0.08,
            0.9,
            slow=(kind, task) not in (("curve", "regression"), ("two numbers", "classes")),
        )
        for kind in ("number", "curve", "site", "two numbers")
        for task in ("classes", "regression")
    ),
    *(
        Case(f"Additive {link}", partial(additive, link=link), 0.08, 1.9)
        for link in ("line", "curves", "log odds", "rates", "threshold")
    ),
    *(
        Case(
            f"Additive {link}, correlated at 0.8",
            partial(additive, link=link, correlation=0.8),
            0.08,
            1.9,
        )
        for link in ("line", "curves", "log odds")
    ),
    Case(
        "Additive log odds, genotypes", partial(additive, link="log odds", discrete=True), 0.08, 1.9
    ),
]

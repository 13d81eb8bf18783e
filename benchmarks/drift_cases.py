"""Baselines and windows in which it is known what has changed: made up, and from public data."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from benchmarks.calibration_cases import wander
from relief_core.data.table import Floats, Table

WINDOW = 1_000
LABEL_NOISE = 0.1
A, B, C, D = range(4)

Pair = tuple[pd.DataFrame, pd.DataFrame]
Source = Callable[[Generator], Pair]


@dataclass(frozen=True)
class Case:
    """`expected` holds a column and a kind for each finding that must be there: none for a case
    without drift. A kind of None stands for any, and a column of None for any."""

    name: str
    source: Source
    target: str = "y"
    expected: frozenset[tuple[str | None, str | None]] = frozenset()
    settings: dict[str, Any] = field(default_factory=dict)

    def pair(self, seed: int) -> Pair:
        return self.source(np.random.default_rng([seed, *self.name.encode()]))


def naming(*columns: str | None, kind: str | None = None) -> frozenset[tuple[Any, Any]]:
    return frozenset((column, kind) for column in columns)


def changed(source: Source, **columns: Any) -> Source:
    """With these columns of the window replaced, as by `DataFrame.assign`."""

    def draw(random: Generator) -> Pair:
        baseline, window = source(random)
        return baseline, window.assign(**columns)

    return draw


@dataclass(frozen=True)
class Line:
    """A source of rows whose target is the xor of the signs of `a` and `partner`."""

    rows: int = 500
    partner: int = B
    correlation: float = 0.0
    regression: bool = False
    positives_kept: float = 1.0

    def draw(self, random: Generator, n_features: int) -> Table:
        cells = wander(random, self.rows, n_features, self.correlation)
        noise = random.random(self.rows) < LABEL_NOISE
        target = ((cells[:, A] > 0) ^ (cells[:, self.partner] > 0) ^ noise) * 1.0
        if self.regression:
            target += random.normal(scale=0.3, size=self.rows)
        kept = random.random(self.rows) < np.where(target == 1, self.positives_kept, 1)
        names = [*"abcd", *(f"x{number}" for number in range(4, n_features)), "y"]
        return Table(names, np.column_stack([cells, target])[kept])


def lines(baseline: Line, window: Line) -> Source:
    def draw(random: Generator) -> Pair:
        n_features = int(random.integers(10, 21))
        early, late = (line.draw(random, n_features) for line in (baseline, window))
        return pd.DataFrame(early.values, columns=early.names), pd.DataFrame(
            late.values, columns=late.names
        )

    return draw


def sea(random: Generator) -> Pair:
    """Street and Kim's SEA concepts, whose threshold moves from 7 to 9.5."""
    early, late = (pd.DataFrame(10 * random.random((WINDOW, 3)), columns=[*"abc"]) for _ in "12")
    return early.assign(y=early.a + early.b <= 7), late.assign(y=late.a + late.b <= 9.5)


def with_walk(source: Source) -> Source:
    """Adds a column that means nothing, and wanders on from the baseline through the window."""

    def draw(random: Generator) -> Pair:
        baseline, window = source(random)
        walk: Floats = random.normal(size=len(baseline) + len(window)).cumsum()
        return baseline.assign(walk=walk[: len(baseline)]), window.assign(
            walk=walk[len(baseline) :]
        )

    return draw


def with_moving_noise(source: Source) -> Source:
    def draw(random: Generator) -> Pair:
        baseline, window = source(random)
        early, late = random.normal(size=len(baseline)), random.normal(50, 10, len(window))
        return baseline.assign(noise=early), window.assign(noise=late)

    return draw


def shuffled_export(source: Source) -> Source:
    """Hourly rows with their timestamp, in no order."""

    def draw(random: Generator) -> Pair:
        baseline, window = source(random)
        hours = pd.date_range("2024-01-01", periods=len(baseline) + len(window), freq="h")
        early, late = (
            baseline.assign(at=hours[: len(baseline)]),
            window.assign(at=hours[len(baseline) :]),
        )
        return early.sample(frac=1, random_state=random), late.sample(frac=1, random_state=random)

    return draw


PLAIN, ORDERED, NUMERIC = Line(), Line(correlation=0.9), Line(regression=True)
STEADY, STEADY_IN_TIME = lines(PLAIN, PLAIN), lines(ORDERED, ORDERED)
MOVE = naming("b", kind="lost") | naming("c", kind="gained")
LONG = replace(ORDERED, rows=1500)
MADE_UP = [
    Case("independent rows", STEADY),
    Case("1,200 against 200 rows", lines(Line(rows=1200), Line(rows=200))),
    Case("regression target", lines(NUMERIC, NUMERIC)),
    Case("autocorrelation 0.9", STEADY_IN_TIME),
    Case("the same, shuffled, with a timestamp", shuffled_export(STEADY_IN_TIME)),
    Case("an irrelevant column shifts", changed(STEADY, d=lambda rows: 3 * rows.d + 2)),
    Case("an irrelevant random walk", with_walk(STEADY)),
    Case("one class becomes rare", lines(PLAIN, Line(rows=900, positives_kept=0.1))),
    Case("the interaction moves", lines(PLAIN, Line(partner=C)), expected=MOVE),
    Case("it moves, 1,200 against 200 rows", lines(Line(rows=1200), Line(200, C)), expected=MOVE),
    Case("it moves, regression target", lines(NUMERIC, replace(NUMERIC, partner=C)), expected=MOVE),
    Case(
        "it moves, autocorrelation 0.9", lines(ORDERED, replace(ORDERED, partner=C)), expected=MOVE
    ),
    Case(
        "it moves, autocorrelation 0.9, 1,500 rows",
        lines(LONG, replace(LONG, partner=C)),
        expected=MOVE,
    ),
    Case(
        "inverted labels",
        changed(STEADY, y=lambda rows: 1 - rows.y),
        expected=naming("a", "b", kind="reversed"),
    ),
    Case("a stuck sensor", changed(STEADY, b=0.25), expected=naming("b", kind="constant")),
    Case("SEA: the threshold becomes 9.5", sea, expected=naming(None, kind="degraded")),
]


@cache
def _read(path: Path) -> pd.DataFrame:
    if path.name.startswith("bike"):  # `casual` and `registered` add up to the target.
        rows = pd.read_csv(path, parse_dates=["dteday"], date_format="%m/%d/%y")
        return rows.drop(columns=["casual", "registered"])
    return pd.read_csv(path, sep=";" if path.name.startswith("wine") else ",", na_values=" ")


def random_rows(path: Path, count: int, random: Generator) -> Pair:
    rows = _read(path).sample(count + WINDOW, random_state=random)
    return rows[:count], rows[count:]


def random_days(path: Path, count: int, random: Generator) -> Pair:
    """Whole days, dealt to a baseline of about `count` rows and to a window, in order."""
    rows = _read(path)
    days = rows.dteday.factorize()[0] if "dteday" in rows else np.arange(len(rows)) // 48
    per_day = len(rows) / (days.max() + 1)
    turn = random.permutation(days.max() + 1)[days] * per_day
    return rows[(turn >= WINDOW) & (turn < WINDOW + count)], rows[turn < WINDOW]


def consecutive(path: Path, count: int, random: Generator) -> Pair:
    rows = _read(path)
    start = random.integers(count, len(rows) - WINDOW)
    return rows[start - count : start], rows[start : start + WINDOW]


def summer_month(path: Path, random: Generator) -> Pair:
    """Two thirds of the days of a summer month, against all the other days of its year."""
    rows = _read(path)
    year = rows[rows.yr == random.integers(2)]
    days = year.dteday[year.mnth == random.integers(6, 9)].unique()
    taken = year.dteday.isin(days[random.permutation(len(days))[:20]])
    return year[~taken], year[taken]


def month_of_2012(path: Path, random: Generator) -> Pair:
    rows = _read(path)
    return rows[rows.yr == 0], rows[(rows.yr == 1) & (rows.mnth == random.integers(1, 13))]


def stricter_wine(path: Path, random: Generator) -> Pair:
    early, late = random_rows(path, 599, random)
    return early.assign(quality=early.quality >= 6), late.assign(quality=late.quality >= 7)


def real(folder: Path) -> Iterator[Case]:
    """The cases on public data. docs/drift.md lists the files."""
    elec_file, bike_file = folder / "streams/elec.csv.gz", folder / "streams/bike_hour.csv.gz"
    credit = partial(random_rows, folder / "streams/credit.csv.gz", 5_000)
    telco = partial(random_rows, folder / "Telco-Customer-Churn.csv", 3_000)
    elec, bike = (partial(random_days, file, 5_000) for file in (elec_file, bike_file))
    elec_in_turn, default = partial(consecutive, elec_file, 5_000), "default.payment.next.month"

    def shuffled(random: Generator) -> Pair:
        early, late = bike(random)
        return early.sample(frac=1, random_state=random), late.sample(frac=1, random_state=random)

    yield Case("credit: random rows", credit, default)
    yield Case("Telco: random rows", telco, "Churn")
    yield Case("elec: random days", elec, "class")
    yield Case("bike: random days", bike, "cnt")
    yield Case("bike: the same, shuffled", shuffled, "cnt")
    yield Case("bike: a summer month against its year", partial(summer_month, bike_file), "cnt")
    yield Case("Telco: an irrelevant column shifts", with_moving_noise(telco), "Churn")
    yield Case("elec: an irrelevant random walk", with_walk(elec), "class")
    yield Case("bike: an irrelevant random walk", with_walk(bike), "cnt")

    price, label = naming("nswprice"), partial(naming, kind="target_changed")
    thousandfold = changed(elec, nswprice=lambda rows: 1000 * rows.nswprice)

    def unlabelled(random: Generator) -> Pair:
        baseline, window = thousandfold(random)
        return baseline, window.drop(columns="class")

    yield Case("elec: `nswprice` x 1,000", thousandfold, "class", price)
    yield Case("elec: the same, with no labels", unlabelled, "class", price)
    yield Case(
        "elec: `nswprice` + 0.05",
        changed(elec, nswprice=lambda rows: rows.nswprice + 0.05),
        "class",
        price,
    )
    inverted = changed(elec_in_turn, **{"class": lambda rows: 1 - rows["class"]})
    yield Case("elec: consecutive rows, labels inverted", inverted, "class", naming("class"))
    yield Case(
        "bike: `hr` moves by 5",
        changed(bike, hr=lambda rows: (rows.hr + 5) % 24),
        "cnt",
        naming("hr"),
    )
    swapped = changed(bike, workingday=lambda rows: 1 - rows.workingday)
    yield Case("bike: `workingday` is swapped", swapped, "cnt", naming("workingday"))
    yield Case(
        "bike: the target is doubled",
        changed(bike, cnt=lambda rows: 2 * rows.cnt),
        "cnt",
        label("cnt"),
    )
    yield Case(
        "bike: a month of 2012 against 2011", partial(month_of_2012, bike_file), "cnt", naming(None)
    )
    wine = partial(stricter_wine, folder / "winequality-red.csv")
    yield Case("wine: good becomes 7 or more", wine, "quality", naming(None))
    yield Case("Telco: the label is stuck", changed(telco, Churn="No"), "Churn", label("Churn"))
    recoded = changed(telco, Churn=lambda rows: (rows.Churn == "Yes").astype(int))
    yield Case("Telco: the label is recoded", recoded, "Churn", label("Churn"))

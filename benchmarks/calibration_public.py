"""Public tables in which something is known of which features matter."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from relief_core.data.table import Floats, Table

COIN_FLIPS = [f"coin{number}" for number in range(5)]
MADELON = "28 48 64 105 128 153 241 281 318 336 338 378 433 442 451 453 455 472 475 493"
BIKE_COUNTS = ["casual", "registered"]


@dataclass(frozen=True)
class PublicSet:
    """A file whose real features are known. With `coins`, only added coin flips count as false."""

    file: str
    target: str
    real: list[str]
    most_false: int
    coins: bool = False
    exclude: list[str] = field(default_factory=list)


PUBLIC_SETS = [
    PublicSet("madelon.mat", "Y", [f"X{feature}" for feature in MADELON.split()], 4),
    PublicSet("gametes_binary.tsv.gz", "class", ["P1", "P2"], 2),
    PublicSet("gametes_regression.tsv.gz", "Class", ["M0P0", "M0P1"], 2),
    PublicSet("gametes_missing.tsv.gz", "Class", ["M0P0", "M0P1"], 2),
    PublicSet("gametes_mixed.tsv.gz", "Class", ["M0P0", "M0P1"], 2),
    PublicSet("gametes_3class.txt", "Class", ["M0P0", "M0P1"], 2),
    PublicSet("Telco-Customer-Churn.csv", "Churn", ["tenure", "Contract"], 0, coins=True),
    PublicSet("titanic.csv", "survived", ["sex", "deck", "age"], 1, True, ["alive"]),
    PublicSet("AirQualityUCI.csv.gz", "CO(GT)", ["PT08.S1(CO)", "C6H6(GT)"], 1, coins=True),
    PublicSet("dependent/bike_day.csv", "cnt", ["weathersit", "temp"], 1, True, BIKE_COUNTS),
    PublicSet("dependent/mpg.csv", "mpg", ["weight", "model_year"], 1, coins=True),
    PublicSet("dependent/sonar.csv", "column_61", [f"column_{at}" for at in (10, 11, 12)], 1, True),
    PublicSet("streams/bike_hour.csv.gz", "cnt", ["hr", "temp"], 1, True, BIKE_COUNTS),
    PublicSet("dependent/sleepstudy.csv", "Reaction", ["Days"], 1, coins=True),
    PublicSet("dependent/ChickWeight.csv", "weight", ["Time"], 1, coins=True),
]


@dataclass(frozen=True)
class Decoy:
    """A file, and a column of noise to add that is dependent in the way its rows are."""

    name: str
    file: str
    target: str
    draw: Callable[[Generator, Table], Floats]
    exclude: list[str] = field(default_factory=list)


def walk(rng: Generator, table: Table) -> Floats:
    return rng.normal(size=table.n_rows).cumsum()


def for_each(column: str) -> Callable[[Generator, Table], Floats]:
    def draw(rng: Generator, table: Table) -> Floats:
        codes = np.unique(table.column(table.positions[column]), return_inverse=True)[1]
        return rng.normal(size=codes.max() + 1)[codes]

    return draw


DECOYS = [
    Decoy(
        "sleepstudy.csv, a random number for each subject",
        "dependent/sleepstudy.csv",
        "Reaction",
        for_each("Subject"),
    ),
    Decoy(
        "ChickWeight.csv, a random number for each chick",
        "dependent/ChickWeight.csv",
        "weight",
        for_each("Chick"),
    ),
    Decoy("mpg.csv, a random walk", "dependent/mpg.csv", "mpg", walk),
    Decoy("bike_day.csv, a random walk", "dependent/bike_day.csv", "cnt", walk, BIKE_COUNTS),
    Decoy("sonar.csv, a random walk", "dependent/sonar.csv", "column_61", walk),
]

"""False discoveries and power of a default job. Seeded, so every run prints the same rates.

python -m benchmarks.calibration [--quick] [--only TEXT] [--draws N] [--data FOLDER] [--cost]
"""

import argparse
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.calibration_cases import CASES, Case
from relief_core.data.table import Table
from relief_core.job.plan import plan
from relief_core.job.prepare import prepare
from relief_core.job.request import ScoreRequest
from relief_core.job.steps import score
from relief_core.reading.limits import TableLimits
from relief_core.reading.options import ReadOptions
from relief_core.reading.read import read_file
from relief_core.runtime.run import Run, all_cores
from relief_core.stats.dependence import find_dependence
from relief_core.stats.pairs import Pairs
from relief_core.stats.significance import assess

COIN_FLIPS = [f"coin{number}" for number in range(5)]
MADELON = "28 48 64 105 128 153 241 281 318 336 338 378 433 442 451 453 455 472 475 493"
COST_SHAPES = [(569, 30), (5_000, 200), (20_000, 50), (100_000, 15), (1_000_000, 15)]
WIDEST_SHAPE = (2_350, 230_000)


@dataclass(frozen=True)
class PublicSet:
    """A file whose real features are known. With `coins`, only added coin flips count as false."""

    file: str
    target: str
    real: list[str]
    most_false: int
    coins: bool = False


PUBLIC_SETS = [
    PublicSet("madelon.mat", "Y", [f"X{feature}" for feature in MADELON.split()], 4),
    PublicSet("gametes_binary.tsv.gz", "class", ["P1", "P2"], 2),
    PublicSet("gametes_regression.tsv.gz", "Class", ["M0P0", "M0P1"], 2),
    PublicSet("gametes_missing.tsv.gz", "Class", ["M0P0", "M0P1"], 2),
    PublicSet("gametes_mixed.tsv.gz", "Class", ["M0P0", "M0P1"], 2),
    PublicSet("gametes_3class.txt", "Class", ["M0P0", "M0P1"], 2),
    PublicSet("Telco-Customer-Churn.csv", "Churn", ["tenure", "Contract"], 0, coins=True),
]


def measure(case: Case, draws: int, run: Run) -> tuple[float, float]:
    """The false discovery rate, and the mean number of real features selected."""
    false_shares, kept = [], []
    for seed in range(draws):
        draw = case.draw(np.random.default_rng([seed, *case.name.encode()]))
        selected = score(*draw.job(), run).selected
        kept.append(len(set(selected) & set(draw.names[: draw.real])))
        false_shares.append((len(selected) - kept[-1]) / max(len(selected), 1))
    return float(np.mean(false_shares)), float(np.mean(kept))


def measure_public(known: PublicSet, path: Path, run: Run) -> tuple[int, int]:
    """The numbers of false and of real features selected."""
    table = read_file(path, path.name, ReadOptions(), TableLimits()).table
    if known.coins:
        flips = np.random.default_rng(0).integers(0, 2, (table.n_rows, len(COIN_FLIPS)))
        table = Table([*table.names, *COIN_FLIPS], np.hstack([table.values, flips]), table.levels)
    selected = set(score(table, ScoreRequest(target=known.target), run).selected)
    false = selected & set(COIN_FLIPS) if known.coins else selected - set(known.real)
    return len(false), len(selected & set(known.real))


def rate_rows(only: str, draws: int, run: Run) -> Iterator[list[str]]:
    yield ["Case", "False discoveries", "At most", "Real features kept", "At least", "Met"]
    yield ["---"] * 6
    for case in CASES:
        if only in case.name:
            false, kept = measure(case, draws, run)
            power = [f"{kept:.2f}", f"{case.fewest_kept:g}"] if case.fewest_kept else ["", ""]
            met = false <= case.most_false and kept >= case.fewest_kept
            yield [case.name, f"{false:.1%}", f"{case.most_false:.0%}", *power, _met(met)]


def public_rows(folder: Path, run: Run) -> Iterator[list[str]]:
    for known in PUBLIC_SETS:
        false, kept = measure_public(known, folder / known.file, run)
        figures = map(str, (false, known.most_false, kept, len(known.real)))
        yield [known.file, *figures, _met(false <= known.most_false and kept == len(known.real))]


def cost_rows(shrink: int, run: Run) -> Iterator[list[str]]:
    """The target: past 100,000 rows, ten times the rows take far less than ten times as long."""
    yield ["Table", "The test alone, ms"]
    yield ["---"] * 2
    rng = np.random.default_rng(0)
    for shape in (*COST_SHAPES, WIDEST_SHAPE):
        size = (max(shape[0] // shrink, 50), shape[1] + 1)
        cells = rng.integers(0, 3, size, np.int8) if shape == WIDEST_SHAPE else rng.random(size)
        cells[:, 0] = rng.integers(0, 2, len(cells))
        table = Table([f"x{column}" for column in range(size[1])], cells)
        prepared = prepare(plan(table, ScoreRequest(target="x0")), run)
        times = []
        for _ in range(3):
            start = time.perf_counter()
            assess(prepared, find_dependence(prepared), Pairs(), run)
            times.append(time.perf_counter() - start)
        yield [f"{size[0]:,} x {shape[1]:,}", f"{min(times) * 1e3:,.1f}"]


def _met(met: bool) -> str:
    return "yes" if met else "NO"


def _show(rows: Iterator[list[str]]) -> None:
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="few draws, or small tables")
    parser.add_argument("--only", default="", help="cases with this in their name")
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--data", type=Path, help="a folder with the public data sets")
    parser.add_argument("--cost", action="store_true", help="time the test instead")
    parser.add_argument("--threads", type=int, default=all_cores())
    arguments = parser.parse_args()
    run = Run(threads=arguments.threads)
    if arguments.cost:
        _show(cost_rows(100 if arguments.quick else 1, run))
        return
    _show(rate_rows(arguments.only, 20 if arguments.quick else arguments.draws, run))
    if arguments.data:
        _show(public_rows(arguments.data, run))


if __name__ == "__main__":
    main()

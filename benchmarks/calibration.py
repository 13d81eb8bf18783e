"""False discoveries and power of a default job. Seeded, so every run prints the same rates.

python -m benchmarks.calibration [--quick] [--only PATTERN] [--draws N] [--data FOLDER] [--cost]
"""

import argparse
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.calibration_cases import CASES, Case
from benchmarks.calibration_public import COIN_FLIPS, DECOYS, PUBLIC_SETS, Decoy, PublicSet
from relief_core import read_table
from relief_core.data.table import Table
from relief_core.job.plan import plan
from relief_core.job.prepare import prepare
from relief_core.job.request import ScoreRequest
from relief_core.job.result import Ranking
from relief_core.job.steps import score
from relief_core.runtime.run import Run, all_cores
from relief_core.stats.dependence import find_dependence
from relief_core.stats.pairs import PairScan
from relief_core.stats.significance import assess

COST_SHAPES = [(569, 30), (5_000, 200), (20_000, 50), (100_000, 15), (1_000_000, 15)]
WIDEST_SHAPE = (2_350, 230_000)


class Rates(NamedTuple):
    """The false discovery rate, the real features selected, and the draws that report a pair."""

    false: float
    kept: float
    paired: float


def _score(table: Table, request: ScoreRequest, run: Run) -> Ranking:
    """The selection is the same in any order, so the gain is not worked out."""
    return score(table, request.model_copy(update={"rank_by": "z_score"}), run)


def measure(case: Case, draws: int, run: Run) -> Rates:
    outcomes = []
    for seed in range(draws):
        draw = case.draw(np.random.default_rng([seed, *case.name.encode()]))
        ranking = _score(*draw.job(), run)
        selected = set(ranking.selected) - set(draw.columns)
        kept = len(selected & set(draw.names[: draw.real]))
        outcomes.append([(len(selected) - kept) / max(len(selected), 1), kept, bool(ranking.pairs)])
    return Rates(*np.mean(outcomes, axis=0).tolist())


def measure_public(known: PublicSet, path: Path, run: Run) -> tuple[int, int]:
    """The numbers of false and of real features selected."""
    table = read_table(path).table
    if known.coins:
        flips = np.random.default_rng(0).integers(0, 2, (table.n_rows, len(COIN_FLIPS)))
        table = Table([*table.names, *COIN_FLIPS], np.hstack([table.values, flips]), table.levels)
    request = ScoreRequest(target=known.target, exclude=known.exclude)
    selected = set(_score(table, request, run).selected)
    false = selected & set(COIN_FLIPS) if known.coins else selected - set(known.real)
    return len(false), len(selected & set(known.real))


def measure_decoy(decoy: Decoy, path: Path, draws: int, run: Run) -> float:
    """The share of draws in which the added column is selected."""
    table, selected = read_table(path).table, 0
    request = ScoreRequest(target=decoy.target, exclude=decoy.exclude)
    for seed in range(draws):
        cells = np.column_stack([table.values, decoy.draw(np.random.default_rng(seed), table)])
        added = Table([*table.names, "decoy"], cells, table.levels)
        selected += "decoy" in _score(added, request, run).selected
    return selected / draws


def rate_rows(only: str, draws: int, run: Run) -> Iterator[list[str]]:
    yield ["Case", "False discoveries", "Real features kept", "Any pair"]
    yield ["---", *["--:"] * 3]
    for case in CASES:
        if re.search(only, case.name):
            false, kept, paired = measure(case, draws, run)
            power = f"{kept:.2f}" if case.fewest_kept else ""
            yield [case.name, f"{false:.1%}", power, f"{paired:.1%}"]


def public_rows(folder: Path, only: str, draws: int, run: Run) -> Iterator[list[str]]:
    for known in PUBLIC_SETS:
        if re.search(only, known.file):
            false, kept = measure_public(known, folder / known.file, run)
            yield [known.file, str(false), f"{kept} of {len(known.real)}", ""]
    for decoy in DECOYS:
        if re.search(only, decoy.name):
            yield [
                decoy.name,
                f"{measure_decoy(decoy, folder / decoy.file, draws, run):.1%}",
                "",
                "",
            ]


def cost_rows(shrink: int, run: Run) -> Iterator[list[str]]:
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
            assess(prepared, find_dependence(prepared), PairScan(), run)
            times.append(time.perf_counter() - start)
        yield [f"{size[0]:,} x {shape[1]:,}", f"{min(times) * 1e3:,.1f}"]


def _show(rows: Iterator[list[str]]) -> None:
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="few draws, or small tables")
    parser.add_argument("--only", default="", help="cases whose name has this pattern")
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--data", type=Path, help="a folder with the public data sets")
    parser.add_argument("--cost", action="store_true", help="time the test instead")
    parser.add_argument("--threads", type=int, default=all_cores())
    arguments = parser.parse_args()
    run = Run(threads=arguments.threads)
    if arguments.cost:
        _show(cost_rows(100 if arguments.quick else 1, run))
        return
    draws = 20 if arguments.quick else arguments.draws
    _show(rate_rows(arguments.only, draws, run))
    if arguments.data:
        _show(public_rows(arguments.data, arguments.only, draws, run))


if __name__ == "__main__":
    main()

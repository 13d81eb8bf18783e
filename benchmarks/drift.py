"""False alarms, detection and cost of the drift check. Seeded, so every run prints the same rates.

python -m benchmarks.drift [--quick] [--no-cost] [--only TEXT] [--checks N] [--alpha A]
"""

import argparse
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from benchmarks.calibration_cases import wander
from relief_core.data.table import Floats, Table
from relief_core.drift import DriftOptions, DriftReport, check_drift, concatenate
from relief_core.job.request import WeighRequest
from relief_core.job.steps import weigh
from relief_core.runtime.run import Run, all_cores

REQUEST = WeighRequest(target="y")
LABEL_NOISE = 0.1
A, B, C, D = range(4)


@dataclass(frozen=True)
class Line:
    """A source of rows whose target is the xor of the signs of `a` and `partner`."""

    rows: int = 500
    partner: int = B
    correlation: float = 0.0
    regression: bool = False
    inverted: bool = False
    positives_kept: float = 1.0
    spoil: Callable[[Floats], None] | None = None

    def draw(self, random: Generator, n_features: int) -> Table:
        cells = wander(random, self.rows, n_features, self.correlation)
        noise = random.random(self.rows) < LABEL_NOISE
        target = ((cells[:, A] > 0) ^ (cells[:, self.partner] > 0) ^ noise ^ self.inverted) * 1.0
        if self.regression:
            target += random.normal(scale=0.3, size=self.rows)
        if self.spoil:
            self.spoil(cells)
        kept = random.random(self.rows) < np.where(target == 1, self.positives_kept, 1)
        names = [*"abcd", *(f"x{number}" for number in range(4, n_features)), "y"]
        return Table(names, np.column_stack([cells, target])[kept])


def shift_d(cells: Floats) -> None:
    cells[:, D] = 3 * cells[:, D] + 2


def stick_b(cells: Floats) -> None:
    cells[:, B] = 0.25


@dataclass(frozen=True)
class Case:
    name: str
    baseline: Line
    window: Line
    # For a case without drift, the most false alarms, in alphas.
    most_alphas: float = 1.5
    # For a case with drift: the findings that name it, and the least rates of alarms and names.
    expected: frozenset[tuple[str, str]] = frozenset()
    least_detected: float = 0.95
    least_named: float = 0.9

    def reports(self, checks: int, alpha: float, threads: int) -> Iterator[DriftReport]:
        for seed in range(checks):
            random = np.random.default_rng([seed, *self.name.encode()])
            n_features = 10 + seed % 11
            tables = (line.draw(random, n_features) for line in (self.baseline, self.window))
            yield check_drift(*tables, REQUEST, DriftOptions(alpha=alpha), Run(threads=threads))

    def tally(self, checks: int, alpha: float, threads: int = 1) -> Counter[str]:
        """How often each verdict came, and how often the findings were just those expected."""
        counts: Counter[str] = Counter()
        for report in self.reports(checks, alpha, threads):
            counts[report.verdict] += 1
            counts["named"] += {(f.feature, f.kind) for f in report.findings} == self.expected
        return counts


PLAIN, ORDERED, NUMERIC = Line(), Line(correlation=0.9), Line(regression=True)
MOVE = frozenset({("b", "lost"), ("c", "gained")})
QUIET = [
    Case("independent rows", PLAIN, PLAIN),
    Case("1,200 against 200 rows", Line(rows=1200), Line(rows=200)),
    Case("regression target", NUMERIC, NUMERIC),
    Case("autocorrelation 0.9", ORDERED, ORDERED, most_alphas=2.5),
    Case("an irrelevant column shifts", PLAIN, Line(spoil=shift_d)),
    Case("one class becomes rare", PLAIN, Line(rows=900, positives_kept=0.1)),
]
DRIFTING = [
    Case("the interaction moves", PLAIN, Line(partner=C), expected=MOVE),
    Case("it moves, 1,200 against 200 rows", Line(rows=1200), Line(200, C), expected=MOVE),
    Case("it moves, regression target", NUMERIC, replace(NUMERIC, partner=C), expected=MOVE),
    Case(
        "inverted labels",
        PLAIN,
        Line(inverted=True),
        expected=frozenset({("a", "reversed"), ("b", "reversed")}),
    ),
    Case(
        "a stuck sensor",
        PLAIN,
        Line(spoil=stick_b),
        expected=frozenset({("b", "constant")}),
        least_detected=1,
    ),
    # Time order leaves few independent stretches of rows. These two have no target.
    *(
        Case(
            f"it moves, autocorrelation 0.9, {rows:,} rows",
            replace(ORDERED, rows=rows),
            replace(ORDERED, rows=rows, partner=C),
            expected=MOVE,
            least_detected=0,
            least_named=0,
        )
        for rows in (500, 1500)
    ),
]


def rate_rows(case: Case, checks: int, alpha: float, threads: int) -> Iterator[list[str]]:
    counts = case.tally(checks, alpha, threads)
    alarms, named = counts["drift"] / checks, counts["named"] / checks
    label = f"{case.name} ({checks:,} checks)"
    if not case.expected:
        most = case.most_alphas * alpha
        yield [label, "false alarms", f"{alarms:.1%}", f"at most {most:.2%}", _met(alarms <= most)]
    else:
        for figure, rate, least in [
            ("detected", alarms, case.least_detected),
            ("named exactly", named, case.least_named),
        ]:
            target = [f"at least {least:.0%}", _met(rate >= least)] if least else ["none", ""]
            yield [label, figure, f"{rate:.1%}", *target]
    if undecided := counts["insufficient_data"]:
        yield [label, "no verdict", f"{undecided / checks:.1%}", "0%", _met(False)]


def cost_row(rows: int, threads: int) -> list[str]:
    random, run = np.random.default_rng(0), Run(threads=threads)
    baseline, window = Line(rows).draw(random, 50), Line(rows, C).draw(random, 50)
    pooled = concatenate([baseline, window], baseline)
    check = _best_time(lambda: check_drift(baseline, window, REQUEST, DriftOptions(), run))
    bare = _best_time(lambda: weigh(pooled, REQUEST, run))
    measured = f"{check / bare:.1f} ({check:.2f} s against {bare:.2f} s)"
    label = f"cost, {rows:,} against {rows:,} rows x 50"
    return [label, "times the bare weights", measured, "at most 20", _met(check <= 20 * bare)]


def _best_time(work: Callable[[], object]) -> float:
    seconds = []
    for _ in range(4):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def _met(met: bool) -> str:
    return "yes" if met else "NO"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="few checks and a small cost table")
    parser.add_argument("--only", default="", help="cases with this in their name, or 'cost'")
    parser.add_argument("--no-cost", action="store_true", help="leave out the timing")
    parser.add_argument("--checks", type=int, help="checks a case (1,000, or 200 with drift)")
    parser.add_argument("--alpha", type=float, default=DriftOptions().alpha)
    parser.add_argument("--threads", type=int, default=all_cores())
    arguments = parser.parse_args()

    def show(row: list[str]) -> None:
        print(f"| {' | '.join(row)} |", flush=True)

    show(["Case", "Figure", "Measured", "Target", "Met"])
    show(["---"] * 5)
    for case in (*QUIET, *DRIFTING):
        if arguments.only in case.name:
            checks = arguments.checks or (20 if arguments.quick else 200 if case.expected else 1000)
            for row in rate_rows(case, checks, arguments.alpha, arguments.threads):
                show(row)
    if arguments.only in "cost" and not arguments.no_cost:
        show(cost_row(500 if arguments.quick else 10_000, arguments.threads))


if __name__ == "__main__":
    main()

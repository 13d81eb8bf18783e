"""Draws shapes, distributions, column types and options at random, and lists the slowest.

python -m benchmarks.cliffs [--seed N] [--cases N] [--work WORK ...] [--http] [--one-thread]

Each case is timed against the same work on clean, normal numbers of its shape under the default
options. Weights are also timed against the cost estimate, and against the peer where it can follow.
"""

import argparse
import io
import warnings
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.tables import CELLS, PEERS, Timer, table
from relief_core.algorithms import ALGORITHMS
from relief_core.data.table import Table
from relief_core.drift import DriftOptions, check_drift
from relief_core.job.request import ScoreRequest
from relief_core.job.steps import check, score
from relief_core.runtime.run import Run, all_cores
from relief_core.warm_up import warm_up
from tests.support.calls import finish, upload
from tests.support.processes import Service

BARE = {"significance": False, "pairs": False, "rank_by": "weight"}
WORK = {
    "weights": BARE,
    "test": BARE | {"significance": True},
    "pairs": {"pairs": "auto", "rank_by": "weight"},
    "gain": BARE | {"rank_by": "gain"},
    "analyses": BARE | {"validation": True, "stability": True},
    "drift": {},
}
OPTIONS = {
    "metric": ["euclidean", "cosine"],
    "missing": ["weka", "impute"],
    "scaling": ["zscore", "quantile"],
    "diff": ["squared"],
    "outliers": ["keep"],
}
# Rows x rows x features, which keeps a clean case's weights to about a tenth of a second.
DIFFERENCES = {"relieff": 3e9, "rrelieff": 3e9, "binned_relieff": 2e9, "multisurf": 1e9}
MOST_CELLS = 1_000_000
LISTED = 10


@dataclass(frozen=True)
class Case:
    work: str
    name: str
    shape: tuple[int, int]
    kind: str = "normal"
    categorical: float = 0
    missing: float = 0
    classes: int = 2
    options: dict = field(default_factory=dict)

    @classmethod
    def draw(cls, random, work):
        name, width = str(random.choice(list(DIFFERENCES))), round(2 * 5_000 ** random.random())
        rows = (DIFFERENCES[name] / (width + 20)) ** 0.5 * random.uniform(0.3, 1)
        kind = str(random.choice(list(CELLS)))
        few_valued = kind in ("many levels", "binary", "genotypes")
        categorical = random.choice([0, 0.5, 1]) * few_valued
        chosen = random.choice(list(OPTIONS), random.integers(3), replace=False).tolist()
        options = {option: str(random.choice(OPTIONS[option])) for option in chosen}
        if options.get("metric") == "cosine" and (categorical or options.get("missing") == "weka"):
            del options["metric"]
        if name == "binned_relieff":
            options["bins"] = int(random.choice([5, 50, 1_000]))
        by_class = "classification" in ALGORITHMS[name].tasks
        classes, missing = random.choice([2, 2, 10]) * by_class, random.choice([0, 0, 0.01, 0.2])
        shape = int(min(rows, MOST_CELLS // width)), width
        return cls(
            work, name, shape, kind, float(categorical), float(missing), int(classes), options
        )

    @property
    def clean(self):
        return Case(self.work, self.name, self.shape, classes=min(self.classes, 2))

    def inputs(self):
        X, y = table(self.kind, self.shape, self.classes, self.missing)
        names = [f"x{at}" for at in range(X.shape[1])]
        body = WORK[self.work] | {
            "target": "y",
            "task": "classification" if self.classes else "regression",
            "features": names,
            "categorical": names[: int(self.categorical * len(names))],
            "algorithm": {"name": self.name, **self.options},
        }
        return Table([*names, "y"], np.column_stack([X, y]).astype(float)), body

    def __str__(self):
        usual = vars(replace(self.clean, classes=self.classes and 2))
        unusual = [f"{key} {value}" for key, value in vars(self).items() if value != usual[key]]
        shape = f"{self.shape[0]:,} x {self.shape[1]:,}"
        return "; ".join([f"{self.work}, `{self.name}`, {shape}", *unusual])


def in_python(time, case):
    (data, body), run = case.inputs(), Run(1 if time.n_jobs == 1 else all_cores())
    request = ScoreRequest.model_validate(body)
    if case.work != "drift":
        return time(score, data, request, run)
    halves = (data.take_rows(np.arange(first, data.n_rows, 2)) for first in (0, 1))
    return time(check_drift, *halves, request, DriftOptions(), run)


def through_http(client, time, case):
    """From the upload to the result."""
    (data, body), file = case.inputs(), io.BytesIO()
    pl.DataFrame(data.values, list(data.names), orient="row").write_parquet(file)
    return time(
        lambda: finish(
            client, dataset_id=upload(client, file.getvalue(), "t.parquet")["id"], **body
        )
    )


def ratios(time, case, client):
    """Each is above 1 where we are worse."""
    seconds = in_python(time, case)
    found = {"Our time, over a clean table's": seconds / in_python(time, case.clean)}
    if client and case.work != "drift":
        slower = through_http(client, time, case) / through_http(client, time, case.clean)
        found["The same, through HTTP"] = slower
    if case.work == "weights":
        data, body = case.inputs()
        if time.n_jobs == 1:
            estimate = check(data, ScoreRequest.model_validate(body)).seconds
            found["The estimate's error"] = max(seconds / estimate, estimate / seconds)
        peer = ALGORITHMS[case.name].__name__
        if peer in PEERS and not (case.missing or case.options or case.categorical):
            X, y = table(case.kind, case.shape, case.classes)
            ours, theirs = (time(side(peer).fit, X, y) for side in (time.ours, time.peer))
            found["Our time, over the peer's"] = ours / theirs
    return seconds, found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cases", type=int, default=60)
    parser.add_argument("--work", choices=WORK, nargs="+", default=list(WORK))
    clocks = parser.add_mutually_exclusive_group()
    clocks.add_argument("--http", action="store_true", help="also through a real service")
    clocks.add_argument("--one-thread", action="store_true", help="and check the cost estimates")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    warm_up()
    time, random = Timer(arguments.one_thread, budget=0.1), np.random.default_rng(arguments.seed)
    by_measure, client = {}, None
    with ExitStack() as stack:
        if arguments.http:
            folder = Path(stack.enter_context(TemporaryDirectory(prefix="relief-")))
            client = stack.enter_context(stack.enter_context(Service(folder)).client())
            through_http(client, time, Case("weights", "relieff", (2_000, 50)))  # loads the reader
        for number in range(arguments.cases):
            case = Case.draw(random, arguments.work[number % len(arguments.work)])
            seconds, found = ratios(time, case, client)
            for measure, ratio in found.items():
                by_measure.setdefault(measure, []).append((ratio, seconds, str(case)))
    for measure, rows in by_measure.items():
        print(f"\n| {measure}: the worst of {len(rows)} | Ours, ms | Ratio |\n|---|--:|--:|")
        for ratio, seconds, case in sorted(rows, reverse=True)[:LISTED]:
            print(f"| {case} | {seconds * 1e3:,.0f} | {ratio:.2f} |")


if __name__ == "__main__":
    main()

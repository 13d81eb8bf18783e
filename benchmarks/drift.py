"""False alarms, detection and cost of the drift check. Seeded, so every run prints the same rates.

python -m benchmarks.drift [--data FOLDER] [--only TEXT] [--checks N] [--peer NAME=PYTHON] [--cost]
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.drift_cases import MADE_UP, C, Case, Line, real
from relief_core.drift import DriftOptions, DriftReport, check_drift, concatenate, detect_drift
from relief_core.job.request import WeighRequest
from relief_core.job.steps import weigh
from relief_core.runtime.run import Run, all_cores

REQUEST = WeighRequest(target="y")
PEER_SCRIPT = Path(__file__).with_name("drift_peers.py")


def report_on(case: Case, seed: int, alpha: float, threads: int = 1) -> DriftReport:
    return detect_drift(*case.pair(seed), case.target, alpha=alpha, n_jobs=threads, **case.settings)


def names_it(case: Case, report: DriftReport) -> bool:
    """Whether every expected finding is there, and no other column is blamed for a `degraded`."""
    blamed = {finding.feature for finding in report.findings if finding.kind == "degraded"}
    columns = {column for column, _ in case.expected}
    return (None in columns or blamed <= {*columns, case.target, None}) and all(
        any(column in (None, f.feature) and kind in (None, f.kind) for f in report.findings)
        for column, kind in case.expected
    )


def tally(case: Case, checks: int, alpha: float, threads: int = 1) -> Counter[str]:
    """How often each verdict came, and how often the findings named the change."""
    counts: Counter[str] = Counter()
    for seed in range(checks):
        report = report_on(case, seed, alpha, threads)
        counts[report.verdict] += 1
        counts["named"] += names_it(case, report)
    return counts


def peer_alarms(name: str, python: str, cases: list[Case], checks: int) -> dict[str, list[int]]:
    """For each of a peer's verdicts, its alarms in each case. It runs in its own environment."""
    with tempfile.TemporaryDirectory() as folder:
        for number, case in enumerate(cases):
            for seed in range(checks):
                for side, rows in zip(("baseline", "window"), case.pair(seed), strict=True):
                    rows.to_parquet(Path(folder, f"{number}-{seed}-{side}.parquet"), index=False)
        command = [python, "-P", str(PEER_SCRIPT), name, folder, str(len(cases)), str(checks)]
        printed = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    return dict(json.loads(printed.splitlines()[-1]))


def cost(rows: int, threads: int) -> str:
    random, run = np.random.default_rng(0), Run(threads=threads)
    baseline, window = Line(rows).draw(random, 50), Line(rows, C).draw(random, 50)
    pooled = concatenate([baseline, window], baseline)
    check = _best_time(lambda: check_drift(baseline, window, REQUEST, DriftOptions(), run))
    bare = _best_time(lambda: weigh(pooled, REQUEST, run))
    return f"{rows:,} against {rows:,} rows x 50: {check:.2f} s, and the bare weights {bare:.2f} s"


def _best_time(work: Callable[[], object]) -> float:
    seconds = []
    for _ in range(4):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def _show(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of public data, for the real cases")
    parser.add_argument("--only", default="", help="the cases with this in their name")
    parser.add_argument("--checks", type=int, help="checks a case (300, or 60 with drift)")
    parser.add_argument("--peer", action="append", default=[], help="evidently= or nannyml=PYTHON")
    parser.add_argument("--cost", action="store_true", help="time one large check instead")
    parser.add_argument("--alpha", type=float, default=DriftOptions().alpha)
    parser.add_argument("--threads", type=int, default=all_cores())
    arguments = parser.parse_args()
    if arguments.cost:
        print(cost(10_000, arguments.threads))
        return
    if arguments.peer and not arguments.checks:
        parser.error("--peer needs --checks, since the peers take seconds for each")

    cases = [*MADE_UP, *(real(arguments.data) if arguments.data else ())]
    cases = [case for case in cases if arguments.only in case.name]
    peers: dict[str, list[int]] = {}
    for name, python in (peer.split("=", 1) for peer in arguments.peer):
        peers |= peer_alarms(name, python, cases, arguments.checks)
    _show("Case", "Drift", "Checks", "Alarms", "Named", "No verdict", *peers)
    _show(*["---"] * (6 + len(peers)))
    for number, case in enumerate(cases):
        checks = arguments.checks or (60 if case.expected else 300)
        counts = tally(case, checks, arguments.alpha, arguments.threads)
        drift, named = ("yes", counts["named"]) if case.expected else ("no", "")
        theirs = (alarms[number] for alarms in peers.values())
        _show(
            case.name, drift, checks, counts["drift"], named, counts["insufficient_data"], *theirs
        )


if __name__ == "__main__":
    main()

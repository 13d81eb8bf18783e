"""Long and large jobs: sharing between workers, peak memory, and ten million rows. Linux only.

python -m benchmarks.scale [--quick] [--only PART ...] [--give-up SECONDS]
"""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from threading import Event, Thread
from typing import Any
from zipfile import ZipFile

import httpx
import numpy as np
import polars as pl
import psutil

from benchmarks.parts import Row, Setup, run_parts
from benchmarks.reading import upload, write_floats, write_genotypes
from relief_core.algorithms import ALGORITHMS
from tests.support.calls import answered, get_job, metrics, random_parquet, submit, weights
from tests.support.calls import upload as upload_bytes
from tests.support.processes import Api, Process, RedisServer, Role, Service, environment

# Genotypes take a byte a cell, so three copies in float64 would be no bound on them.
MOST_BYTES = 8e9
FEW_ROUNDS = {"turf": {"keep": 50}, "vls": {"n_subsets": 4}, "iterative": {"max_iter": 2}}

# For a new process, which prints its peak bytes and how many functions it compiled.
SCORE_ONCE = """
import json, re, sys
import numpy as np
from numba.core.event import install_recorder
from relief_core.job.request import ScoreRequest
from relief_core.runtime.run import Run
from relief_core.job.steps import score
from relief_core.data.table import Table

rows, width, task, algorithm = json.loads(sys.argv[1])
values = np.random.default_rng(0).normal(size=(rows, width + 1))
values[:, -1] = values[:, 0] > 0 if task == "classification" else values[:, 0] + values[:, -1]
table = Table([*map(str, range(width)), "y"], values)
request = ScoreRequest.model_validate({"target": "y", "task": task, "algorithm": algorithm})
with install_recorder("numba:compile") as recorder:
    score(table, request, Run())
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
print(peak, sum(event.is_start for _, event in recorder.buffer))
"""


def score_in_new_process(*job: object) -> tuple[int, int, float]:
    command, start = [sys.executable, "-c", SCORE_ONCE, json.dumps(job)], time.perf_counter()
    peak, compiled = map(int, subprocess.check_output(command, env=environment()).split())
    return peak, compiled, time.perf_counter() - start


def start_once(setup: Setup) -> None:
    """The first start, which compiles the kernels."""
    with Service(setup.folder):
        pass


def memory_row(what: str, peak: int, rows: int, width: int) -> Row:
    allowed = min(3 * 8 * rows * width + 500e6, MOST_BYTES)
    return Row(what, f"{peak / 1e6:,.0f} MB", f"at most {allowed / 1e6:,.0f} MB", peak <= allowed)


def memory(setup: Setup) -> Iterator[Row]:
    start_once(setup)
    rows, width = setup.size(100_000, 500), 100
    for name, algorithm in ALGORITHMS.items():
        if name != "auto":
            task = "regression" if name in ("rrelieff", "binned_relieff") else algorithm.tasks[0]
            options = {"name": name, **FEW_ROUNDS.get(name, {})}
            peak, _, seconds = score_in_new_process(rows, width, task, options)
            what = f"Peak memory of `{name}`, {rows:,} x {width} ({seconds:.0f} s)"
            yield memory_row(what, peak, rows, width)


def warm(setup: Setup) -> Iterator[Row]:
    start_once(setup)
    _, compiled, seconds = score_in_new_process(569, 30, "classification", {"name": "auto"})
    measured = f"{compiled} compiled; {seconds:.1f} s with imports"
    yield Row("A new process scores 569 x 30", measured, "nothing compiled", compiled == 0)


def run_job(client: httpx.Client, body: dict[str, Any], give_up: float) -> tuple[Any, float]:
    """The job, as it ended or stood when the time was up, and its seconds."""
    start = time.perf_counter()
    job = submit(client, **{"significance": False} | body)
    while not job["finished_at"] and (left := start + give_up - time.perf_counter()) > 0:
        job = get_job(client, job, min(30, left))
        print(f"{job['progress']:.1%} after {time.perf_counter() - start:.0f} s", file=sys.stderr)
    return job, time.perf_counter() - start


def sharing(setup: Setup) -> Iterator[Row]:
    rows, width = setup.size(160_000, 50_000), 20
    with ExitStack() as stack:
        shared = {"redis_url": stack.enter_context(RedisServer()).url, "threads": 1}
        api = stack.enter_context(Api(setup.folder, **shared))
        stack.enter_context(Role(setup.folder, "beat", **shared))
        client = stack.enter_context(api.client())
        api.wait_for(api.is_up)
        body = {
            "dataset_id": upload_bytes(client, random_parquet(rows, width), "t.parquet")["id"],
            "target": "y",
            "algorithm": {"name": "multisurf"},
        }
        runs = []
        for count in (1, 2):
            worker = stack.enter_context(Role(setup.folder, "worker", "--queue", "long", **shared))
            worker.wait_for(lambda count=count: metrics(client)["relief_nodes", "long"] == count)
            job, seconds = run_job(client, body, float("inf"))
            runs.append((seconds, weights(client, job)["features"]))
        shards = [metrics(client)["relief_shards_finished_total", by] for by in ("helper", "owner")]
    (alone, first), (together, second) = runs
    ratio, same = alone / together, first == second
    what = f"Two one-thread workers against one, `multisurf`, {rows:,} x {width}"
    yield Row(what, f"{ratio:.2f}x ({together:.1f} s, {alone:.1f} s)", "1.7x", ratio >= 1.7)
    yield Row("Shards that the second computed", f"{shards[0]:.0f} of {sum(shards) / 2:.0f}")
    yield Row("Their weights", "identical" if same else "different", "the same", same)


@contextmanager
def watching(service: Process) -> Iterator[list[int]]:
    """The resident bytes of the service's largest process, mapped files included, over time."""
    sizes, done = [0], Event()

    def watch() -> None:
        while True:
            for process in service.descendants():
                with suppress(psutil.NoSuchProcess):
                    sizes.append(process.memory_info().rss)
            if done.wait(0.1):
                return

    watcher = Thread(target=watch)
    watcher.start()
    try:
        yield sizes
    finally:
        done.set()
        watcher.join()


def through_http(
    setup: Setup, path: Path, target: str, algorithm: dict[str, Any], what: str, **fields: Any
) -> Iterator[Row]:
    with Service(setup.folder) as service, service.client() as client:
        start = time.perf_counter()
        with watching(service) as sizes:
            dataset = answered(upload(client, path), 201)
        seconds, rows, width = time.perf_counter() - start, dataset["rows"], len(dataset["columns"])
        what = f"{rows:,} x {width - 1:,}, {what}"
        yield Row(f"{what}: upload", f"{seconds:.1f} s, peak {max(sizes) / 1e6:,.0f} MB")

        body = {"dataset_id": dataset["id"], "target": target, "algorithm": algorithm, **fields}
        with watching(service) as sizes:
            job, seconds = run_job(client, body, setup.give_up_seconds)
        if job["status"] == "succeeded":
            yield Row(f"{what}: time", f"{seconds:,.1f} s")
        else:
            state = job["error"] or f"stopped at {job['progress']:.1%}"
            yield Row(f"{what}: time", f"{state} after {seconds:,.0f} s", "it finishes", False)
        yield memory_row(f"{what}: peak memory", max(sizes), rows, width - 1)


def write_classes(path: Path, rows: int) -> Path:
    """15 normal features, and a class that follows the first."""
    frame = pl.read_parquet(write_floats(path, rows, 15))
    frame.with_columns(y=(pl.col("x0") > 0).cast(pl.Int8)).write_parquet(path)
    return path


def tall(rows: int, sample: int | None, setup: Setup) -> Iterator[Row]:
    shrink = setup.size(1, 1_000)
    path = write_classes(setup.folder / "tall.parquet", rows // shrink)
    options = {"sample": sample // shrink} if sample else {}
    what = f"`relieff` with `sample` {options['sample']:,}" if sample else "`relieff` on all rows"
    return through_http(setup, path, "y", {"name": "relieff", **options}, what)


def genotypes(setup: Setup) -> Iterator[Row]:
    path = write_genotypes(setup.folder / "genotypes.csv", 2_350, setup.size(230_000, 230) + 1)
    return through_http(setup, path, "rs0", {"name": "multisurf"}, "`multisurf` on genotypes")


def write_study(path: Path, samples: int, variants: int) -> Path:
    """A zipped PLINK study of random genotypes, 1% of them missing."""
    random = np.random.default_rng(0)
    codes = np.array([0, 1, 2, 3], np.uint8).repeat([9, 1, 42, 48])
    with ZipFile(path, "w") as study:
        study.writestr("s.bim", "".join(f"1 rs{at} 0 {at + 1} A C\n" for at in range(variants)))
        study.writestr(
            "s.fam",
            "".join(f"f{at} i{at} 0 0 1 {random.integers(1, 3)}\n" for at in range(samples)),
        )
        with study.open("s.bed", "w") as bed:
            bed.write(b"\x6c\x1b\x01")
            for _ in range(variants // 100):
                calls = codes[random.integers(100, size=(4, 25 * samples), dtype=np.uint8)]
                bed.write((calls[0] | calls[1] << 2 | calls[2] << 4 | calls[3] << 6).tobytes())
    return path


def plink(setup: Setup) -> Iterator[Row]:
    path = write_study(setup.folder / "study.zip", 5_000, setup.size(500_000, 500))
    what = "`relieff` on a PLINK study, with the test and pairs"
    return through_http(setup, path, "PHENOTYPE", {"name": "relieff"}, what, significance=True)


PARTS = {
    "warm": warm,
    "sharing": sharing,
    "memory": memory,
    "million": partial(tall, 1_000_000, None),
    "ten-million-sampled": partial(tall, 10_000_000, 100_000),
    "genotypes": genotypes,
    "plink": plink,
    "ten-million-exact": partial(tall, 10_000_000, None),
}

if __name__ == "__main__":
    run_parts(__doc__, PARTS)

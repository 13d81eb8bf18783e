"""Upload to ready, through HTTP on a real `relief serve`; then each limit, under caps.

python -m benchmarks.reading [--quick] [--large]
"""

import argparse
import gzip
import io
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from threading import Event, Thread

import httpx
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import psutil

from tests.support.processes import Service

MIB = 2**20
TIME_FORMATS = ["%Y-%m-%d", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S%.3f+02:00", "%m/%d/%Y %I:%M %p"]
# Lower than the defaults, so that passing them does not take gigabytes of disk.
LOWERED = {
    "max_upload_bytes": 64 * MIB,
    "max_decompressed_bytes": 256 * MIB,
    "max_document_bytes": 32 * MIB,
    "max_cells": 10_000_000,
    "max_job_seconds": 1e-6,
}

Request = Callable[[httpx.Client], httpx.Response]


def write_floats(path: Path, rows: int, columns: int) -> Path:
    values = np.random.default_rng(0).normal(size=(rows, columns)).round(6)
    frame = pl.DataFrame(values, [f"x{column}" for column in range(columns)], orient="row")
    (frame.write_parquet if path.suffix == ".parquet" else frame.write_csv)(path)
    return path


def write_times(path: Path, rows: int, format: str) -> Path:
    """A column of moments in six years, beside a target."""
    random = np.random.default_rng(0)
    moments = pl.from_epoch(pl.Series(random.integers(1_500_000_000, 1_700_000_000, rows)))
    columns = {"x": moments.dt.to_string(format), "y": random.integers(0, 2, rows)}
    pl.DataFrame(columns).write_csv(path)
    return path


def write_genotypes(path: Path, rows: int, columns: int) -> Path:
    random = np.random.default_rng(0)
    line = np.full(2 * columns, ord(","), np.uint8)
    line[-1] = ord("\n")
    with path.open("wb") as file:
        file.write(",".join(f"rs{column}" for column in range(columns)).encode() + b"\n")
        for _ in range(rows):
            line[::2] = random.integers(ord("0"), ord("3"), columns)
            file.write(line.tobytes())
    return path


def seconds(work: Callable[[], object], repeats: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return median(once() for _ in range(repeats))


def upload(client: httpx.Client, path: Path) -> httpx.Response:
    with path.open("rb") as file:
        return client.post("/v1/datasets", files={"file": file}, timeout=None)


def upload_seconds(client: httpx.Client, path: Path, repeats: int) -> float:
    return seconds(lambda: upload(client, path).raise_for_status(), repeats)


def watched(
    service: Service, request: Callable[[], httpx.Response]
) -> tuple[httpx.Response, float, float]:
    """The answer, its seconds, and the MiB by which the service's processes grew meanwhile."""

    def resident() -> int:
        total = 0
        for process in service.descendants():
            with suppress(psutil.NoSuchProcess):
                total += process.memory_info().rss
        return total

    sizes, done = [resident()], Event()

    def watch() -> None:
        while not done.wait(0.02):
            sizes.append(resident())

    watcher = Thread(target=watch)
    watcher.start()
    start = time.perf_counter()
    try:
        response, taken = request(), time.perf_counter() - start
    finally:
        done.set()
        watcher.join()
    return response, taken, (max(*sizes, resident()) - sizes[0]) / MIB


def print_speed(client: httpx.Client, folder: Path, shrink: int, repeats: int) -> None:
    rows, columns = 1_000_000 // shrink, 50_000 // shrink
    short = write_floats(folder / "short.csv", rows // 10, 20)
    tall = write_floats(folder / "tall.csv", rows, 20)
    wide = write_floats(folder / "wide.csv", 500, columns)
    upload(client, short).raise_for_status()
    ours = {path: upload_seconds(client, path, repeats) for path in (short, tall, wide)}
    cases = [
        (f"{rows:,} x 20", tall, "polars.read_csv", seconds(partial(pl.read_csv, tall), repeats)),
        (f"500 x {columns:,}", wide, "pandas.read_csv", seconds(partial(pd.read_csv, wide), 1)),
        (f"{rows:,} x 20", tall, "a tenth of the rows", ours[short]),
    ]
    numbers = upload_seconds(client, write_times(folder / "numbers.csv", rows, "0.%s"), repeats)
    for number, format in enumerate(TIME_FORMATS):
        path = write_times(folder / f"times{number}.csv", rows, format)
        ours[path] = upload_seconds(client, path, repeats)
        cases.append((f"{rows:,} of `{format}`", path, "the same as numbers", numbers))
    print("| CSV | Upload to ready | Against | Ratio |\n|---|--:|---|--:|")
    for shape, path, peer, theirs in cases:
        ratio = ours[path] / theirs
        print(f"| {shape} | {ours[path]:.2f} s | {peer}, {theirs:.2f} s | {ratio:.1f} |")


def print_large(service: Service, client: httpx.Client, folder: Path, shrink: int) -> None:
    print("\n| File | Size | Upload to ready | Memory growth |\n|---|---|---|---|")
    for write, name, rows, columns in [
        (write_genotypes, "genotypes.csv", 2_350, 230_000 // shrink),
        (write_floats, "floats.csv", 10_000_000 // shrink, 15),
        (write_floats, "floats.parquet", 10_000_000 // shrink, 15),
    ]:
        path = write(folder / name, rows, columns)
        response, taken, grown = watched(service, partial(upload, client, path))
        response.raise_for_status()
        size = path.stat().st_size / MIB
        shape = f"{rows:,} x {columns:,}"
        print(f"| {name}, {shape} | {size:,.0f} MiB | {taken:.1f} s | {grown:,.0f} MiB |")
        path.unlink()


def file_of(content: bytes) -> Request:
    return lambda client: client.post("/v1/datasets", files={"file": ("table", content)})


def job_of(body: bytes) -> Request:
    headers = {"Content-Type": "application/json"}
    # An iterator is sent in chunks, with no length for the service to check first.
    return lambda client: client.post("/v1/jobs", content=iter([body]), headers=headers)


def inline(rows: list[list[object]]) -> Request:
    body = {"data": {"columns": ["x", "y"], "rows": rows}, "target": "y"}
    return lambda client: client.post("/v1/jobs", json=body)


def far_corners() -> bytes:
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(file)
    return file.getvalue()


def past_each_limit() -> Iterator[tuple[str, str, Request]]:
    yield "UPLOAD_BYTES", "65 MiB of CSV", file_of(b"1\n" * (65 * MIB // 2))
    yield "BODY_BYTES", "33 MiB, chunked", job_of(b" " * 33 * MIB)
    yield "DECOMPRESSED_BYTES", "10 GiB, gzipped", file_of(gzip.compress(b"1\n" * MIB) * 5_120)
    yield "COLUMNS", "50,000,000 commas", file_of(b"," * 50_000_000)
    yield "COLUMNS", "libsvm index 2,000,000,000", file_of(b"1 2000000000:1\n")
    yield "CELLS", "30,000,000 cells", file_of(b"a,b,c\n" + b"1,2,3\n" * 10_000_000)
    yield "DOCUMENT_BYTES", "40 MiB of JSON", file_of(b"[" + b"{}, " * 10 * MIB)
    yield "DOCUMENT_CELLS", "xlsx cells in far corners", file_of(far_corners())
    yield "JSON_DEPTH", "a file of 10,000,000 levels", file_of(b"[" * 10_000_000)
    yield "JSON_DEPTH", "a body of 10,000,000 levels", job_of(b"[" * 10_000_000)
    yield "NAME_LENGTH", "100,000 characters", file_of(b"a" * 100_000 + b",b\n1,2\n")
    yield "CLASSES", "5,000 classes", inline([[n, f"c{n // 2}"] for n in range(10_000)])
    yield "JOB_SECONDS", "10,000 rows", inline([[n % 97, n % 2] for n in range(10_000)])


def print_limits(service: Service, client: httpx.Client) -> None:
    print("\n| Limit | Input | Status | Time | Memory growth |\n|---|---|---|--:|--:|")
    file_of(b"a,b\n1,2\n")(client).raise_for_status()
    for limit, what, request in past_each_limit():
        response, taken, grown = watched(service, partial(request, client))
        if f"RELIEF_MAX_{limit}" not in response.text:
            raise SystemExit(f"{what} was not refused by RELIEF_MAX_{limit}: {response.text[:200]}")
        cells = [f"`RELIEF_MAX_{limit}`", what, response.status_code, f"{taken:.2f} s"]
        print("|", " | ".join(map(str, cells)), f"| {grown:,.0f} MiB |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="tables a hundredth of the size")
    parser.add_argument("--large", action="store_true", help="also three files of over 1 GB")
    arguments = parser.parse_args()
    shrink, repeats = (100, 1) if arguments.quick else (1, 3)
    with TemporaryDirectory() as name:
        folder = Path(name)
        with Service(folder / "defaults") as service, service.client() as client:
            print_speed(client, folder, shrink, repeats)
            if arguments.large:
                print_large(service, client, folder, shrink)
        with Service(folder / "lowered", **LOWERED) as service, service.client() as client:
            print_limits(service, client)


if __name__ == "__main__":
    main()

"""Small jobs through a real `relief serve`: alone, under load, under kills, and beside others.

python -m benchmarks.service [--quick] [--only PART ...]
"""

import random
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from functools import partial
from itertools import cycle, pairwise
from pathlib import Path
from threading import Event
from typing import Any

import httpx
import numpy as np
import psutil
from redis import Redis
from sklearn.datasets import load_breast_cancer

from benchmarks.parts import Row, Setup, run_parts
from benchmarks.reading import seconds
from benchmarks.tenants import Tenant
from benchmarks.traffic import Receiver, flood, submit_until_accepted
from relief_core.job.request import ScoreRequest
from relief_core.job.steps import score
from relief_core.runtime.run import Run
from relief_worker.datasets import lifecycle as datasets
from relief_worker.jobs import lifecycle as jobs
from relief_worker.store import keys
from relief_worker.store.broker import QUEUES
from relief_worker.store.database import new_id
from relief_worker.store.tables import load_table
from tests.support.belongings import readings
from tests.support.calls import TINY, answered, finish, metrics, random_parquet, submit, upload
from tests.support.processes import (
    Process,
    RedisServer,
    Service,
    environment,
    eventually,
    free_port,
)

CLIENTS = 32
ON_TIME_SECONDS = 2  # the sweep runs once a second
FLAT = 1.05
AS_QUICK = 1.25
Body = dict[str, Any]

CANCER = load_breast_cancer(as_frame=True).frame.to_csv(index=False).encode()


@contextmanager
def serving(setup: Setup, **settings: object) -> Iterator[tuple[Service, httpx.Client, Body]]:
    """The service, a client, and the body of a default job on 569 x 30."""
    with Service(setup.folder, **settings) as service, service.client() as client:
        body = {"dataset_id": upload(client, CANCER)["id"], "target": "target"}
        for _ in range(10):
            finish(client, **body)
        yield service, client, body


def stored_table(service: Service, body: Body) -> Path:
    return service.data_dir / "files" / datasets.table_file(body["dataset_id"])


def long_job(client: httpx.Client) -> Body:
    dataset = upload(client, random_parquet(400_000, 20), "long.parquet")
    return {"dataset_id": dataset["id"], "target": "y", "algorithm": {"name": "multisurf"}}


def moment(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def latency(setup: Setup) -> Iterator[Row]:
    with serving(setup) as (service, client, body):
        table = load_table(stored_table(service, body))
        calls = (
            partial(score, table, ScoreRequest(target="target"), Run()),
            partial(finish, client, **body),
        )
        # In turns, so that a change in the machine's pace falls on both.
        turns = [[seconds(call, 10) for call in calls] for _ in range(setup.size(20, 1))]
    python, http = np.median(turns, axis=0) * 1000
    measured = f"{http - python:.1f} ms ({http:.1f} ms against {python:.1f} ms)"
    yield Row("569 x 30: median over Python's", measured, "at most 15 ms", http - python <= 15)


def busy(setup: Setup) -> Iterator[Row]:
    period = 2
    with (
        Receiver(CANCER) as receiver,
        serving(setup, outbound_hosts=receiver.host) as (_, client, body),
    ):
        monitor = {
            "name": "on-time",
            "baseline": body,
            "source_url": receiver.url,
            "schedule": {"every_seconds": period},
        }
        long = long_job(client)
        for _ in range(4):
            submit(client, **long)
        eventually(lambda: metrics(client)["relief_running",] == 2)
        id = answered(client.post("/v1/monitors", json=monitor), 201)["id"]

        times, hooked, end = [], [], time.monotonic() + setup.size(30, 7)
        while time.monotonic() < end:
            times += [seconds(partial(finish, client, **body), 1) for _ in range(10)]
            hooked.append(finish(client, webhook_url=receiver.url, **body))
        assert metrics(client)["relief_queue_depth", "long"] >= 2, "the long jobs ended too soon"
        checks = answered(client.get(f"/v1/monitors/{id}/checks"))["items"]
        arrivals = [eventually(partial(receiver.arrival, job["id"])) for job in hooked]

    slow = float(np.percentile(times, 99))
    what = f"With long jobs in every slot: 99th percentile of {len(times)} small ones"
    yield Row(what, f"{slow * 1000:.0f} ms", "under 1 s", slow < 1)
    ends = sorted(moment(check["finished_at"]) for check in checks if check["finished_at"])
    delays = {
        f"the latest of {len(ends)} scheduled checks": [b - a - period for a, b in pairwise(ends)],
        f"the latest of {len(hooked)} webhooks": [
            arrival - moment(job["finished_at"])
            for job, arrival in zip(hooked, arrivals, strict=True)
        ],
    }
    for what, late in delays.items():
        worst, target = max(late, default=np.inf), f"within {ON_TIME_SECONDS} s"
        yield Row(f"Meanwhile, {what}", f"{worst:.2f} s late", target, worst <= ON_TIME_SECONDS)


@contextmanager
def bare_stack(folder: Path, table: Path) -> Iterator[str]:
    """On a Redis that is set up like the service's."""
    with ExitStack() as stack:
        server, port = stack.enter_context(RedisServer()), str(free_port())
        env = environment() | {"BARE_REDIS_URL": server.url, "BARE_TABLE": str(table)}
        for role in ("worker", port):
            command = [sys.executable, "-m", "benchmarks.bare", role]
            process = stack.enter_context(Process(command, folder / f"{role}.log", env))
        process.wait_for(lambda: "Uvicorn running" in process.output())
        yield f"http://127.0.0.1:{port}/rank"


def throughput(setup: Setup) -> Iterator[Row]:
    count = setup.size(400, CLIENTS)
    with (
        serving(setup) as (service, _, body),
        bare_stack(setup.folder, stored_table(service, body)) as bare,
    ):
        sides = [
            partial(flood, f"{service.url}/v1/jobs?wait=60", body, b'"succeeded"', CLIENTS),
            partial(flood, bare, body, b'"features"', CLIENTS),
        ]
        for side in sides:
            side(2 * CLIENTS)
        turns = np.array([[side(count) for side in sides] for _ in range(setup.size(3, 1))])
    (ours, theirs), errors = np.median(turns[..., 0], axis=0), turns[..., 1].sum(axis=0)
    measured = f"{ours / theirs:.2f} ({ours:.0f} and {theirs:.0f} jobs/s)"
    what = f"{CLIENTS} clients: rate against bare FastAPI, Celery and Redis"
    yield Row(what, measured, "at least 0.5", ours >= theirs / 2)
    yield Row("Errors: ours, bare", f"{errors[0]:.0f}, {errors[1]:.0f}", "none", not errors.any())


def family(service: Service) -> dict[str, list[psutil.Process]]:
    """The service's processes, by the names that they have on Linux."""
    found: dict[str, list[psutil.Process]] = {}
    for process in service.descendants():
        with suppress(psutil.Error):
            name = process.name()
            role = "Redis" if "-server" in name else name.partition("relief ")[2]
            if role in QUEUES:
                role = "pool child" if process.parent().name() == name else "worker"
            elif role == "worker":
                role = "the pools' supervisor"
            if role:
                found.setdefault(role, []).append(process)
    return found


def kills(setup: Setup) -> Iterator[Row]:
    count, pick, killed = setup.size(2_000, 300), random.Random(0).choice, 0
    victims = cycle(["pool child", "worker", "Redis", "pool child", "api", "beat"])
    with serving(setup) as (service, client, body), ThreadPoolExecutor(4) as pool:
        before = metrics(client)["relief_work_ended_total", "job", "succeeded"]
        accepted = [pool.submit(submit_until_accepted, client, body, n) for n in range(count)]
        while not all(future.done() for future in accepted):
            with suppress(KeyError, psutil.NoSuchProcess):
                pick(family(service)[next(victims)]).kill()
                killed += 1
            time.sleep(1.5)
            service.wait_for(service.is_ready)  # or the kills could outrun the restarts
        urls = {f"/v1/jobs/{future.result()}" for future in accepted}
        results = sum(
            answered(client.get(url, params={"wait": 100}))["status"] == "succeeded"
            and client.get(f"{url}/weights").is_success
            for url in urls
        )
        counted = metrics(client)
    endings = counted["relief_work_ended_total", "job", "succeeded"] - before
    lost = counted["relief_leases_lost_total", "job"]
    what = f"{count:,} jobs under {killed} kills, which cut {lost:.0f} attempts short"
    measured = f"{results:,} results, {endings:,.0f} endings"
    yield Row(what, measured, f"{count:,} of each", results == endings == count)


def mixed(setup: Setup) -> Iterator[Row]:
    """One tenant keeps a long line, one sends large tables, one has small jobs and a monitor."""
    kills: list[float] = []
    names, stop = ("line", "bulk", "plant"), Event()
    victims = ["pool child", "worker", "Redis", "api", "beat", "pool child"][: setup.size(6, 2)]

    def until_stopped(action: Callable[[], Any]) -> list[Any]:
        return [action() for _ in iter(stop.is_set, True)]

    with ExitStack() as stack:
        api_keys = ",".join(f"{name}:{name}" for name in names)
        service = stack.enter_context(Service(setup.folder, api_keys=api_keys))
        clients = [stack.enter_context(service.client(name)) for name in names]
        line, bulk, plant = tenants = [
            Tenant(client, {"dataset_id": upload(client, CANCER)["id"], "target": "target"})
            for client in clients
        ]
        baseline = {"data": readings("heat", 10**6), "target": "fault"}
        monitor = plant.call(
            "POST", "/v1/monitors", json={"name": "m", "baseline": baseline}
        ).json()
        actions = [
            line.keep_a_long_line,
            bulk.upload_score_and_download,
            plant.time_a_small_job,
            partial(plant.push_and_check, f"/v1/monitors/{monitor['id']}"),
        ]
        pool = stack.enter_context(ThreadPoolExecutor(len(actions)))
        stack.callback(stop.set)
        running = [pool.submit(until_stopped, action) for action in actions]
        for victim in victims:
            time.sleep(setup.size(15, 2))
            service.wait_for(service.is_ready)
            family(service)[victim][0].kill()
            kills.append(time.perf_counter())
        stop.set()
        _, downloads, spans, unchecked = (future.result() for future in running)
        once = all(tenant.has_each_job_once() for tenant in tenants)
        endings = metrics(plant.client)["relief_work_ended_total", "job", "succeeded"] - 1
    count = sum(len(tenant.jobs) for tenant in tenants)
    what = f"Three tenants under {len(victims)} kills"
    measured = f"{count:,} jobs, {endings:,.0f} endings, "
    measured += f"{sum(downloads)} of {len(downloads)} downloads whole, "
    measured += f"{unchecked.count(0)} of {len(unchecked)} batches checked once"
    exact = once and endings == count and all(downloads) and not any(unchecked)
    yield Row(what, measured, "nothing lost or doubled", exact)
    # A kill delays the job under way, by a restart or a lease, or else the next.
    hit = {next((at for at, (_, end) in enumerate(spans) if end > kill), -1) for kill in kills}
    spared = [span for at, span in enumerate(spans) if at not in hit and at - 1 not in hit]
    for what, some in {
        "small jobs sent one after another": spans,
        "that met no kill": spared,
    }.items():
        slow, slowest = np.percentile([end - start for start, end in some] or [np.nan], [99, 100])
        measured = f"{slow * 1000:,.0f} ms; the slowest {slowest:.1f} s"
        yield Row(
            f"Meanwhile, 99th percentile of {len(some):,} {what}",
            measured,
            "under 1 s",
            bool(slow < 1),
        )


def turns(setup: Setup) -> Iterator[Row]:
    count = setup.size(3_000, 100)
    with (
        Service(setup.folder, api_keys="line:line,plant:plant") as service,
        service.client("line") as line,
        service.client("plant") as plant,
    ):
        theirs, ours = (
            {"dataset_id": upload(one, CANCER)["id"], "target": "target"} for one in (line, plant)
        )
        workers = family(service)["worker"]
        for worker in workers:
            worker.suspend()
        for _ in range(count):
            submit(line, **theirs)
        for worker in workers:
            worker.resume()
        slowest = max(seconds(partial(finish, plant, **ours), 1) for _ in range(10))
    what = f"The slowest of 10 small jobs, behind another tenant's {count:,}"
    yield Row(what, f"{slowest * 1000:.0f} ms", "within 2 s", slowest <= 2)


def resume(setup: Setup) -> Iterator[Row]:
    with serving(setup) as (service, client, _):

        def starts() -> int:
            return service.output().count("work started")

        before = starts()
        submit(client, **long_job(client))
        eventually(lambda: starts() == before + 1)
        for process in family(service)["worker"]:
            process.kill()
        taken = seconds(lambda: eventually(lambda: starts() == before + 2, 120), 1)
    yield Row("A killed worker's job resumes", f"{taken:.1f} s", "within 30 s", taken <= 30)


def idle(setup: Setup) -> Iterator[Row]:
    def footprint(when: str) -> Row:
        time.sleep(setup.size(3, 0))
        processes = [psutil.Process(service.pid), *service.descendants()]
        size = sum(process.memory_full_info().pss for process in processes) / 1e6
        measured = f"{size:,.0f} MB in {len(processes)} processes"
        return Row(f"Summed proportional memory {when}", measured, "at most 600 MB", size <= 600)

    def restart() -> None:
        service.stop()
        service.start()

    with Service(setup.folder) as service, service.client() as client:
        taken = float(np.median([seconds(restart, 1) for _ in range(setup.size(3, 1))]))
        yield Row("A restart, from SIGTERM to ready", f"{taken:.1f} s", "within 5 s", taken <= 5)
        yield footprint("when idle")
        start = time.perf_counter()
        finish(client, dataset_id=upload(client, CANCER)["id"], target="target")
        yield Row("The first upload and job", f"{time.perf_counter() - start:.1f} s")
        yield footprint("after them")


def memory(setup: Setup) -> Iterator[Row]:
    count = setup.size(10_000, 100)
    with serving(setup) as (service, _, body):
        sizes, errors = [], 0
        for batch in (count // 10, count):
            errors += flood(f"{service.url}/v1/jobs?wait=60", body, b'"succeeded"', 8, batch)[1]
            sizes.append(
                {
                    name: sum(process.memory_info().rss for process in processes) / 1e6
                    for name, processes in family(service).items()
                }
            )
    for name, before in sizes[0].items():
        what, after = f"Memory over {count:,} jobs: {name}", sizes[1][name]
        measured = f"{before:,.0f} MB to {after:,.0f} MB"
        if name == "Redis":
            yield Row(f"{what}, which holds the results", measured)
        else:
            yield Row(what, measured, "within 5%", after <= FLAT * before and not errors)


def copy_job(redis: Any, id: str, copies: int) -> list[str]:
    """Stores copies of a finished job, which is far quicker than running as many."""
    ids, pipeline = [new_id("job") for _ in range(copies)], redis.pipeline(transaction=False)
    expires = redis.zscore(keys.EXPIRY, id)
    for copy in ids:
        pipeline.copy(keys.WORK + id, keys.WORK + copy).hset(keys.WORK + copy, "id", copy)
        pipeline.zadd(keys.LISTING + jobs.listing("default"), {copy: 0})
        pipeline.zadd(keys.EXPIRY, {copy: expires})
    pipeline.execute()
    return ids


def lists(setup: Setup) -> Iterator[Row]:
    many = setup.size(100_000, 1_000)
    with (
        Service(setup.folder) as service,
        service.client() as client,
        Redis(unix_socket_path=f"{service.data_dir}/redis/socket") as redis,
    ):

        def page(**query: str) -> float:
            assert len(answered(client.get("/v1/jobs", params=query))["items"]) == 50
            return seconds(partial(client.get, "/v1/jobs", params=query), 300) * 1000

        id = finish(client, data=TINY, target="label")["id"]
        copy_job(redis, id, 99)
        few = page()
        ids = copy_job(redis, id, many - 100)
        time.sleep(2)  # for Redis to finish rewriting its log
        pages = {"first": page(), "middle": page(page_token=ids[len(ids) // 2])}
    for which, taken in pages.items():
        what = f"The {which} page of {many:,} jobs, against the first of 100"
        measured = f"{taken / few:.2f} ({taken:.1f} ms, {few:.1f} ms)"
        yield Row(what, measured, f"at most {AS_QUICK}", taken <= AS_QUICK * few)


if __name__ == "__main__":
    parts = [latency, busy, throughput, kills, mixed, turns, resume, idle, memory, lists]
    run_parts(__doc__, {part.__name__: part for part in parts})

"""One tenant's excess, and what it does to the others."""

import socket
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import numpy as np
import psutil
import pytest

from tests.faults.cluster import body, rig
from tests.support.calls import (
    MACHINES,
    answered,
    finish,
    get_job,
    put_off,
    random_parquet,
    submit,
    upload,
)
from tests.support.processes import Service, eventually, is_gone

QUOTA = 3_000_000


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("neighbours")
    settings = {"api_keys": "acme:a,globex:g", "max_stored_bytes": QUOTA, "short_seconds": 0.5}
    with rig(Service(folder, **settings), folder) as service:
        yield service


@pytest.fixture
def acme(shared):
    with shared.client("a") as client:
        yield client


@pytest.fixture
def globex(shared):
    with shared.client("g") as client:
        yield client


def api_of(service):
    return next(one for one in service.descendants() if one.name() == "relief api")


def let_go(service, job):
    (service.data_dir.parent / f"{job['id']}.go").touch()


def test_a_tenant_with_a_long_line_takes_turns_with_another(shared, acme, globex):
    line = [submit(acme, **body("held")) for _ in range(20)]
    eventually(lambda: get_job(acme, line[1])["status"] == "running")
    small = submit(globex, **body())
    for job in line[:3]:
        let_go(shared, job)
    assert get_job(globex, small, 20)["status"] == "succeeded"
    for job in line:
        acme.delete(f"/v1/jobs/{job['id']}")


def test_short_work_that_overruns_moves_to_the_long_queue(shared, acme, globex):
    slow = [submit(acme, **body("busy")) for _ in range(2)]
    assert submit(globex, 20, **body())["status"] == "succeeded"
    eventually(lambda: shared.output().count("moving to the long queue") == 2)
    let_go(shared, {"id": "busy"})
    for job in slow:
        assert get_job(acme, job, 30)["status"] == "succeeded"


def test_abandoned_downloads_stop_and_live_ones_do_not_hold_up_an_upload(shared, acme, globex):
    job = finish(acme, **body("endless"))
    address, journal = urlsplit(shared.url), shared.data_dir.parent / "exports"
    with ExitStack() as downloads:
        for _ in range(4):
            connection = socket.create_connection((address.hostname, address.port))
            downloads.enter_context(connection).sendall(
                f"GET /v1/jobs/{job['id']}/table HTTP/1.1\r\nHost: relief\r\n"
                "Authorization: Bearer a\r\n\r\n".encode()
            )
        eventually(lambda: journal.exists() and len(journal.read_text().split()) == 4, 60)
        exporters = [psutil.Process(int(pid)) for pid in journal.read_text().split()]
        file = {"file": MACHINES.read_bytes()}
        answered(globex.post("/v1/datasets", files=file, timeout=30), 201)
    eventually(lambda: all(map(is_gone, exporters)), 10)
    eventually(lambda: not list(shared.data_dir.glob("scratch/*")))


def peak_bytes(process):
    with suppress(OSError), open(f"/proc/{process.pid}/status") as status:  # noqa: PTH123
        return next(int(line.split()[1]) * 1024 for line in status if line.startswith("VmHWM"))
    pytest.skip("this system does not tell a process's peak memory")


def test_a_selection_of_many_categories_takes_little_memory_and_none_of_the_apis(shared, acme):
    cells = np.char.add("c", np.random.default_rng(0).integers(32, size=(200, 300)).astype(str))
    header = [f"x{column}" for column in range(299)] + ["y"]
    dataset = upload(acme, "\n".join(map(",".join, [header, *cells])).encode())
    request = {"dataset_id": dataset["id"], "target": "y", "significance": False}
    job, api = finish(acme, algorithm={"name": "relieff"}, **request), api_of(shared)
    before = {process: peak_bytes(process) for process in [api, *api.children()]}
    query = {"rule": "top_k", "value": 299, "max_correlation": 0.9}
    assert (
        len(answered(acme.get(f"/v1/jobs/{job['id']}/selection", params=query))["selected"]) > 250
    )
    growth = {process: peak_bytes(process) - peak for process, peak in before.items()}
    assert growth[api] < 20e6
    assert max(growth.values()) < 150e6


def test_a_tenant_at_its_quota_is_refused_until_it_deletes_and_others_are_not(shared, acme, globex):
    def usage():
        return answered(acme.get("/v1/usage"))

    before, table = usage(), random_parquet(20_000, 20)
    dataset = upload(acme, table, "large.parquet")["id"]
    files = list(shared.data_dir.glob("files/*"))
    size = (shared.data_dir / "files" / dataset / "table").stat().st_size
    assert usage() == {"stored_bytes": before["stored_bytes"] + size, "max_stored_bytes": QUOTA}

    second = acme.post("/v1/datasets", files={"file": ("large.parquet", table)})
    assert "RELIEF_MAX_STORED_BYTES" in put_off(second, 507)
    inline = {"columns": ["x", "y"], "rows": [[row / 7, row / 3] for row in range(100_000)]}
    put_off(acme.post("/v1/jobs", json={"data": inline, "target": "y"}), 507)
    monitor = answered(
        acme.post(
            "/v1/monitors",
            json={
                "name": "m",
                "baseline": {
                    "dataset_id": dataset,
                    "target": "y",
                    "algorithm": {"name": "relieff", "sample": 50},
                    "significance": False,
                },
            },
        ),
        201,
    )
    put_off(acme.post(f"/v1/monitors/{monitor['id']}/batches", json={"dataset_id": dataset}), 507)
    assert set(shared.data_dir.glob("files/*")) == set(files)
    upload(globex, table, "large.parquet")

    for path in (f"/v1/monitors/{monitor['id']}", f"/v1/datasets/{dataset}"):
        assert acme.delete(path).status_code == 204
    assert usage() == before
    upload(acme, table, "large.parquet")

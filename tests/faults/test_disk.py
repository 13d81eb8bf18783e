"""`relief serve` on a disk that really fills: a small tmpfs, in a mount namespace of its own."""

import errno
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.faults.cluster import body
from tests.support.calls import MACHINES, finish, put_off, random_parquet, refused, upload, weights
from tests.support.processes import Service, eventually

MIB = 2**20
UNSHARE = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
MOUNT = 'mount -t tmpfs -o size=24m tmpfs "$0" && exec "$@"'


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    service = Service(tmp_path_factory.mktemp("disk"), min_free_bytes=4 * MIB)
    service.data_dir.mkdir()
    mounted = [*UNSHARE, MOUNT, str(service.data_dir)]
    if not shutil.which("unshare") or subprocess.run([*mounted, "true"]).returncode:
        pytest.skip("this system does not let a user mount a tmpfs")
    service.command = [*mounted, *service.command]
    with service:
        yield service


@pytest.fixture
def disk(small):
    """The data directory, as the service sees it."""
    return Path(f"/proc/{small.pid}/root{small.data_dir}")


@pytest.fixture
def client(small):
    with small.client() as connected:
        yield connected


def test_an_upload_that_does_not_fit_leaves_nothing(client, disk):
    file = {"file": ("large.parquet", random_parquet(500_000, 16))}
    assert "room" in put_off(client.post("/v1/datasets", files=file), 507)
    eventually(lambda: not [*disk.glob("scratch/*"), *disk.glob("files/*")])
    finish(client, **body())


def test_a_nearly_full_disk_refuses_new_things_and_serves_the_old(client, disk):
    request = {"dataset_id": upload(client, MACHINES)["id"], "target": "fault"}
    job = finish(client, **request)
    (disk / "ballast").write_bytes(bytes(shutil.disk_usage(disk).free - 2 * MIB))
    for response in (
        client.post("/v1/jobs", json=request),
        client.post("/v1/jobs", json=body()),
        client.post("/v1/datasets", files={"file": MACHINES.read_bytes()}),
    ):
        assert "disk is full" in put_off(response, 507)
    assert "disk is full" in refused(client.get("/readyz"), 503)
    assert weights(client, job)["selected"]
    assert client.delete(f"/v1/jobs/{job['id']}").status_code == 204

    (disk / "ballast").unlink()
    finish(client, **request)


def test_a_disk_so_full_that_redis_dies_loses_nothing(small, client, disk):
    job = finish(client, **body())
    result = weights(client, job)
    with pytest.raises(OSError, match=str(errno.ENOSPC)):
        (disk / "ballast").write_bytes(bytes(24 * MIB))
    eventually(lambda: '"child": "Redis server"' in small.output())
    assert "disk is full" in refused(client.get("/readyz"), 503)
    assert client.post("/v1/jobs", json=body()).status_code in (503, 507)

    (disk / "ballast").unlink()
    eventually(small.is_ready)
    assert weights(client, job) == result
    finish(client, **body())

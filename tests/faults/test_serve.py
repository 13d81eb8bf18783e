"""`relief serve` as a newcomer runs it: with no keys."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import psutil
import pytest

from relief_service.local.supervisor import relief_command
from tests.support.calls import (
    MACHINES,
    TINY,
    answered,
    finish,
    get_job,
    refused,
    submit,
    upload,
    weights,
)
from tests.support.processes import Service, environment, eventually, is_gone


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("a folder with spaces")) as running:
        yield running


def refusal(*arguments, **settings):
    ended = subprocess.run(
        relief_command(*arguments), env=environment(**settings), capture_output=True, text=True
    )
    assert ended.returncode == 1
    assert "Traceback" not in ended.stderr
    return ended.stderr


def test_the_printed_request_works(own):
    _, url, _, _, _, body = shlex.split(re.search("curl .*", own.output())[0])
    assert url.startswith(f"{own.url}/v1/jobs")
    with own.client() as client:
        assert weights(client, submit(client, 60, **json.loads(body)))["selected"][0] == "heat"


def test_other_sites_are_refused(own):
    with own.client() as client:
        for headers in [
            {"Host": "example.org"},
            {"Origin": "http://example.org"},
            {"Origin": "null"},
        ]:
            assert "RELIEF_API_KEYS" in refused(client.get("/v1/jobs", headers=headers), 403)
        answered(client.get("/v1/jobs", headers={"Origin": own.url}))


def test_it_says_why_it_cannot_start(own, tmp_path):
    port = own.url.rpartition(":")[2]
    assert "Another `relief serve`" in refusal("serve", "--port", "0", data_dir=own.data_dir)
    assert "--port" in refusal("serve", "--port", port, data_dir=tmp_path)
    assert "RELIEF_API_KEYS" in refusal("serve", "--host", "0.0.0.0", data_dir=tmp_path)
    assert "RELIEF_API_KEYS" in refusal("api", "--host", "0.0.0.0", data_dir=tmp_path)
    assert "RELIEF_LEASE_SECONDS" in refusal("serve", lease_seconds=0, data_dir=tmp_path)
    assert "RELIEF_REDIS_URL" in refusal("beat", data_dir=tmp_path)


def test_the_private_redis_has_no_port_and_a_private_socket(own):
    (redis,) = [child for child in own.descendants() if "-server" in child.name()]
    assert redis.net_connections("inet") == []
    socket = Path(" ".join(redis.cmdline()).partition("unixsocket:")[2].strip())
    assert [path.stat().st_mode & 0o777 for path in (socket, socket.parent)] == [0o600, 0o700]


def test_every_child_that_dies_is_restarted(own):
    def children():
        return [one for one in own.descendants() if one.ppid() == own.pid]

    assert len(children()) == 4
    family = own.descendants()
    for child in children():
        child.kill()
    eventually(lambda: all(map(is_gone, family)))
    own.wait_for(lambda: own.output().count("worker ready") == 4 and own.is_ready())
    with own.client() as client:
        finish(client, data=TINY, target="label")
    assert len(children()) == 4


def test_a_log_that_is_damaged_before_its_end_is_not_cut(own, tmp_path):
    shutil.copytree(own.data_dir / "redis" / "appendonlydir", tmp_path / "redis" / "appendonlydir")
    (log,) = tmp_path.glob("redis/*/*.incr.aof")
    log.write_bytes(damaged := bytes(30) + log.read_bytes()[30:] + bytes(5000))
    assert "Redis server could not start" in refusal("serve", "--port", "0", data_dir=tmp_path)
    assert log.read_bytes() == damaged


def everything(service, job):
    with service.client() as client:
        return weights(client, job), answered(client.get("/v1/datasets"))


def test_a_power_loss_and_then_a_restored_backup_lose_nothing_and_leave_nobody(own, tmp_path):
    """Comes last, as it leaves the service stopped."""
    with own.client() as client:
        request = {"dataset_id": upload(client, MACHINES)["id"], "target": "fault"}
        job = finish(client, **request)
    before, family = everything(own, job), own.descendants()
    psutil.Process(own.pid).kill()
    eventually(lambda: all(map(is_gone, family)))

    # As a power loss leaves it: half of a write, and the rest of its blocks as zeros.
    (log,) = own.data_dir.glob("redis/*/*.incr.aof")
    log.write_bytes(
        damaged := log.read_bytes() + b"*1\r\n$5\r\nMULTI\r\n*4\r\n$4\r\nHS" + bytes(5000)
    )
    own.start()
    assert everything(own, job) == before
    (copy,) = own.data_dir.glob("redis/damaged-*")
    assert copy.read_bytes() == damaged
    assert copy.name in own.output()
    family = own.descendants()
    with own.client() as client:
        unfinished = submit(client, validation=True, **request)
    assert own.stop() == 0
    eventually(lambda: all(map(is_gone, family)))

    # As docs/deployment.md has it, but for a careless restore that loses the permissions.
    archive, restored = tmp_path / "relief.tar.gz", Service(tmp_path / "elsewhere")
    restored.data_dir.mkdir()
    subprocess.run(["tar", "-czf", archive, "-C", own.data_dir, "redis", "files"], check=True)
    subprocess.run(["tar", "-xzf", archive, "-C", restored.data_dir], check=True)
    subprocess.run(["chmod", "-R", "go+rX", restored.data_dir], check=True)
    with restored, restored.client() as client:
        assert everything(restored, job) == before
        assert get_job(client, unfinished, 100)["status"] == "succeeded"
        assert [path for path in restored.data_dir.iterdir() if path.stat().st_mode & 0o077] == []

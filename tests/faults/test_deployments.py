"""The ways of running it that docs/deployment.md allows, beyond the usual one."""

import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
import pytest
from redis import Redis

from relief_worker.errors import DatabaseDown, DatabaseFull, SetupError, Unavailable
from relief_worker.execution.attempts import Completion, perform
from relief_worker.settings import Settings
from relief_worker.store import keys
from relief_worker.store.backend import Backend, connect
from tests.faults.cluster import body, rig
from tests.support.belongings import make_belongings
from tests.support.calls import finish, get_job, put_off, submit, weights
from tests.support.forwarder import Forwarder
from tests.support.processes import Api, RedisServer, Role, environment, eventually, free_port
from tests.worker.store.test_work import order

OLDEST_REDIS = "6.2.6"
ROOT = Path(__file__).parents[2]
# As docs/deployment.md gives them, but for the channel.
RULES = ["~relief:*", "resetchannels", "+@all", "-@dangerous"]


def admin(server):
    return Redis.from_url(server.url, protocol=2, decode_responses=True)


@contextmanager
def roles(folder, url, spawn=False):
    """An API, a beat and one worker, which takes everything."""
    settings = {"redis_url": url, "short_seconds": 1000}
    api, beat = Api(folder, **settings), Role(folder, "beat", **settings)
    worker = rig(Role(folder, "worker", "--queue", "short", **settings), folder, spawn)
    with api, beat, worker, api.client() as client:
        api.wait_for(api.is_up)
        worker.wait_for(lambda: "worker ready" in worker.output())
        yield client, worker


def test_spawned_processes_run_jobs_and_hand_them_back(tmp_path):
    with RedisServer() as server, roles(tmp_path, server.url, spawn=True) as (client, worker):
        assert weights(client, finish(client, **body()))["features"][0]["name"] == "signal"
        job = submit(client, **body("held"))
        journal = tmp_path / f"{job['id']}.attempts"
        pid = int(eventually(lambda: journal.exists() and journal.read_text()))
        assert "spawn_main" in " ".join(psutil.Process(pid).cmdline())
        assert worker.stop() == 0
        assert get_job(client, job)["status"] == "queued"


def test_a_worker_whose_processes_run_nothing_is_not_ready(tmp_path, redis_server, redis):
    worker = rig(Role(tmp_path, "worker", "--queue", "short", redis_url=redis_server.url), tmp_path)
    (tmp_path / "broken").touch()
    with worker:
        worker.wait_for(lambda: len((tmp_path / "broken").read_text().split()) >= 2)
        assert not redis.exists(keys.PRESENT + "short")
        (tmp_path / "broken").unlink()
        eventually(lambda: redis.exists(keys.PRESENT + "short"))


@pytest.mark.slow
def test_the_oldest_redis_over_tls_with_url_options_and_a_user_without_channels(tmp_path):
    key, certificate, port = tmp_path / "key", tmp_path / "certificate", free_port()
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test"
    make += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    tls = {"port": port, "cert-file": certificate, "key-file": key, "auth-clients": "no"}
    server = RedisServer(version=OLDEST_REDIS)
    server.command += ["--bind", "127.0.0.1"]
    server.command += [str(word) for name in tls for word in (f"--tls-{name}", tls[name])]
    options = f"ssl_cert_reqs=required&ssl_ca_certs={certificate}&socket_timeout=5"
    with server, admin(server) as redis:
        redis.execute_command("ACL SETUSER relief on >secret", *RULES)
        url = f"rediss://relief:secret@127.0.0.1:{port}/3?{options}"
        with roles(tmp_path, url) as (client, worker):
            make_belongings(client)
            assert "relief:ended" in worker.output()
        assert list(redis.info("keyspace")) == ["db3"]
        untrusted = Backend(Settings(redis_url=url.partition("?")[0], data_dir=tmp_path))
        assert not untrusted.database.answers()


@pytest.fixture(params=[OLDEST_REDIS, None], ids=["oldest", "newest"])
def server(request):
    with RedisServer("secret", request.param) as running:
        yield running


@pytest.mark.parametrize(
    ("version", "command", "error"),
    [
        (OLDEST_REDIS, "CONFIG SET maxmemory 1", DatabaseFull),
        (OLDEST_REDIS, "REPLICAOF {nobody}", DatabaseDown),
        (None, "CONFIG SET min-replicas-to-write 1", DatabaseDown),
    ],
)
def test_a_refusal_inside_a_script_is_an_outage(tmp_path, closed_port, version, command, error):
    with RedisServer(version=version) as server, admin(server) as redis:
        redis.execute_command(*command.format(nobody=closed_port.replace(":", " ")).split())
        with pytest.raises(error):
            Backend(Settings(redis_url=server.url, data_dir=tmp_path)).work.submit(order())


def test_a_result_needs_no_channel_and_any_other_missing_right_is_named(server, tmp_path):
    settings = Settings(redis_url=server.url.replace("//:", "//relief:"), data_dir=tmp_path)
    with admin(server) as redis:
        redis.execute_command("ACL SETUSER relief on >secret", *RULES)
        backend = connect(settings)
        id = backend.work.submit(order()).id
        perform(backend, {"task": lambda attempt: Completion(b"1")}, id)
        assert backend.work.find(id).result == "1"

        for rules, named in [
            ("-hincrbyfloat", "HINCRBYFLOAT"),
            ("-brpop", "BRPOP"),
            ("resetkeys", "HMGET"),
        ]:
            redis.execute_command("ACL SETUSER relief", *RULES, *rules.split())
            with pytest.raises(SetupError, match=named):
                connect(settings)


def test_a_right_that_is_taken_away_stops_a_script_before_its_first_write(tmp_path):
    with RedisServer() as server, admin(server) as redis:
        backend = Backend(Settings(redis_url=server.url, data_dir=tmp_path))
        id = backend.work.submit(order()).id
        redis.execute_command("ACL SETUSER default -hincrby")
        with pytest.raises(Unavailable, match="HINCRBY"):
            backend.work.cancel(id)
        assert backend.work.find(id).status == "queued"


@pytest.mark.slow
def test_after_a_failover_every_role_finds_the_new_primary(tmp_path):
    with ExitStack() as stack:
        old, new = (stack.enter_context(RedisServer("secret")) for _ in range(2))
        primary, replica = (stack.enter_context(admin(one)) for one in (old, new))
        for redis in (primary, replica):
            redis.config_set("masterauth", "secret", "repl-diskless-sync-delay", 0)
        replica.replicaof("127.0.0.1", old.port)
        # Like a name in DNS: it moves on, and the connections that are open stay where they are.
        address = stack.enter_context(Forwarder(old.port))
        client, _ = stack.enter_context(
            roles(tmp_path, f"redis://:secret@127.0.0.1:{address.port}")
        )
        running = submit(client, **body("held"))
        eventually(lambda: replica.hget(keys.WORK + running["id"], "status") == "running")

        replica.replicaof("NO", "ONE")
        primary.replicaof("127.0.0.1", new.port)
        put_off(client.post("/v1/jobs", json=body()), 503)
        address.target = new.port
        (tmp_path / f"{running['id']}.go").touch()
        later = eventually(lambda: client.post("/v1/jobs", json=body()).json().get("id"))
        for job in (running, {"id": later}):
            assert get_job(client, job, 30)["status"] == "succeeded"


def confined(preparation, code, **variables):
    """What Python prints in a mount namespace of its own."""
    command = [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-ec",
        f'{preparation}; exec "$@"',
        "sh",
    ]
    if not shutil.which("unshare") or subprocess.run([*command, "true"]).returncode:
        pytest.skip("this system does not let a user mount")
    env = environment() | variables
    return subprocess.check_output([*command, sys.executable, "-c", code], env=env, text=True)


@pytest.mark.parametrize(
    "limits",
    [
        "echo 1000000000 > memory.max; echo 50000 100000 > cpu.max",
        "mkdir memory cpu; echo 1000000000 > memory/memory.limit_in_bytes; "
        "echo 50000 > cpu/cpu.cfs_quota_us; echo 100000 > cpu/cpu.cfs_period_us",
    ],
    ids=["v2", "v1"],
)
def test_the_defaults_follow_a_containers_limits(tmp_path, limits):
    (tmp_path / "own").write_text(
        "0::/pod/one\n" if "max" in limits else "2:cpu,cpuacct:/\n1:memory:/pod\n"
    )
    mounts = f"mount -t tmpfs none /sys/fs/cgroup; mount --bind {tmp_path}/own /proc/$$/cgroup"
    code = "from relief_worker.settings import Settings as S; print(S().max_job_bytes, S().threads)"
    assert confined(f"{mounts}; cd /sys/fs/cgroup; {limits}", code).split() == ["800000000", "1"]


@pytest.mark.slow
def test_it_runs_from_a_read_only_install_with_no_home():
    mounts = f"mount --bind {ROOT} {ROOT}; mount -o remount,bind,ro {ROOT}"
    code = (
        "import numpy as np, relief_service.app; from relief_core.data.table import Table\n"
        "from relief_worker.monitors.novelty import fingerprints\n"
        "print(len(set(fingerprints(Table(['x'], np.ones((3, 1)))))))"
    )
    nowhere = {"HOME": str(ROOT), "XDG_CACHE_HOME": str(ROOT), "NUMBA_CACHE_DIR": ""}
    assert confined(mounts, code, **nowhere) == "1\n"

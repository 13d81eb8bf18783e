"""An API and a worker that share only Redis and a bucket, as on two hosts."""

from contextlib import ExitStack
from types import SimpleNamespace

import psutil
import pytest
from redis import Redis

from tests.faults.cluster import LASTING, body
from tests.faults.test_damage import cut, flip
from tests.support.belongings import make_belongings
from tests.support.calls import answered, finish, put_off, random_parquet, refused, upload, weights
from tests.support.processes import Api, RedisServer, Role, eventually
from tests.support.s3 import SECRET_KEY, USER_KEY, S3Server

pytestmark = pytest.mark.slow

RESULT_SECONDS = 8


@pytest.fixture(scope="module")
def hosts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hosts")
    with ExitStack() as stack:
        s3 = stack.enter_context(S3Server(folder / "s3"))
        server = stack.enter_context(RedisServer())
        shared = {"redis_url": server.url, "storage_url": s3.url, "short_seconds": 1_000}
        api = Api(folder / "api", result_ttl_seconds=RESULT_SECONDS, **shared)
        worker = Role(folder / "worker", "worker", "--queue", "short", **shared)
        roles = [api, worker, Role(folder / "beat", "beat", **shared)]
        for role in roles:
            role.env |= s3.variables
            stack.enter_context(role)
        s3.wait_until_ready()
        api.wait_for(api.is_up)
        worker.wait_for(lambda: "worker ready" in worker.output())
        redis = stack.enter_context(Redis.from_url(server.url, protocol=2, decode_responses=True))
        client = stack.enter_context(api.client())
        yield SimpleNamespace(
            s3=s3, redis=redis, redis_url=server.url, client=client, worker=worker
        )
        assert not [role for role in roles if SECRET_KEY in role.output()]


def is_empty(hosts):
    return not hosts.s3.names() and all(key.startswith(LASTING) for key in hosts.redis.scan_iter())


def test_the_server_listens_on_loopback_only(hosts):
    sockets = psutil.Process(hosts.s3.pid).net_connections()
    assert {one.laddr.ip for one in sockets if one.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


def test_tables_and_results_pass_through_the_bucket_and_expire_without_a_trace(hosts):
    client = hosts.client
    dataset = upload(client, random_parquet(300, 400), "wide.parquet")  # its result is a file too
    inline = finish(client, **body())
    assert weights(client, inline)["features"][0]["name"] == "signal"
    job = finish(client, dataset_id=dataset["id"], target="y")
    assert weights(client, job)["features"][0]["name"] == "x0"
    assert any(f"{job['id']}/result" in name for name in hosts.s3.names())
    assert (hosts.worker.data_dir / "cache" / dataset["id"]).exists()

    eventually(lambda: not answered(client.get("/v1/jobs"))["items"])
    refused(client.get(f"/v1/jobs/{job['id']}/weights"), 404)
    assert answered(client.get(f"/v1/datasets/{dataset['id']}")) == dataset
    assert client.delete(f"/v1/datasets/{dataset['id']}").status_code == 204
    eventually(lambda: is_empty(hosts))


def test_a_monitor_works_through_the_bucket_and_is_deleted_without_a_trace(hosts):
    ids = make_belongings(hosts.client)
    for word in ("monitors", "datasets"):
        assert hosts.client.delete(f"/v1/{word}/{ids[word]}").status_code == 204
    hosts.client.delete(f"/v1/jobs/{ids['jobs']}")
    eventually(lambda: is_empty(hosts))


def test_a_damaged_copy_is_fetched_again(hosts):
    dataset = upload(hosts.client, random_parquet(300, 5), "small.parquet")
    request = {"dataset_id": dataset["id"], "target": "y"}
    before = weights(hosts.client, finish(hosts.client, **request))
    whole = (copy := hosts.worker.data_dir / "cache" / dataset["id"] / "table").read_bytes()
    for damage in (flip, cut):
        damage(copy)
        assert weights(hosts.client, finish(hosts.client, **request)) == before
        assert copy.read_bytes() == whole


def test_a_bucket_that_does_not_exist_is_named(hosts, tmp_path):
    api = Api(tmp_path, redis_url=hosts.redis_url, storage_url="s3://absent/tests")
    api.env |= hosts.s3.variables | {"AWS_ACCESS_KEY_ID": USER_KEY}
    with api, api.client() as client:
        api.wait_for(api.is_up)
        file = {"file": ("small.parquet", random_parquet(50, 3))}
        assert "no bucket" in refused(client.post("/v1/datasets", files=file), 503)
        assert "no bucket" in put_off(client.get("/readyz"), 503)


def test_readiness_does_not_hang_with_the_bucket(hosts):
    with hosts.s3.frozen():
        assert "Object storage" in put_off(hosts.client.get("/readyz"), 503)


def test_a_bucket_that_is_down_is_refused_and_a_delete_is_finished_later(hosts):
    client = hosts.client
    dataset = upload(client, random_parquet(50, 3), "small.parquet")
    hosts.s3.kill()
    assert "Object storage" in put_off(client.post("/v1/jobs", json=body()), 503)
    assert client.delete(f"/v1/datasets/{dataset['id']}").status_code == 204
    hosts.s3.start()
    hosts.s3.wait_until_ready()
    finish(client, **body())
    eventually(lambda: not any(dataset["id"] in name for name in hosts.s3.names()))

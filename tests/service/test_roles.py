"""The roles as separate processes, sharing only Redis and a folder."""

from contextlib import ExitStack

from redis import Redis

from relief_worker.store import keys
from tests.service.test_operations import metrics
from tests.support.calls import get_job, random_parquet, refused, submit, upload, weights
from tests.support.processes import Api, RedisServer, Role, eventually


def test_workers_share_a_job_and_finish_it_when_its_owner_stops(tmp_path):
    with ExitStack() as stack:
        server = stack.enter_context(RedisServer())
        redis = stack.enter_context(Redis.from_url(server.url, protocol=2))
        shared = {"redis_url": server.url, "threads": 1, "long_slots": 1}
        api = stack.enter_context(Api(tmp_path, **shared))
        beat = stack.enter_context(Role(tmp_path, "beat", **shared))
        client = stack.enter_context(api.client())
        api.wait_for(api.is_up)
        assert "No worker" in refused(client.get("/readyz"), 503)

        owner, other = (
            stack.enter_context(Role(tmp_path, "worker", "--queue", "long", **shared))
            for _ in range(2)
        )
        dataset = upload(client, random_parquet(60_000, 20), "table.parquet")
        beat.wait_for(lambda: redis.zcard(keys.PRESENT + "long") == 2)
        body = {"target": "y", "algorithm": {"name": "multisurf"}, "significance": False}
        job = submit(client, dataset_id=dataset["id"], **body)
        eventually(lambda: redis.hlen(keys.HELD + job["id"]) == 2)
        if "work started" in other.output():
            owner = other
        assert owner.stop() == 0

        assert get_job(client, job, wait=100)["status"] == "succeeded"
        assert weights(client, job)["features"][0]["name"] == "x0"
        counted = metrics(client)
        assert counted["relief_shards_finished_total", "guest"] > 0
        assert ("relief_leases_lost_total", "job") not in counted

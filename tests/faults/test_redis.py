"""Redis killed, frozen and full."""

import re
import time
from concurrent.futures import ThreadPoolExecutor

from relief_worker.store import keys
from tests.faults.cluster import LEASE_SECONDS, body
from tests.support.calls import MACHINES, answered, put_off, refused, submit
from tests.support.processes import eventually


def refuses_new_things(client, status, words):
    assert words in put_off(client.post("/v1/jobs", json=body()), status)
    file = {"file": MACHINES.read_bytes()}
    assert words in put_off(client.post("/v1/datasets", files=file), status)
    assert words in refused(client.get("/readyz"), 503)
    answered(client.get("/healthz"))


def test_a_long_outage_is_refused_promptly_and_then_forgotten(cluster):
    finishing, running = cluster.hold(), cluster.hold()
    logged = len(cluster.short.output())

    def pauses():
        return re.findall(r"Trying again in ([\d.]+) seconds", cluster.short.output()[logged:])

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(submit, cluster.client, 60, **body())
        eventually(lambda: cluster.redis.zcard(keys.QUEUED + "long"))
        cluster.server.kill()
        cluster.let_go(finishing)
        refuses_new_things(cluster.client, 503, "Redis does not answer")
        eventually(lambda: len(pauses()) >= 3)
        cluster.server.start()
        waited = waiting.result()

    assert set(map(float, pauses())) == {2}
    assert waited["status"] == "succeeded"
    jobs = [finishing, running, waited, submit(cluster.client, **body())]
    cluster.succeeds(*jobs)
    assert [len(cluster.attempts(job)) for job in jobs] == [1, 1, 1, 1]
    eventually(cluster.api.is_ready)


def test_a_worker_that_reconnects_during_a_job_keeps_it_and_all_its_slots(cluster):
    running = cluster.hold()
    cluster.server.kill()
    cluster.server.start()
    cluster.succeeds(running, cluster.hold())
    assert len(cluster.attempts(running)) == 1
    cluster.start_counting()
    cluster.succeeds(cluster.hold(), cluster.hold())


def test_a_redis_that_hangs_is_refused_promptly(cluster):
    with cluster.server.frozen():
        assert "Redis does not answer" in put_off(cluster.client.get("/v1/jobs"), 503)
    cluster.succeeds(submit(cluster.client, **body()))


def test_a_machine_that_slept_costs_no_attempt(cluster):
    job = cluster.hold()
    with cluster.worker.frozen():
        with cluster.beat.frozen(), cluster.server.frozen():
            time.sleep(LEASE_SECONDS + 0.5)
        eventually(lambda: cluster.redis.exists(keys.PRESENT + "sweep"))  # the sweep wakes first
    cluster.succeeds(job)
    assert cluster.counted("leases_lost", "job") == 0


def test_a_full_redis_refuses_new_work_and_finishes_what_it_has(cluster):
    jobs = [cluster.hold(), cluster.hold(), submit(cluster.client, **body())]
    before = set(cluster.api.data_dir.glob("files/*"))
    cluster.redis.config_set("maxmemory", 1)
    try:
        refuses_new_things(cluster.client, 507, "Redis is full")
        assert set(cluster.api.data_dir.glob("files/*")) == before
        cluster.succeeds(*jobs)
        assert cluster.client.delete(f"/v1/jobs/{jobs[0]['id']}").status_code == 204
    finally:
        cluster.redis.config_set("maxmemory", 0)
    cluster.start_counting()
    cluster.succeeds(submit(cluster.client, **body()))
    eventually(cluster.api.is_ready)

"""The API and the scheduler, killed and stopped."""

import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from relief_worker.store import keys
from tests.faults.cluster import LEASE_SECONDS, body
from tests.support.calls import answered, get_job, refused, submit
from tests.support.processes import eventually

ONCE = {"Idempotency-Key": "once"}


def test_an_api_killed_between_writing_a_job_and_sending_it_loses_nothing(cluster):
    running = cluster.hold()
    with pytest.raises(httpx.TransportError):
        cluster.client.post("/v1/jobs", json=body("unsent"), headers=ONCE)
    cluster.let_go(running)
    eventually(lambda: cluster.redis.zcard(keys.EXPIRY) == 2)  # both end with no API at all

    cluster.heal()
    retried = answered(cluster.client.post("/v1/jobs", json=body("unsent"), headers=ONCE), 202)
    assert retried["status"] == "succeeded"
    cluster.succeeds(running, retried)


def test_sigterm_answers_the_requests_that_wait(cluster):
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(submit, cluster.client, 100, **body("held"))
        eventually(lambda: cluster.redis.zcard(keys.LEASES))
        cluster.api.stop()
        job = waiting.result()
    assert job["status"] in ("queued", "running")
    cluster.heal()
    cluster.succeeds(job)


def test_jobs_run_without_beat_and_the_next_beat_catches_up(cluster):
    lost = cluster.hold()
    cluster.beat.kill()
    cluster.attempt(lost, 1).kill()
    meanwhile = submit(cluster.client, **body())
    cluster.succeeds(meanwhile)
    time.sleep(LEASE_SECONDS)
    assert get_job(cluster.client, lost)["status"] == "running"
    cluster.heal()
    cluster.succeeds(lost, meanwhile)


def test_concurrent_repeats_of_an_idempotency_key_return_one_job(cluster):
    def post(json):
        return cluster.client.post("/v1/jobs", json=json, headers=ONCE)

    with ThreadPoolExecutor(16) as pool:
        jobs = [answered(response, 202) for response in pool.map(post, [body()] * 16)]
    assert len({job["id"] for job in jobs}) == 1
    assert "different request" in refused(post(body("other")), 422)
    cluster.succeeds(jobs[0])
    assert len(list(cluster.api.data_dir.glob("files/*"))) == 1

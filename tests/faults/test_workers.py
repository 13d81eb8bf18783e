"""Workers that are killed, frozen, stopped and told to cancel."""

import time

import psutil

from tests.faults.cluster import MAX_ATTEMPTS, RESUME_SECONDS, body
from tests.support.calls import answered, get_job, random_parquet, submit, upload
from tests.support.processes import eventually, is_gone


def test_a_killed_pool_child_costs_one_attempt_of_its_own_job(cluster):
    job, beside = cluster.hold(), cluster.hold()
    cluster.attempt(job, 1).kill()
    cluster.attempt(job, 2)
    cluster.succeeds(job, beside)
    assert len(cluster.attempts(beside)) == 1
    assert cluster.counted("leases_lost", "job") == 1


def test_a_job_that_kills_its_process_fails_with_the_reason_and_harms_no_other(cluster):
    beside = cluster.hold()
    fatal, behind = submit(cluster.client, **body("fatal")), submit(cluster.client, **body())
    failed = get_job(cluster.client, fatal, MAX_ATTEMPTS * RESUME_SECONDS)
    assert failed["status"] == "failed"
    assert f"died or stalled on each of {MAX_ATTEMPTS} attempts" in failed["error"]
    cluster.succeeds(beside, behind)
    assert [len(cluster.attempts(job)) for job in (fatal, beside, behind)] == [MAX_ATTEMPTS, 1, 1]


def test_a_worker_frozen_past_its_lease_cannot_end_the_job_again(cluster):
    job = cluster.hold("stuck")
    frozen = cluster.attempt(job, 1)
    frozen.suspend()
    try:
        cluster.attempt(job, 2)
        cluster.succeeds(job)
        ended = get_job(cluster.client, job)
    finally:
        frozen.resume()
    time.sleep(2)  # in which it finishes too, and offers its result
    assert get_job(cluster.client, job) == ended
    cluster.succeeds(job)


def test_cancel_frees_the_processor_within_two_seconds(cluster):
    dataset = upload(cluster.client, random_parquet(200_000, 20), "long.parquet")
    job = submit(cluster.client, dataset_id=dataset["id"], target="y", algorithm={"name": "surf"})
    process = cluster.attempt(job, 1)
    cluster.let_go(job, *range(eventually(lambda: cluster.journal(job, "shards"))[0][2]))
    eventually(lambda: process.cpu_percent(0.2) > 10)

    answered(cluster.client.post(f"/v1/jobs/{job['id']}/cancel"))
    time.sleep(2)
    assert is_gone(process) or process.cpu_percent(0.5) < 10


def test_cancel_replaces_a_process_that_cannot_be_interrupted(cluster):
    job, beside = cluster.hold("stuck"), cluster.hold()
    process = cluster.attempt(job, 1)
    answered(cluster.client.post(f"/v1/jobs/{job['id']}/cancel"))
    eventually(lambda: is_gone(process), 10)
    cluster.succeeds(cluster.hold(), beside)
    assert get_job(cluster.client, job)["status"] == "cancelled"


def test_a_killed_workers_jobs_go_to_the_next_and_its_pool_dies_with_it(cluster):
    jobs = [cluster.hold(), cluster.hold(), submit(cluster.client, **body())]
    pool = [cluster.attempt(job, 1) for job in jobs[:2]]
    psutil.Process(cluster.worker.pid).kill()
    # The pool can be gone before the worker is, and `heal` would then not replace it.
    eventually(lambda: all(map(is_gone, pool)) and not cluster.worker.is_running())
    cluster.heal()
    cluster.succeeds(*jobs)
    assert cluster.counted("leases_lost", "job") == 2


def test_a_worker_stops_while_redis_is_down_and_the_next_starts_before_it(cluster):
    job = cluster.hold()
    cluster.server.kill()
    assert cluster.worker.stop() == 0
    cluster.worker.log.write_text("")
    cluster.worker.start()
    cluster.worker.wait_for(lambda: "Cannot connect" in cluster.worker.output())
    cluster.heal()
    cluster.succeeds(job)


def test_sigterm_hands_work_back_at_no_cost(cluster):
    jobs = [cluster.hold(), cluster.hold("stuck")]
    assert cluster.worker.stop() == 0
    assert [get_job(cluster.client, job)["status"] for job in jobs] == ["queued", "queued"]
    cluster.heal()
    cluster.succeeds(*jobs)
    assert cluster.counted("leases_lost", "job") == 0

"""One long job on two workers."""

from collections import Counter

import psutil
import pytest

from relief_worker.store import keys
from tests.faults.cluster import RESUME_SECONDS
from tests.faults.test_damage import flip
from tests.support.calls import answered, get_job, random_parquet, submit, upload, weights
from tests.support.processes import eventually


@pytest.fixture(scope="module", autouse=True)
def other_worker(lasting_cluster):
    lasting_cluster.heal(lasting_cluster.other)
    yield
    lasting_cluster.other.stop()


@pytest.fixture
def start(cluster):
    """Submits a job of several shards. Returns it once both workers hold one."""
    dataset = upload(cluster.client, random_parquet(15_000, 20), "table.parquet")
    body = {"target": "y", "algorithm": {"name": "multisurf"}, "significance": False}
    # Celery takes a few seconds to free the slot of a process that an earlier test killed.
    cluster.succeeds(*[cluster.hold() for _ in range(4)])
    cluster.start_counting()

    def start():
        eventually(lambda: cluster.redis.zcard(keys.PRESENT + "long") >= 2)
        job = submit(cluster.client, dataset_id=dataset["id"], **body)
        eventually(lambda: len(cluster.journal(job, "shards")) == 2)
        return job

    return start


def finish(cluster, job):
    cluster.let_go(job, *range(cluster.journal(job, "shards")[0][2]))
    assert get_job(cluster.client, job, 2 * RESUME_SECONDS)["status"] == "succeeded"
    return weights(cluster.client, job)


@pytest.mark.parametrize("victim", ["owner", "helper"])
def test_losing_a_worker_redoes_only_its_shard(cluster, start, victim):
    undisturbed = finish(cluster, start())
    job = start()
    (owner,) = cluster.attempts(job)
    helper_first = sorted(cluster.journal(job, "shards"), key=lambda one: one[0] == owner)
    for begun, (_, shard, _) in enumerate(helper_first, 3):
        cluster.let_go(job, shard)
        eventually(lambda begun=begun: len(cluster.journal(job, "shards")) == begun)
    held = cluster.journal(job, "shards")[2:]
    count = held[0][2]
    # The one figure covers the shards of both.
    eventually(lambda: 1.5 / count < get_job(cluster.client, job)["progress"] < 2.5 / count)

    ((pid, lost, _),) = [one for one in held if (one[0] == owner) == (victim == "owner")]
    psutil.Process(pid).kill()
    assert finish(cluster, job) == undisturbed
    computed = Counter(shard for _, shard, _ in cluster.journal(job, "shards"))
    assert computed == Counter([*range(count), lost])
    assert cluster.counted("work_ended", "job", "succeeded") == 2


def test_one_cancel_stops_both_workers(cluster, start):
    job = start()
    answered(cluster.client.post(f"/v1/jobs/{job['id']}/cancel"))
    every_slot = [cluster.hold() for _ in range(4)]
    cluster.succeeds(*every_slot)
    assert len(cluster.journal(job, "shards")) == 2


def test_a_whole_worker_frozen_past_its_lease_loses_its_job_to_the_other(cluster):
    job = cluster.hold()
    first = cluster.attempt(job, 1)
    (worker,) = [one for one in (cluster.worker, cluster.other) if one.pid == first.ppid()]
    with worker.frozen():
        assert cluster.attempt(job, 2).ppid() != worker.pid
    cluster.succeeds(job, *(cluster.hold() for _ in range(3)))  # the thawed one works again


def test_a_damaged_shard_is_computed_again(cluster, start):
    undisturbed = finish(cluster, start())
    job = start()
    cluster.let_go(job, 0)
    eventually(lambda: len(cluster.journal(job, "shards")) == 3)
    flip(*cluster.api.data_dir.glob(f"files/{job['id']}/shards/*"))
    assert finish(cluster, job) == undisturbed
    assert [shard for _, shard, _ in cluster.journal(job, "shards")].count(0) > 1

"""A shared job, on a real Redis. tests/faults/test_sharing.py has it on real workers."""

import numpy as np
import pytest

from relief_worker.execution.heartbeat import Heartbeat, Stopped, pool
from relief_worker.execution.sharding import Helper, Owner
from relief_worker.store import keys
from tests.worker.store.test_work import leftovers, order

SHARDS = np.random.default_rng(0).normal(size=(6, 2, 3)) * 10.0 ** np.arange(6)[:, None, None]


class Died(Exception):
    pass


@pytest.fixture
def job(backend):
    id = backend.work.submit(order(seconds=100)).id
    backend.work.claim(id, "token")
    return id


def owner_of(backend, job):
    return Owner(backend, job, Heartbeat(lambda: True))


def helper_of(backend, job, monkeypatch, node="elsewhere"):
    with monkeypatch.context() as patch:
        patch.setattr(pool, "node", node)
        return Helper(backend, job)


def take_part(member, computed, dies_at=None, key="pass"):
    def compute(shard):
        computed.append(shard)
        if shard == dies_at:
            raise Died
        return SHARDS[shard]

    return member(key, len(SHARDS), compute, lambda fraction: None)


def test_losing_a_member_redoes_only_its_shard(make_backend, job, monkeypatch):
    backend, lost, survivor = make_backend(lease_seconds=1), [], []
    with pytest.raises(Died):
        take_part(owner_of(backend, job), lost, dies_at=2)
    total = take_part(helper_of(make_backend(), job, monkeypatch), survivor)

    assert lost == [0, 1, 2]
    assert sorted(survivor) == [2, 3, 4, 5]
    assert np.array_equal(total, sum(SHARDS))


def test_finished_passes_are_kept_apart_until_the_job_ends(backend, job, redis):
    computed = []
    for key in ("first", "second", "first"):
        take_part(owner_of(backend, job), computed, key=key)
    assert len(computed) == 2 * len(SHARDS)

    backend.work.cancel(job)
    backend.files.collect_garbage()
    assert not list(backend.settings.data_dir.rglob("*.npy"))
    with pytest.raises(Stopped):
        take_part(owner_of(backend, job), computed)
    backend.work.delete(job)
    assert leftovers(backend, redis) == []


def test_a_node_joins_a_job_once(backend, job, monkeypatch):
    joined = [helper_of(backend, job, monkeypatch, node).renew() for node in ("a", "b", "a")]
    assert joined == [True, True, False]


def test_a_helper_makes_way_for_queued_work(backend, job, monkeypatch, redis):
    helper = helper_of(backend, job, monkeypatch)
    helper.renew()
    helper.report(0)

    waiting = backend.work.submit(order(seconds=100)).id
    redis.zincrby(keys.QUEUED + "long", -2_000, waiting)
    helper.renew()
    with pytest.raises(Stopped):
        helper.report(0)

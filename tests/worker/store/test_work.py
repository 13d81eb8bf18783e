"""The life cycle of work, on a real Redis. The tests play the workers."""

import json
import os
import re
import shutil
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from relief_core.errors import InputError
from relief_worker.errors import NotFound, SetupError, TooBusy, Unavailable
from relief_worker.execution.attempts import Completion, Postponed, perform
from relief_worker.store import keys, rights, updates
from relief_worker.store.backend import connect
from relief_worker.store.database import new_id
from relief_worker.store.presence import obstacles
from relief_worker.store.updates import NOTHING, Stale
from relief_worker.store.work import Idempotency, Order
from tests.support.processes import eventually

LARGE = json.dumps("x" * 100_000).encode()


def order(**fields):
    defaults = {
        "kind": "task",
        "tenant": "acme",
        "listing": "tasks",
        "payload": b"{}",
        "seconds": 0,
    }
    return Order(id=new_id("task"), **defaults | fields)


def leftovers(backend, redis):
    """Keys and files that belong to some piece of work."""
    lasting = (keys.METRICS, keys.MESSAGES, keys.PRESENT, keys.FORMAT, keys.CELERY)
    found = [key for key in redis.keys() if not key.startswith(lasting)]  # noqa: SIM118
    return found + list(backend.settings.data_dir.glob("*/*"))


def lapse(backend, redis, id):
    def reclaimed():
        redis.zadd(keys.LEASES, {id: 0})
        backend.work.reclaim_lapsed()
        return backend.work.find(id).status != "running"

    eventually(reclaimed)


def test_copies_of_a_message_run_the_work_once(backend):
    id = backend.work.submit(order()).id
    with ThreadPoolExecutor(8) as pool:
        claims = list(pool.map(lambda token: backend.work.claim(id, token), "abcdefgh"))
    assert sum(claim is not None for claim in claims) == 1


def test_the_work_of_a_dead_process_and_no_other_is_in_line_again_at_once(backend, redis):
    store = backend.work
    own, long, foreign = (store.submit(order(seconds=seconds)).id for seconds in (0, 99, 0))
    for id, node in {own: "here", long: "here", foreign: "there"}.items():
        store.claim(id, "token", node)
    redis.delete(keys.MESSAGES + "short")
    store.reclaim_orphans("here", "short", [os.getpid()])
    assert store.find(own).status == "running"

    store.reclaim_orphans("here", "short", [])
    assert [store.find(id).status for id in (long, foreign)] == ["running", "running"]
    assert redis.llen(keys.MESSAGES + "short") == 1
    assert store.next_turn("short") == own
    assert not store.commit(own, "token", "succeeded", NOTHING)


def test_a_worker_that_lost_its_lease_cannot_commit(make_backend, redis):
    backend = make_backend(lease_seconds=1)
    store, id = backend.work, backend.work.submit(order()).id
    store.claim(id, "frozen")
    lapse(backend, redis, id)
    store.claim(id, "second")

    assert not store.renew(id, "frozen", 0.5, 1)
    assert not store.commit(id, "frozen", "succeeded", updates.append("results", "frozen"))
    for _ in range(2):
        assert store.commit(id, "second", "succeeded", updates.append("results", "second"))
    assert redis.lrange("results", 0, -1) == ["second"]


def test_work_that_keeps_losing_its_worker_fails_with_the_reason(make_backend, redis):
    backend = make_backend(lease_seconds=1, max_attempts=2)
    id = backend.work.submit(order(on_end=updates.increase("counts", "endings"))).id
    for token in "ab":
        assert backend.work.claim(id, token)
        lapse(backend, redis, id)
    work = backend.work.find(id)
    assert work.status == "failed"
    assert "each of 2 attempts" in work.error
    assert redis.hget("counts", "endings") == "1"


def test_a_job_that_gets_on_outlives_any_number_of_workers(make_backend, redis):
    backend = make_backend(lease_seconds=1, max_attempts=2)
    id = backend.work.submit(order()).id
    for shard in range(3):
        assert backend.work.claim(id, "token")
        where = {"pass_name": "pass", "shard": shard, "file": "file"}
        backend.database.run("shard_finish", id=id, participant="one", by="owner", **where)
        lapse(backend, redis, id)
    assert backend.work.find(id).status == "queued"


@pytest.mark.parametrize("lost", [0, 1, 3])
def test_the_sweep_sends_again_only_the_messages_that_are_missing(backend, redis, lost):
    for _ in range(3):
        backend.work.submit(order())
    redis.ltrim(keys.MESSAGES + "short", lost, -1)
    for _ in range(2):
        backend.work.send_missing_messages()
        assert redis.llen(keys.MESSAGES + "short") == 3


def test_a_message_is_json_that_holds_only_a_queue_and_no_other_kind_is_read(backend, redis):
    backend.work.submit(order(payload=b'"a cell"'))
    message = json.loads(redis.lindex(keys.MESSAGES + "short", 0))
    assert json.loads(b64decode(message["body"]))[:2] == [["short"], {}]
    assert backend.broker.celery.conf.accept_content == ["json"]


def test_work_whose_worker_died_before_its_claim_gets_another_turn(backend):
    id = backend.work.submit(order()).id
    assert [backend.work.next_turn("short") for _ in range(2)] == [id, None]
    backend.work.send_missing_messages()
    assert backend.work.next_turn("short") == id


def test_tenants_take_turns_and_so_do_the_kinds_of_one(backend, redis):
    store = backend.work
    first, cancelled, second, third = (store.submit(order()).id for _ in range(4))
    check, gone = store.submit(order(kind="check")).id, store.submit(order(tenant="gone")).id
    theirs, their_next = (store.submit(order(tenant="globex")).id for _ in range(2))
    store.cancel(cancelled)
    store.cancel(gone)
    turns = list(iter(lambda: store.next_turn("short"), None))
    assert turns == [first, check, theirs, second, their_next, third]
    for id in [*turns, cancelled, gone]:
        store.delete(id)
    assert leftovers(backend, redis) == []


def test_cancelling_is_final_and_stops_the_worker(backend):
    id = backend.work.submit(order()).id
    backend.work.claim(id, "token")
    backend.work.cancel(id)
    assert not backend.work.renew(id, "token", 0.5, 1)
    assert not backend.work.commit(id, "token", "succeeded", NOTHING)
    assert backend.work.find(id).status == "cancelled"


def test_concurrent_repeats_of_an_idempotency_key_start_one_piece_of_work(backend, redis):
    def submit(fingerprint, tenant="acme"):
        idempotency = Idempotency("key", fingerprint)
        return backend.work.submit(order(payload=LARGE, tenant=tenant, idempotency=idempotency)).id

    with ThreadPoolExecutor(6) as pool:
        (id,) = set(pool.map(submit, ["same"] * 6))
    with pytest.raises(InputError, match="different request"):
        submit("other")
    other = submit("same", "globex")
    assert other != id

    for each in (id, other):
        backend.work.delete(each)
    assert leftovers(backend, redis) == []


def test_a_tenant_past_its_limit_is_refused_and_others_are_not(make_backend):
    store = make_backend(max_queued=1).work
    first = store.submit(order())
    with pytest.raises(TooBusy):
        store.submit(order())
    assert store.submit(order(tenant="globex")).status == "queued"
    store.cancel(first.id)
    assert store.submit(order()).status == "queued"


def test_a_stale_submission_writes_nothing(backend, redis):
    with pytest.raises(Stale):
        backend.work.submit(order(payload=LARGE, on_submit=updates.expect("a", b="c")))
    assert leftovers(backend, redis) == []


def test_a_large_result_is_a_file_and_expires_without_a_trace(make_backend, redis):
    backend = make_backend(result_ttl_seconds=0.01)
    id = backend.work.submit(order(idempotency=Idempotency("key", "body"))).id
    perform(backend, {"task": lambda attempt: Completion(LARGE)}, id)
    work = backend.work.get("acme", "task", id)
    assert len(work.result) < 100
    assert backend.files.document(work.result) == LARGE

    eventually(lambda: backend.work.delete_expired() or not backend.work.find(id))
    assert leftovers(backend, redis) == []


def test_a_file_whose_writer_died_is_collected(backend, redis):
    backend.files.put_document("task_1/payload.json", LARGE)
    backend.files.collect_garbage()
    assert backend.files.document("@task_1/payload.json") == LARGE

    redis.zadd(keys.GARBAGE, {"task_1/payload.json": 0}, xx=True)
    backend.files.collect_garbage()
    assert leftovers(backend, redis) == []


def test_work_runs_again_when_postponed_or_when_its_commit_is_stale(backend, redis):
    def postpone(attempt):
        raise Postponed

    def conclude(attempt):
        return Completion(b"1", updates.expect("owner", version=2) + updates.put("x", y=1))

    id = backend.work.submit(order()).id
    for handler in (postpone, conclude):
        perform(backend, {"task": handler}, id)
        assert (backend.work.find(id).status, redis.hget("x", "y")) == ("queued", None)
    redis.hset("owner", "version", "2")
    perform(backend, {"task": conclude}, id)
    assert (backend.work.find(id).status, redis.hget("x", "y")) == ("succeeded", "1")


@pytest.mark.parametrize(
    ("error", "reason"),
    [(InputError("Name a target."), "Name a target."), (KeyError("a cell"), "(KeyError)")],
)
def test_a_failure_has_a_reason(backend, error, reason):
    def fail(attempt):
        raise error

    id = backend.work.submit(order()).id
    perform(backend, {"task": fail}, id)
    work = backend.work.find(id)
    assert work.status == "failed"
    assert reason in work.error
    assert "a cell" not in work.error


def test_pages_run_from_newest_to_oldest(backend):
    ids = [backend.work.submit(order()).id for _ in range(4)]
    first, token = backend.work.page("tasks", 2, None)
    second, end = backend.work.page("tasks", 2, token)
    assert [work.id for work in first + second] == ids[::-1]
    assert end is None


@pytest.mark.parametrize(("tenant", "kind"), [("globex", "task"), ("acme", "job")])
def test_work_of_another_tenant_or_kind_is_not_found(backend, tenant, kind):
    with pytest.raises(NotFound):
        backend.work.get(tenant, kind, backend.work.submit(order()).id)


def test_data_of_another_format_is_refused(backend, redis):
    redis.set(keys.FORMAT, "99")
    with pytest.raises(SetupError, match="format 99"):
        connect(backend.settings)


def test_a_role_that_started_before_redis_leaves_another_format_alone(backend, redis):
    redis.set(keys.FORMAT, "99")
    with pytest.raises(Unavailable, match="another release"):
        backend.work.submit(order())
    assert "format 99" in obstacles(backend)[0]
    assert leftovers(backend, redis) == []


def test_by_default_several_tenants_share_the_disk_equally(make_backend, tmp_path):
    assert make_backend(api_keys="acme:a,acme:b").files.quota() is None
    quota = make_backend(api_keys="acme:a,globex:g", min_free_bytes=0).files.quota()
    assert quota == pytest.approx(shutil.disk_usage(tmp_path).free / 2, rel=0.05)


def test_the_rights_that_are_checked_cover_every_command_of_the_scripts():
    store = Path(rights.__file__).parent
    sources = [*store.glob("lua/*.lua"), store / "updates.py"]
    text = "".join(path.read_text() for path in sources)
    called = set(re.findall(r"""(?:redis\.call|_write)\(['"]([A-Z]+)""", text))
    assert called == {call.split()[0] for call in rights.IN_SCRIPTS}

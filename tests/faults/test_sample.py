"""Data that earlier releases stored. If this fails, users' data has become unreadable too."""

import json
import shutil

import pytest

from relief_worker.store import keys
from relief_worker.store.database import FORMAT_VERSION
from tests.faults.make_sample import sample_folder
from tests.faults.test_damage import flip
from tests.support.calls import answered, finish, refused, weights
from tests.support.processes import eventually
from tests.worker.store.test_work import order


def as_far_as(then, now):
    """`now`, without the fields that have been added since `then`."""
    if isinstance(then, dict):
        return {name: as_far_as(value, now[name]) for name, value in then.items()}
    if isinstance(then, list):
        return [as_far_as(*pair) for pair in zip(then, now, strict=True)]
    return now


@pytest.mark.parametrize("version", range(1, int(FORMAT_VERSION) + 1))
def test_the_stored_sample_opens_and_can_be_worked_on(cluster, version):
    client, sample, files = cluster.client, sample_folder(version), cluster.api.data_dir / "files"
    commands = [json.loads(line) for line in (sample / "redis.jsonl").read_text().splitlines()]
    assert ["SET", keys.FORMAT, str(version)] in commands
    shutil.copytree(sample / "files", files, dirs_exist_ok=True)
    with cluster.redis.pipeline() as together:
        for command in commands:
            together.execute_command(*command)
        together.execute()
    eventually(cluster.api.is_ready)

    for path, then in json.loads((sample / "answers.json").read_text()).items():
        assert as_far_as(then, answered(client.get(path))) == then
    size = sum(file.stat().st_size for file in sample.glob("files/*/*"))
    eventually(lambda: answered(client.get("/v1/usage"))["stored_bytes"] == size)

    (dataset,) = answered(client.get("/v1/datasets"))["items"]
    job = finish(client, dataset_id=dataset["id"], target="fault")
    assert weights(client, job)["selected"] == ["heat"]

    # The batch that was waiting is like the baseline again.
    (alert,) = answered(client.get("/v1/alerts"))["items"]
    check = answered(client.post(f"/v1/monitors/{alert['monitor_id']}/checks?wait=60"), 202)
    assert (check["verdict"], check["window_rows"]) == ("stable", 150)

    flip(files / dataset["id"] / "table")
    assert "damaged" in refused(client.get(f"/v1/jobs/{job['id']}/table"), 409)


def test_work_that_was_queued_in_format_1_gets_its_turn(backend, redis):
    id = backend.work.submit(order()).id
    redis.delete(*redis.keys(keys.LINE + "*"), keys.ROTATION + "short")
    redis.set(keys.FORMAT, "1")
    backend.database.check_format()
    assert not redis.exists(keys.MESSAGES + "short")  # they named their work
    backend.work.send_missing_messages()
    assert (redis.llen(keys.MESSAGES + "short"), backend.work.next_turn("short")) == (1, id)

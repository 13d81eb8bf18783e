"""Data that an earlier commit stored. If this fails, users' data has become unreadable too."""

import json
import shutil

from relief_worker.store import keys
from relief_worker.store.database import FORMAT_VERSION
from tests.faults.make_sample import SAMPLE
from tests.support.calls import answered, finish, weights


def as_far_as(then, now):
    """`now`, without the fields that have been added since `then`."""
    if isinstance(then, dict):
        return {name: as_far_as(value, now[name]) for name, value in then.items()}
    if isinstance(then, list):
        return [as_far_as(*pair) for pair in zip(then, now, strict=True)]
    return now


def test_the_stored_sample_opens_and_can_be_worked_on(cluster):
    client = cluster.client
    commands = [json.loads(line) for line in (SAMPLE / "redis.jsonl").read_text().splitlines()]
    assert ["SET", keys.FORMAT, FORMAT_VERSION] in commands
    shutil.copytree(SAMPLE / "files", cluster.api.data_dir / "files", dirs_exist_ok=True)
    with cluster.redis.pipeline() as together:
        for command in commands:
            together.execute_command(*command)
        together.execute()

    for path, then in json.loads((SAMPLE / "answers.json").read_text()).items():
        assert as_far_as(then, answered(client.get(path))) == then

    (dataset,) = answered(client.get("/v1/datasets"))["items"]
    job = finish(client, dataset_id=dataset["id"], target="fault")
    assert weights(client, job)["selected"] == ["heat"]

    # The batch that was waiting is like the baseline again.
    (alert,) = answered(client.get("/v1/alerts"))["items"]
    check = answered(client.post(f"/v1/monitors/{alert['monitor_id']}/checks?wait=60"), 202)
    assert (check["verdict"], check["window_rows"]) == ("stable", 150)

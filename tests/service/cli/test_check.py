import json
import os
from uuid import uuid4

import numpy as np
import polars as pl
import pytest

from tests.support.calls import answered, upload


def rows(cause, count=300, seed=0):
    """CSV in which the column `cause` decides `fault`."""
    values = np.random.default_rng(seed).normal(size=(count, 3))
    frame = pl.DataFrame(values, ["[b]heat\x1b", "load", "age"], orient="row")
    return frame.with_columns(fault=pl.nth(cause) > 0).write_csv().encode()


@pytest.fixture(scope="module")
def create(client):
    baseline = {"dataset_id": upload(client, rows(cause=0))["id"], "target": "fault"}

    def create_monitor(name=None):
        body = {"name": name or uuid4().hex, "baseline": baseline}
        return answered(client.post("/v1/monitors", json=body), 201)

    return create_monitor


@pytest.fixture
def batch(tmp_path):
    def save(content):
        (tmp_path / "batch.csv").write_bytes(content)
        return tmp_path / "batch.csv"

    return save


def test_stable_is_0_and_leaves_no_dataset(relief, client, create, batch):
    monitor, before = create(), answered(client.get("/v1/datasets"))
    done = relief("check", monitor["id"], batch(rows(cause=0, seed=1)), "--json")
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads(done.stdout)["window_rows"] == 300
    assert answered(client.get("/v1/datasets")) == before


def test_drift_is_1_and_says_what_changed(relief, create, batch, tmp_path):
    report = tmp_path / "report.html"
    done = relief("check", create()["name"], batch(rows(cause=1, seed=1)), "--report", report)
    assert (done.returncode, done.stderr) == (1, "")
    assert r"lost: '[b]heat\u001b'" in done.stdout
    assert "gained: 'load'" in done.stdout
    assert "<html" in report.read_text()


def test_labels_may_follow_their_rows(relief, client, create, batch):
    monitor, table = create()["id"], pl.read_csv(rows(cause=1, seed=1)).with_row_index("id")
    answered(client.patch(f"/v1/monitors/{monitor}", json={"row_id": "id"}))
    assert relief("check", monitor, batch(table.drop("fault").write_csv().encode())).returncode == 0
    done = relief("check", monitor, "--labels", batch(table["id", "fault"].write_csv().encode()))
    assert done.returncode == 1
    assert "Skill" in done.stdout


def test_no_new_rows_is_2(relief, create):
    done = relief("check", create()["id"])
    assert (done.returncode, done.stderr) == (2, "")
    assert done.stdout.startswith("No verdict")


def test_a_failure_never_looks_like_drift(relief, create, batch, service):
    id, twin = create("twin")["id"], create("twin")["id"]
    failures = {
        "No monitor has": ["absent"],
        twin: ["twin"],
        "is not a file": [id, "absent.csv"],
        "fault": [id, batch(b"load,Fault\n1,2\n3,4\n")],
        "RELIEF_API_KEY": [id, "--key", "wrong"],
        "InvalidURL": [id, "--url", f"{service.url}port"],
    }
    for advice, arguments in failures.items():
        done = relief("check", *arguments)
        [line] = done.stderr.splitlines()
        assert advice in line
        assert done.returncode == 2


def test_a_closed_pipe_does_not_look_like_drift(relief, create, batch):
    reader, writer = os.pipe()
    os.close(reader)
    done = relief("check", create()["id"], batch(rows(cause=0, seed=1)), stdout=writer)
    os.close(writer)
    assert done.returncode == 2, done.stderr

"""The requests that most tests make, and the tables that they send."""

import io
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
from prometheus_client.parser import text_string_to_metric_families

MACHINES = Path(__file__).parents[2] / "examples" / "machines.csv"
TINY = {
    "columns": ["signal", "noise", "label"],
    "rows": [[row % 2 + row / 100, row * 7 % 5 / 3, "ab"[row % 2]] for row in range(40)],
}


def answered(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


def refused(response, status):
    """The `detail` of a problem."""
    assert answered(response, status)["status"] == status
    assert response.headers["content-type"] == "application/problem+json"
    return response.json()["detail"]


def put_off(response, status):
    """The `detail` of a refusal that is prompt, and says when to try again."""
    assert int(response.headers["retry-after"]) > 0, response.text
    assert response.elapsed.total_seconds() < 10
    return refused(response, status)


def upload(client, table, name="table.csv", **fields):
    """Uploads a path or bytes, and returns the dataset."""
    file = (table.name, table.read_bytes()) if isinstance(table, Path) else (name, table)
    return answered(client.post("/v1/datasets", files={"file": file}, data=fields), 201)


def submit(client, wait=0, **body):
    return answered(client.post("/v1/jobs", params={"wait": wait}, json=body), 202)


def finish(client, **body):
    """A job that has succeeded."""
    job = submit(client, 100, **body)
    assert job["status"] == "succeeded", job
    return job


def get_job(client, job, wait=0):
    return answered(client.get(f"/v1/jobs/{job['id']}", params={"wait": wait}))


def weights(client, job, **query):
    return answered(client.get(f"/v1/jobs/{job['id']}/weights", params=query))


def metrics(client):
    """Each series, by its name and the values of its labels. One that is absent is 0."""
    families = text_string_to_metric_families(client.get("/metrics").text)
    return Counter(
        {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}
    )


def random_parquet(rows, features):
    """A table in which `y` follows `x0`."""
    values = np.random.default_rng(0).random((rows, features), np.float32)
    frame = pl.DataFrame(values, [f"x{column}" for column in range(features)], orient="row")
    file = io.BytesIO()
    frame.with_columns(y=pl.Series(np.where(values[:, 0] > 0.5, "a", "b"))).write_parquet(file)
    return file.getvalue()

"""One object of every kind that a tenant can own, made through the API."""

import numpy as np

from tests.support.calls import answered, finish, upload

COLUMNS = ["heat", "load", "shift", "fault", "serial"]


def readings(cause, seed):
    """A table in which `fault` follows one column. Its labels must never reach a log."""
    numbers = np.random.default_rng(seed).random((150, 2)).round(3)
    faults = np.where(numbers[:, COLUMNS.index(cause)] > 0.5, "private-yes", "private-no")
    shifts = np.random.default_rng(seed + 1).choice(["day", "night"], len(faults))
    serials = np.arange(len(faults)) + 1000 * seed
    rows = zip(*(column.tolist() for column in (*numbers.T, shifts, faults, serials)), strict=True)
    return {"columns": COLUMNS, "rows": [list(row) for row in rows]}


def check_rows(client, monitor_id, table):
    answered(client.post(f"/v1/monitors/{monitor_id}/batches", json={"data": table}), 201)
    return answered(client.post(f"/v1/monitors/{monitor_id}/checks?wait=100"), 202)


def make_belongings(client, webhook_url=None):
    """Their ids, by the word that comes before such an id in a path."""
    table = readings("heat", 0)
    csv = "\n".join(",".join(map(str, row)) for row in [COLUMNS, *table["rows"]])
    dataset = upload(client, csv.encode())
    request = {"dataset_id": dataset["id"], "target": "fault"}
    job = finish(client, webhook_url=webhook_url, **request)
    options = {
        "name": "line-3",
        "schedule": {"cron": "0 6 * * 1"},
        "paused": True,
        "row_id": "serial",
    }
    monitor = answered(client.post("/v1/monitors", json={"baseline": request, **options}), 201)
    check = check_rows(client, monitor["id"], readings("load", 10))
    assert check["verdict"] == "drift", check
    (alert,) = answered(client.get("/v1/alerts", params={"monitor_id": monitor["id"]}))["items"]
    made = {"datasets": dataset, "jobs": job, "monitors": monitor, "checks": check, "alerts": alert}
    history = {"dataset_id": dataset["id"], "every": 150}
    replay = client.post(f"/v1/monitors/{monitor['id']}/backfill?wait=100", json=history)
    made["backfill"] = answered(replay, 202)
    if webhook_url:
        deliveries = client.get("/v1/webhooks/deliveries", params={"about": job["id"]})
        (made["deliveries"],) = answered(deliveries)["items"]
    return {word: one["id"] for word, one in made.items()}

"""Calls every route through openapi-generator's client. Arguments: URL, key, machines.csv, and a
webhook URL that the service may call."""

import json
import sys
from contextlib import contextmanager
from pathlib import Path

import relief_client as relief

url, key, path, hook = sys.argv[1:]
client = relief.ApiClient(relief.Configuration(host=url, access_token=key))
groups = [kind(client) for name, kind in vars(relief.api).items() if name.endswith("Api")]
called = set()


class Api:
    """The calls of all groups, counted."""

    def __getattr__(self, operation):
        called.add(operation)
        return next(getattr(group, operation) for group in groups if hasattr(group, operation))


@contextmanager
def refused(status):
    try:
        yield
    except relief.ApiException as error:
        if error.status != status or not isinstance(error.data, relief.Problem):
            raise
    else:
        raise AssertionError(f"expected {status}")


api = Api()
rows = [line.split(",") for line in Path(path).read_text().splitlines()]
serial, fault = rows[0].index("serial"), rows[0].index("fault")


def upload(rows, **fields):
    text = "\n".join(map(",".join, rows))
    return api.create_dataset(("table.csv", text.encode()), **fields)


features = upload(
    [row[:fault] + row[fault + 1 :] for row in rows],
    header_row=1,
    transpose=False,
    missing=["NA", "-999"],
    column_types={"shift": "categorical"},
)
assert features.reading.missing == ["NA", "-999"], features.reading
labels = upload([[row[serial], row[fault]] for row in rows])
dataset = api.join_datasets(relief.JoinRequest(left=features.id, right=labels.id, on="serial"))
assert api.get_dataset(dataset.id).rows == 600
assert api.get_usage().stored_bytes > 0
assert api.list_datasets().items[0].id == dataset.id

table = {"dataset_id": dataset.id, "target": "fault"}
base = relief.Base(relief.ReliefF(name="relieff", n_neighbors=7))
request = relief.JobRequest(
    **table,
    algorithm=relief.Algorithm(relief.TuRF(name="turf", base=base, keep=5)),
    pairs=relief.Pairs(False),
    webhook_url=hook,
)
job = api.create_job(request, wait=60)
assert api.get_job(job.id).status == "succeeded", job
assert api.list_jobs().items[0].id == job.id
ranking = api.get_weights(job.id)
assert {feature.name for feature in ranking.features[:3]} == {"load", "speed", "vibration"}
assert ranking.algorithm.actual_instance.base.actual_instance.n_neighbors == 7
assert len(api.get_selection(job.id, rule="top_k", value=2).selected) == 2
assert api.get_table(job.id, format="parquet").startswith(b"PAR1")
assert "<html" in api.get_job_report(job.id)
assert api.cancel_job(job.id).status == "succeeded"
with refused(422):
    api.create_job(relief.JobRequest(dataset_id=dataset.id, target="falt"))

monitor = api.create_monitor(relief.MonitorRequest(name="a", baseline=relief.JobRequest(**table)))
batch = relief.BatchRequest(dataset_id=dataset.id)
api.create_batch(monitor.id, batch)
assert api.create_check(monitor.id, wait=60).verdict == "stable"
assert api.update_monitor(monitor.id, relief.MonitorPatch(name="b")).name == "b"

# The same machines, with each fault moved to the next one.
pairs = zip(rows[1:], [*rows[2:], rows[1]], strict=True)
moved = [[*row[:fault], other[fault], *row[fault + 1 :]] for row, other in pairs]
inline = relief.BatchRequest.from_dict({"data": {"columns": rows[0], "rows": moved}})
api.create_batch(monitor.id, inline)
check = api.create_check(monitor.id, wait=60)
assert api.get_check(monitor.id, check.id).verdict == "drift", check
assert api.list_checks(monitor.id).items[0].id == check.id
assert api.cancel_check(monitor.id, check.id).status == "succeeded"
alert = api.list_alerts(monitor_id=monitor.id).items[0]
assert api.acknowledge_alert(alert.id).id == api.get_alert(alert.id).id
assert "<html" in api.get_monitor_report(monitor.id)
api.create_batch(monitor.id, batch)
api.restore_batches(monitor.id)
api.discard_batches(monitor.id)
api.replace_baseline(monitor.id, relief.BaselineRequest(**table))
assert api.list_monitors().items[0].id == api.get_monitor(monitor.id).id
api.delete_monitor(monitor.id)

late = relief.MonitorRequest(name="c", baseline=relief.JobRequest(**table), row_id="serial")
monitor = api.create_monitor(late)
history = relief.BackfillRequest(dataset_id=dataset.id, every=relief.Every(300))
backfill = api.create_backfill(monitor.id, history, wait=60)
assert len(api.get_backfill(monitor.id, backfill.id).periods) == 2, backfill
assert api.cancel_backfill(monitor.id, backfill.id).status == "succeeded"
api.create_batch(monitor.id, relief.BatchRequest(dataset_id=features.id))
api.create_labels(monitor.id, relief.LabelsRequest(dataset_id=labels.id))
assert api.create_check(monitor.id, wait=60).labelled_rows == 600
api.delete_dataset(features.id)

delivery = api.list_deliveries(about=job.id).items[0]
assert api.get_delivery(delivery.id).id == api.retry_delivery(delivery.id).id
assert api.get_webhook_secret() != api.rotate_webhook_secret()
api.delete_job(job.id)
assert api.list_algorithms().items
assert api.get_health()
assert api.get_readiness()
assert "relief" in api.get_metrics()

paths = json.loads(Path("openapi.json").read_text())["paths"]
uncalled = {one["operationId"] for path in paths.values() for one in path.values()} - called
assert not uncalled, uncalled

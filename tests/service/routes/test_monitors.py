"""Monitors over HTTP, on one `relief serve` that may call one local site."""

import subprocess
import sys
from pathlib import Path

import pytest
from standardwebhooks.webhooks import Webhook

from tests.support.calls import (
    TINY,
    answered,
    finish,
    get_job,
    metrics,
    random_parquet,
    refused,
    submit,
    upload,
)
from tests.support.fixtures import KEYS
from tests.support.processes import Service, environment, eventually
from tests.worker.monitors.line import Site, as_csv, drip, inline, rows

BASELINE = {**inline(rows(0)), "target": "fault"}


@pytest.fixture(scope="module")
def site():
    with Site() as running:
        yield running


@pytest.fixture(scope="module")
def service(tmp_path_factory, site):
    keys = ",".join(f"{tenant}:{key}" for tenant, key in KEYS.items())
    settings = {"api_keys": keys, "outbound_hosts": site.host, "long_slots": 1, "threads": 1}
    with Service(tmp_path_factory.mktemp("monitors"), **settings) as running:
        yield running


@pytest.fixture(scope="module")
def client(service):
    with service.client(KEYS["acme"]) as connected:
        yield connected


@pytest.fixture
def watch(client):
    """Makes monitors, and returns their paths. They are deleted afterwards."""
    paths = []

    def make(**fields):
        response = client.post("/v1/monitors", json={"name": "x", "baseline": BASELINE, **fields})
        paths.append(f"/v1/monitors/{answered(response, 201)['id']}")
        assert response.headers["location"] == paths[-1]
        return paths[-1]

    yield make
    for path in paths:
        client.delete(path)


def check(client, monitor, table=None):
    if table:
        answered(client.post(f"{monitor}/batches", json=inline(table)), 201)
    return answered(client.post(f"{monitor}/checks?wait=60"), 202)


def items(client, path, **query):
    return answered(client.get(path, params=query))["items"]


def verified(client, site, path, count):
    """The first events at a path, each with a signature that the tenant's secret verifies."""
    eventually(lambda: len(site.requests[path]) >= count)
    webhook = Webhook(answered(client.get("/v1/webhooks/secret"))["secret"])
    return [webhook.verify(body, headers) for headers, body in site.requests[path][:count]]


def test_from_the_schedule_to_a_verified_signature(service, client, site, watch):
    """All the while, a long job fills the long pool, and slow sources outnumber the short slots."""
    dataset = upload(client, random_parquet(200_000, 20), "long.parquet")["id"]
    long_job = submit(client, dataset_id=dataset, target="y", algorithm={"name": "multisurf"})
    stalled = [watch(source_url=site.url("/slow", drip)) for _ in range(3)]
    for monitor in stalled:
        client.post(f"{monitor}/checks")
    eventually(lambda: len(site.requests["/slow"]) == 3)

    def with_password(url):
        return url.replace("//", "//user:hush@") + "?token=hush"

    monitor = watch(
        source_url=with_password(site.url("/line.csv", as_csv(rows(0) + rows(1, partner="c")))),
        webhook_url=with_password(site.url("/alerts")),
        schedule={"every_seconds": 1},
        alert_after=1000,
    )
    (opened,) = verified(client, site, "/alerts", 1)
    assert opened["type"] == "alert.opened"
    assert opened["data"] == answered(client.get(f"/v1/alerts/{opened['data']['id']}"))
    drift = answered(client.get(f"{monitor}/checks/{opened['data']['check_id']}"))
    assert (drift["trigger"], drift["verdict"], drift["window_rows"]) == ("schedule", "drift", 400)
    found = {(one["feature"], one["kind"]) for one in drift["findings"]}
    assert found == {("b", "lost"), ("c", "gained"), ("b", "degraded")}

    site.url("/line.csv", as_csv(rows(1, partner="c") + rows(2)))
    closed = verified(client, site, "/alerts", 2)[1]
    assert (closed["type"], closed["data"]["id"]) == ("alert.closed", opened["data"]["id"])

    job = finish(client, data=TINY, target="label", webhook_url=site.url("/jobs"))
    (ended,) = verified(client, site, "/jobs", 1)
    assert (ended["type"], ended["data"]) == ("job.succeeded", job)
    eventually(lambda: items(client, "/v1/webhooks/deliveries", about=job["id"])[0]["attempts"])

    assert get_job(client, long_job)["status"] == "running"
    assert not any(items(client, f"{path}/checks")[0]["finished_at"] for path in stalled)
    client.delete(f"/v1/jobs/{long_job['id']}")
    figures = metrics(client)
    assert figures["relief_drift_checks_total", "drift"] >= 1
    assert figures["relief_drift_findings_total", "lost"] >= 1
    assert figures["relief_alerts_opened_total", "drift"] >= 1
    assert figures["relief_webhook_attempts_total", "delivered"] >= 3
    paths = "/v1/webhooks/deliveries", "/v1/monitors", f"{monitor}/report", "/metrics"
    assert "hush" not in service.output() + "".join(client.get(path).text for path in paths)


def test_source_headers_are_sent_and_never_shown(service, client, site, watch):
    headers = {"Authorization": "Bearer hush"}
    path = watch(
        source_url=site.url("/guarded", as_csv(rows(1))) + "?sig=hush", source_headers=headers
    )
    monitor = answered(client.get(path))
    assert monitor["source_url"] == f"http://{site.host}/guarded?***"
    assert monitor["source_header_names"] == ["Authorization"]
    patched = client.patch(path, json={"source_url": monitor["source_url"]})
    assert check(client, path)["verdict"] == "stable"
    assert site.requests["/guarded"][0][0]["Authorization"] == "Bearer hush"
    refusal = refused(client.patch(path, json={"source_headers": {"X": "hush\r\nY: 1"}}), 422)
    assert (
        "hush" not in patched.text + refusal + client.get(f"{path}/report").text + service.output()
    )
    assert answered(client.patch(path, json={"source_url": None}))["source_header_names"] == []


def test_late_labels_an_acknowledged_alert_and_the_tenants_own_metrics(service, client, watch):
    path, table = watch(row_id="id"), rows(1, partner="c")
    bare = inline([[at, *row[:4]] for at, row in enumerate(table)], ["id", *"abcd"])
    assert answered(client.post(f"{path}/batches", json=bare), 201)["unlabelled_rows"] == 400
    assert check(client, path)["verdict"] == "stable"
    labels = inline([[at, row[4]] for at, row in enumerate(table)], ["id", "fault"])
    answered(client.post(f"{path}/labels", json=labels), 201)
    drift = check(client, path)
    assert (drift["verdict"], drift["labelled_rows"], drift["from"]) == ("drift", 400, None)

    (alert,) = items(client, "/v1/alerts", monitor_id=drift["monitor_id"])
    seen = answered(client.post(f"/v1/alerts/{alert['id']}/acknowledge"))
    assert seen == alert | {"acknowledged_at": seen["acknowledged_at"]} != alert
    assert answered(client.post(f"/v1/alerts/{alert['id']}/acknowledge")) == seen

    figures, own = metrics(client), (drift["monitor_id"], "x")
    assert figures["relief_monitor_verdict", *own, "drift"] == 1
    assert figures["relief_monitor_skill", *own, "window"] == drift["skill"]["window"]
    assert 0 <= figures["relief_monitor_verdict_age_seconds", *own] < 60
    with service.client(KEYS[next(tenant for tenant in KEYS if tenant != "acme")]) as other:
        assert drift["monitor_id"] not in other.get("/metrics").text


def test_a_monitor_is_read_changed_and_deleted(client, site, watch):
    schedule = {"cron": "0 6 * * 1", "timezone": "Asia/Shanghai"}
    url = site.url("/private", as_csv(rows(1))).replace("//", "//user:hush@")
    path = watch(schedule=schedule, source_url=url, alpha=0.05)
    monitor = answered(client.get(path))
    assert monitor == items(client, "/v1/monitors")[0]
    assert (monitor["schedule"], monitor["next_run_at"][10:]) == (schedule, "T22:00:00Z")
    assert monitor["source_url"] == f"http://***@{site.host}/private"
    assert get_job(client, {"id": monitor["baseline"]["job_id"]}, 60)["status"] == "succeeded"

    patch = {"schedule": None, "source_url": monitor["source_url"], "min_rows": 50}
    assert answered(client.patch(path, json=patch)) == monitor | patch | {"next_run_at": None}
    assert check(client, path)["verdict"] == "stable"
    assert site.requests["/private"][0][0]["Authorization"] == "Basic dXNlcjpodXNo"

    assert client.delete(path).status_code == 204
    for gone in (path, f"{path}/checks", f"/v1/jobs/{monitor['baseline']['job_id']}"):
        refused(client.get(gone), 404)


def test_only_the_present_baselines_dataset_is_held(client, watch):
    first, second, batch = (upload(client, as_csv(rows(seed)))["id"] for seed in range(3))
    path = watch(baseline={"dataset_id": first, "target": "fault"})
    answered(client.post(f"{path}/batches", json={"dataset_id": batch}), 201)
    assert client.delete(f"/v1/datasets/{batch}").status_code == 204
    for dataset in (None, first, second):
        if dataset:
            answered(client.post(f"{path}/baseline", json={"dataset_id": dataset}))
        get_job(client, {"id": answered(client.get(path))["baseline"]["job_id"]}, 60)
        held = client.delete(f"/v1/datasets/{dataset or first}")
        assert Path(path).name in refused(held, 409)
    assert client.delete(f"/v1/datasets/{first}").status_code == 204
    assert check(client, path)["window_rows"] == 400
    client.delete(path)
    assert client.delete(f"/v1/datasets/{second}").status_code == 204


def test_repeats_with_an_idempotency_key_do_nothing_new(client):
    def twice(path, body, status):
        headers = {"Idempotency-Key": path}
        first, second = (client.post(path, json=body, headers=headers) for _ in range(2))
        assert answered(first, status) == answered(second, status)
        return first.json()

    path = "/v1/monitors/" + twice("/v1/monitors", {"name": "x", "baseline": BASELINE}, 201)["id"]
    twice(f"{path}/baseline", BASELINE, 200)
    twice(f"{path}/batches", inline(rows(1, 150)), 201)
    other = client.post(
        f"{path}/batches", json=inline(rows(2, 5)), headers={"Idempotency-Key": f"{path}/batches"}
    )
    assert "different request" in refused(other, 422)
    assert twice(f"{path}/checks?wait=60", None, 202)["window_rows"] == 150
    assert len(items(client, f"{path}/checks")) == 1


def test_history_is_paged_and_alerts_are_filtered(client, watch):
    path = watch(alert_after=1)
    made = [check(client, path), check(client, path, rows(1, partner="c"))]
    first = answered(client.get(f"{path}/checks?limit=1"))
    rest = items(client, f"{path}/checks", page_token=first["next_page_token"])
    assert first["items"] + rest == made[::-1]
    for status, kind in {"open": "drift", "closed": "no_data"}.items():
        found = items(client, "/v1/alerts", monitor_id=Path(path).name, status=status)
        assert [alert["kind"] for alert in found] == [kind]
    assert metrics(client)["relief_alerts_open",] == 1
    refused(client.get(f"{watch()}/checks/{made[0]['id']}"), 404)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"schedule": {"cron": "61 * * * *"}}, "Bad minute"),
        ({"schedule": {"cron": "0 0 31 2 *"}}, "schedule.cron"),
        ({"schedule": {"cron": "0 6 * *"}}, "five fields"),
        ({"schedule": {"cron": "0 6 * * *", "timezone": "Europe"}}, "IANA"),
        ({"schedule": {"cron": "0 6 * * *", "every_seconds": 5}}, "exactly one"),
        ({"schedule": {"every_seconds": 0.5}}, "every_seconds"),
        ({"window_rows": 50}, "min_rows"),
        ({"name": None}, "name"),
        ({"source_url": "rows.csv"}, "RELIEF_OUTBOUND_HOSTS"),
    ],
)
def test_bad_settings_are_refused(client, watch, fields, cause):
    body = {"name": "x", "baseline": BASELINE, **fields}
    assert cause in refused(client.post("/v1/monitors", json=body), 422)
    assert cause in refused(client.patch(watch(), json=fields), 422)


def test_a_baseline_that_cannot_serve_is_refused(client, watch):
    path = watch()
    for change, cause in [({"target": "falt"}, "'fault'"), (inline(rows(0, 10)), "at least 20")]:
        baseline = BASELINE | change
        created = client.post("/v1/monitors", json={"name": "x", "baseline": baseline})
        assert cause in refused(created, 422)
        assert cause in refused(client.post(f"{path}/baseline", json=baseline), 422)


def test_an_unlisted_host_is_refused_and_never_called(client, watch):
    with Site() as unlisted:
        url = unlisted.url("/hush").replace("//", "//user:hush@")
        job = BASELINE | {"webhook_url": url}
        responses = [
            client.post("/v1/jobs", json=job),
            client.post("/v1/monitors", json={"name": "x", "baseline": job}),
            client.post(f"{watch()}/baseline", json=job),
        ]
        for field in ("source_url", "webhook_url"):
            body = {"name": "x", "baseline": BASELINE, field: url}
            responses.append(client.post("/v1/monitors", json=body))
            responses.append(client.patch(watch(), json={field: url}))
        for response in responses:
            assert "RELIEF_OUTBOUND_HOSTS" in refused(response, 422)
            assert "hush" not in response.text
        assert not unlisted.requests


def test_another_tenant_sees_and_changes_nothing(service, client, site, watch):
    path = watch(webhook_url=site.url("/tenants"))
    id, made = Path(path).name, check(client, path, rows(1, partner="c"))["id"]
    alert = items(client, "/v1/alerts", monitor_id=id)[0]["id"]
    delivery = items(client, "/v1/webhooks/deliveries", about=id)[0]["id"]
    dataset = {"dataset_id": upload(client, as_csv(rows(1)))["id"]}
    with service.client(KEYS["globex"]) as stranger:
        for listing in (
            "monitors",
            "alerts",
            "webhooks/deliveries",
            f"webhooks/deliveries?about={id}",
        ):
            assert answered(stranger.get(f"/v1/{listing}"))["items"] == []
        secrets = [answered(one.get("/v1/webhooks/secret")) for one in (client, stranger)]
        assert secrets[0] != secrets[1]
        own = answered(stranger.post("/v1/monitors", json={"name": "x", "baseline": BASELINE}), 201)
        for method, url, body in [
            ("GET", path, None),
            ("PATCH", path, {"paused": True}),
            ("DELETE", path, None),
            ("POST", f"{path}/baseline", BASELINE),
            ("POST", f"{path}/batches", inline(rows(2, 5))),
            ("DELETE", f"{path}/batches", None),
            ("POST", f"{path}/checks", None),
            ("GET", f"{path}/checks", None),
            ("GET", f"{path}/checks/{made}", None),
            ("POST", f"{path}/checks/{made}/cancel", None),
            ("GET", f"/v1/monitors/{own['id']}/checks/{made}", None),
            ("POST", f"/v1/monitors/{own['id']}/batches", dataset),
            ("POST", f"/v1/monitors/{own['id']}/baseline", dataset),
            ("POST", "/v1/monitors", {"name": "x", "baseline": dataset | {"target": "fault"}}),
            ("GET", f"/v1/alerts?monitor_id={id}", None),
            ("GET", f"/v1/alerts/{alert}", None),
            ("GET", f"/v1/webhooks/deliveries/{delivery}", None),
            ("POST", f"/v1/webhooks/deliveries/{delivery}/retry", None),
        ]:
            assert "There is no" in refused(stranger.request(method, url, json=body), 404)


def test_webhooks_are_declared(client):
    webhooks = answered(client.get("/openapi.json"))["webhooks"]
    assert set(webhooks) == {"alert", "job"}
    headers = {parameter["name"] for parameter in webhooks["job"]["post"]["parameters"]}
    assert headers == {"webhook-id", "webhook-timestamp", "webhook-signature"}


def test_the_sensor_line_story(service):
    script = Path(__file__).parents[3] / "examples" / "sensor_line.py"
    env = environment(url=service.url, api_key=KEYS["acme"]) | {"no_proxy": "127.0.0.1"}
    told = subprocess.run([sys.executable, script], env=env, capture_output=True, text=True)
    assert told.returncode == 0, told.stderr
    verdicts = [line.split()[-1] for line in told.stdout.splitlines() if "verdict:" in line]
    assert verdicts == ["stable", "stable", "drift", "drift", "drift", "stable"]
    for finding in ("heat lost", "pressure gained", "humidity constant"):
        assert finding in told.stdout

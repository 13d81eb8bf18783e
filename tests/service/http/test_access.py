import json
import re
import subprocess
import sys

import pytest

from tests.support.belongings import make_belongings
from tests.support.calls import TINY, answered, refused
from tests.support.fixtures import KEYS
from tests.support.processes import eventually


@pytest.fixture(scope="module")
def operations(client):
    paths = answered(client.get("/openapi.json"))["paths"]
    return [(method, path, paths[path][method]) for path in paths for method in paths[path]]


@pytest.mark.parametrize("key", [None, "wrong", KEYS["acme"][:-1], "acme"])
def test_every_route_but_health_needs_a_key_and_says_so(service, operations, key):
    with service.client(key) as anonymous:
        for method, path, operation in operations:
            response = anonymous.request(method, re.sub("{.*?}", "x", path))
            if path in ("/healthz", "/readyz"):
                assert response.status_code == 200
            else:
                assert "Bearer" in refused(response, 401)
                assert operation["security"] == [{"ApiKey": []}]


def test_the_docs_need_no_key_and_no_other_site(service):
    with service.client() as anonymous:
        links = re.findall(r'(?:src|href)="(.*?)"', anonymous.get("/docs").text)
        assert len(links) >= 2
        assert all(link.startswith("/") and anonymous.get(link).is_success for link in links)


def test_logs_tie_a_job_to_its_request(client, service):
    body = {"data": TINY, "target": "label"}
    response = client.post("/v1/jobs?wait=60", json=body, headers={"X-Request-Id": "trace-1"})
    assert response.headers["x-request-id"] == "trace-1"

    def logged():
        lines = [line for line in service.output().splitlines() if "trace-1" in line]
        return {(event["role"], event.get("work_id")) for event in map(json.loads, lines)}

    service.wait_for(lambda: logged() >= {("api", None), ("worker", response.json()["id"])})


def test_logs_hold_no_key_credential_or_cell(client, service, closed_port):
    url = f"http://me:private-password@{closed_port}/private-path?token=private-token"
    ids = make_belongings(client, url)
    delivery, monitor = (
        f"/v1/webhooks/deliveries/{ids['deliveries']}",
        f"/v1/monitors/{ids['monitors']}",
    )
    eventually(lambda: answered(client.get(delivery))["attempts"])
    answered(client.patch(monitor, json={"source_url": url}))
    assert answered(client.post(f"{monitor}/checks?wait=60"), 202)["status"] == "failed"
    ragged = {"file": b"a,b\nprivate-1,2\nprivate-3,4,5,6\nprivate-7,8\n"}
    refused(client.post("/v1/datasets", files=ragged), 422)
    refused(client.get("/v1/jobs", headers={"Authorization": "Bearer private-guess"}), 401)
    refused(client.get("/v1/jobs?limit=private-query", headers={"X-Request-Id": "last"}), 422)

    service.wait_for(lambda: '"request_id": "last"' in service.output())
    assert not re.findall(".*(?:private-|secret-key|whsec_).*", service.output())


def test_an_exception_is_logged_without_its_message():
    code = (
        "from relief_worker.logs import configure_logs, log\n"
        "configure_logs('worker', 'info')\n"
        "try: float('private' + '-cell')\n"
        "except ValueError: log.exception('work failed')"
    )
    logged = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert json.loads(logged)["exception"].endswith("ValueError")
    assert "private-cell" not in logged


def test_the_data_directory_is_private(service, scored):
    paths = [service.data_dir, *service.data_dir.glob("*"), *service.data_dir.glob("redis/*")]
    assert [path for path in paths if path.stat().st_mode & 0o077] == []

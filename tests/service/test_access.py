import json
import re

import pytest

from tests.support.calls import TINY, answered, finish, refused
from tests.support.fixtures import KEYS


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


def test_another_tenants_ids_do_not_exist(client, stranger, operations, machines, scored):
    ids = {"datasets": machines, "jobs": scored["id"]}
    for method, path, _ in operations:
        if (resource := re.match(r"/v1/(\w+)/{id}", path)) and resource[1] in ids:
            refused(stranger.request(method, path.format(id=ids[resource[1]])), 404)
    for resource, id in ids.items():
        assert id not in stranger.get(f"/v1/{resource}").text
        answered(client.get(f"/v1/{resource}/{id}"))

    refused(stranger.post("/v1/jobs", json={"dataset_id": machines, "target": "fault"}), 404)
    own = finish(stranger, data=TINY, target="label")
    refused(stranger.get(f"/v1/jobs/{own['id']}/table", params={"dataset_id": machines}), 404)


def test_logs_tie_a_job_to_its_request_and_hold_no_secrets(client, service):
    rows = [[*row[:2], f"private-{row[2]}"] for row in TINY["rows"]]
    body = {"data": TINY | {"rows": rows}, "target": "label"}
    response = client.post("/v1/jobs?wait=60", json=body, headers={"X-Request-Id": "trace-1"})
    assert response.headers["x-request-id"] == "trace-1"

    def logged():
        lines = [line for line in service.output().splitlines() if "trace-1" in line]
        return {(event["role"], event.get("work_id")) for event in map(json.loads, lines)}

    service.wait_for(lambda: logged() >= {("api", None), ("worker", response.json()["id"])})
    assert not re.search("private-|secret-key", service.output())


def test_the_data_directory_is_private(service, scored):
    paths = [service.data_dir, *service.data_dir.glob("*"), *service.data_dir.glob("redis/*")]
    assert [path for path in paths if path.stat().st_mode & 0o077] == []

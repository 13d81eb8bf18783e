"""Generated requests, valid and not, get no server error and no answer that breaks the schema."""

from itertools import pairwise

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_headers_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from relief_service.app import create_app
from relief_worker.settings import Settings
from tests.clients.spoiling import BODIES, spoiled
from tests.support.calls import TINY, answered, finish, upload
from tests.support.processes import Service

CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_headers_conformance,
    response_schema_conformance,
]
DOCUMENT = create_app(Settings()).openapi()
DECLARED = [(method.upper(), path) for path, item in DOCUMENT["paths"].items() for method in item]
# Deleting comes last, and backwards, so that every operation finds its objects.
ROUTES = [route for route in DECLARED if route[0] != "DELETE"]
ROUTES += [route for route in reversed(DECLARED) if route[0] == "DELETE"]
TINY_CSV = "\n".join(",".join(map(str, row)) for row in [TINY["columns"], *TINY["rows"]]).encode()


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    """A service of its own, which may reach no host, and refuses long work."""
    with Service(
        tmp_path_factory.mktemp("fuzzed"), outbound_hosts="", max_job_seconds=5
    ) as running:
        yield running


@pytest.fixture(scope="module")
def http(target):
    with target.client() as connected:
        yield connected


@pytest.fixture(scope="module")
def schema():
    return schemathesis.openapi.from_dict(DOCUMENT)


@pytest.fixture(scope="module")
def ids(http):
    """The ids of real objects, by the name of their collection."""
    dataset = upload(http, TINY_CSV)["id"]
    baseline = {"dataset_id": dataset, "target": "label"}
    body = {"name": "fuzzed", "baseline": baseline, "min_rows": 20}
    monitor = answered(http.post("/v1/monitors", json=body), 201)["id"]
    http.post(f"/v1/monitors/{monitor}/batches", json={"dataset_id": dataset}).raise_for_status()
    check = answered(http.post(f"/v1/monitors/{monitor}/checks?wait=60"), 202)["id"]
    job = finish(http, **baseline)["id"]
    return {"datasets": dataset, "jobs": job, "monitors": monitor, "checks": check}


def grounded(value, replacements):
    """Generated names and ids match nothing, so requests would all end at the first refusal."""
    if not isinstance(value, dict):
        return value
    return {
        key: replacements.get(key, one) if isinstance(one, str) else grounded(one, replacements)
        for key, one in value.items()
    }


@pytest.mark.parametrize("route", BODIES)
@settings(max_examples=100, phases=[Phase.generate])
@given(data=st.data())
def test_a_spoiled_body_is_refused_or_works(http, ids, route, data):
    method, path = route.format(**ids).split()
    body = data.draw(spoiled(BODIES[route]))
    headers = {"content-type": "application/json"}
    response = http.request(method, path, content=body, headers=headers)
    assert response.status_code < 500, response.text
    if response.status_code == 202:
        job = response.json()
        assert job["status"] in ("succeeded", "failed")
        assert "internal error" not in (job["error"] or "").lower()


@pytest.mark.parametrize("route", BODIES)
def test_the_bodies_work_before_they_are_spoiled(http, ids, route):
    method, path = route.format(**ids).split()
    for body in BODIES[route]:
        response = http.request(method, path, json=body)
        assert response.is_success, response.text


@pytest.mark.parametrize(("method", "path"), ROUTES)
def test_schemathesis_finds_nothing(target, schema, ids, method, path):
    operation, steps = schema[path][method], path.split("/")
    real = {
        step.strip("{}"): ids[collection]
        for collection, step in pairwise(steps)
        if collection in ids and step.startswith("{")
    }
    known = {"dataset_id": ids["datasets"], "target": "label"}
    urls = dict.fromkeys(["webhook_url", "source_url"], target.url)
    has_body = "requestBody" in DOCUMENT["paths"][path][method.lower()]

    @settings(
        max_examples=20 if has_body else 8,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(st.one_of([operation.as_strategy(mode) for mode in GenerationMode]), st.integers(0, 3))
    def fuzz(case, draw):
        case.body = grounded(case.body, urls | (known if draw < 3 else {}))
        if draw < 3:
            case.path_parameters = (case.path_parameters or {}) | real
        case.call_and_validate(base_url=target.url, checks=CHECKS)

    fuzz()

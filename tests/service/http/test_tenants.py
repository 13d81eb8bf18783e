"""Each tenant sees only its own. The routes come from the OpenAPI document, so none is missed."""

import json
import re
from dataclasses import dataclass

import pytest

from relief_service.app import create_app
from relief_worker.settings import Settings
from tests.support.belongings import make_belongings
from tests.support.calls import answered, refused

DOCUMENT = create_app(Settings()).openapi()
PARAMETER = re.compile(r"(\w+)/{\w+}")
EXAMPLE_DATASET = re.compile(r"dataset_[0-9a-f]{26}")
# What a query parameter may name. Any other must be listed as naming nothing.
NAMED_BY_QUERY = {
    "dataset_id": ["datasets"],
    "monitor_id": ["monitors"],
    "about": ["jobs", "monitors"],
}
NAMING_NOTHING = {
    *("limit", "page_token", "wait", "status", "top", "format", "weighted"),
    *("rule", "value", "max_correlation"),
}


@dataclass
class Route:
    method: str
    path: str
    operation: dict

    def parameters(self, place):
        return [one["name"] for one in self.operation.get("parameters", []) if one["in"] == place]

    def example(self):
        """Its JSON body, or "null"."""
        content = self.operation.get("requestBody", {}).get("content", {})
        if "application/json" not in content:
            return "null"
        name = content["application/json"]["schema"]["$ref"].rpartition("/")[2]
        return json.dumps(DOCUMENT["components"]["schemas"][name]["examples"][0])

    def ask(self, client, ids, dataset, **more):
        """With `ids` in its path, and `dataset` in its body."""
        url = PARAMETER.sub(lambda found: f"{found[1]}/{ids[found[1]]}", self.path)
        body = json.loads(EXAMPLE_DATASET.sub(dataset, self.example()))
        return client.request(self.method, url, json=body, **more)


ROUTES = [
    Route(method, path, operation)
    for path, operations in DOCUMENT["paths"].items()
    for method, operation in operations.items()
]


def each_route(wanted):
    routes = [route for route in ROUTES if wanted(route)]
    assert routes
    return pytest.mark.parametrize("route", routes, ids=lambda one: one.operation["operationId"])


@pytest.fixture(scope="module")
def theirs(client, closed_port):
    return make_belongings(client, f"http://{closed_port}/hook")


@pytest.fixture(scope="module")
def own(stranger, closed_port):
    return make_belongings(stranger, f"http://{closed_port}/hook")


@each_route(lambda route: route.parameters("path"))
def test_another_tenants_id_in_a_path_does_not_exist(route, client, stranger, theirs, own):
    words = PARAMETER.findall(route.path)
    assert len(words) == len(route.parameters("path"))
    for foreign in (words, *([word] for word in words)):
        ids = own | {word: theirs[word] for word in foreign}
        detail = refused(route.ask(stranger, ids, own["datasets"]), 404)
        assert any(ids[word] in detail for word in words)
    if route.method == "get":
        assert route.ask(client, theirs, theirs["datasets"]).is_success


@each_route(lambda route: route.example() != "null")
def test_another_tenants_dataset_in_a_body_does_not_exist(route, stranger, theirs, own):
    assert set(re.findall(r'"(\w+_id)":', route.example())) <= {"dataset_id"}
    if "dataset_id" in route.example():
        assert theirs["datasets"] in refused(route.ask(stranger, own, theirs["datasets"]), 404)


@each_route(lambda route: set(route.parameters("query")) - NAMING_NOTHING)
def test_another_tenants_id_in_a_query_finds_nothing(route, stranger, theirs, own):
    for name in set(route.parameters("query")) - NAMING_NOTHING:
        for word in NAMED_BY_QUERY[name]:
            response = route.ask(stranger, own, own["datasets"], params={name: theirs[word]})
            assert response.status_code == 404 or answered(response)["items"] == []


@each_route(lambda route: route.method == "get")
def test_nothing_that_a_tenant_reads_names_anothers_objects(route, stranger, theirs, own):
    response = route.ask(stranger, own, own["datasets"])
    assert response.is_success
    assert [id for id in theirs.values() if id in response.text] == []


@each_route(lambda route: "Idempotency-Key" in route.parameters("header"))
def test_an_idempotency_key_is_its_tenants_own(route, client, stranger, theirs, own):
    """A shared key would refuse the second request as different, or answer with the first's."""
    headers = {"Idempotency-Key": f"shared-{route.path}"}
    first = route.ask(client, theirs, theirs["datasets"], headers=headers)
    second = route.ask(stranger, own, own["datasets"], headers=headers)
    assert (first.is_success, second.is_success) == (True, True), (first.text, second.text)
    assert first.json()["id"] != second.json()["id"]


def test_each_tenant_has_its_own_webhook_secret(client, stranger):
    secret = answered(client.get("/v1/webhooks/secret"))
    assert answered(stranger.get("/v1/webhooks/secret")) != secret
    answered(stranger.post("/v1/webhooks/secret/rotate"))
    assert answered(client.get("/v1/webhooks/secret")) == secret

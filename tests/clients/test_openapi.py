"""The committed document is current, and complete enough to learn the API from."""

import json
from pathlib import Path

import jsonschema_rs
import pytest

from relief_service.app import create_app
from relief_worker.settings import Settings

COMMITTED = Path(__file__).parents[2] / "openapi.json"


@pytest.fixture(scope="module")
def document():
    return json.loads(json.dumps(create_app(Settings()).openapi()))


def operations(document, section="paths"):
    return [operation for path in document[section].values() for operation in path.values()]


def objects(node, place=""):
    """Every JSON object in the document, with the way to it."""
    if isinstance(node, dict):
        yield place, node
    if isinstance(node, dict | list):
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            if key != "examples":
                yield from objects(child, f"{place}/{key}")


def test_the_committed_document_is_current(document):
    is_current = json.loads(COMMITTED.read_text("utf-8")) == document
    assert is_current, "openapi.json is stale. Run scripts/openapi."


def test_operation_ids_are_short_and_unique(document):
    ids = [operation["operationId"] for operation in operations(document)]
    assert len(set(ids)) == len(ids)
    assert [id for id in ids if len(id) > 24] == []


def test_everything_has_a_description(document):
    bare = []
    for place, node in objects(document):
        if {"operationId", "in", "properties"} & node.keys() and not node.get("description"):
            bare.append(place)
        for name, field in node.get("properties", {}).items():
            # pydantic leaves out a field's description where its model has the same.
            if not field.get("description") and "$ref" not in field:
                bare.append(f"{place}/{name}")
    assert bare == []


def test_every_model_and_parameter_has_an_example(document):
    bare = [
        place
        for place, node in objects(document)
        if "properties" in node and not any(node.get("examples", ()))
    ]
    for operation in operations(document):
        for parameter in operation.get("parameters", ()):
            shown = {key for _, node in objects(parameter["schema"]) for key in node}
            if not shown & {"examples", "default", "enum"}:
                bare.append(f"{operation['operationId']}: {parameter['name']}")
    assert bare == []


def examples_of(node):
    """A schema lists its examples. A body names them, beside its schema."""
    if isinstance(examples := node.get("examples", ()), dict):
        return [(node["schema"], example["value"]) for example in examples.values()]
    return [(node, example) for example in examples]


def test_examples_fit_their_schemas(document):
    faults = [
        f"{place}: {fault.message}"
        for place, node in objects(document)
        for schema, example in examples_of(node)
        for fault in jsonschema_rs.Draft202012Validator(
            schema | {"components": document["components"]}
        ).iter_errors(example)
    ]
    assert faults == []


def test_errors_are_typed(document):
    typed = {"application/problem+json": {"schema": {"$ref": "#/components/schemas/Problem"}}}
    untyped = [
        f"{operation['operationId']}: {status}"
        for operation in operations(document)
        for status, response in operation["responses"].items()
        if status >= "400" and response.get("content") != typed
    ]
    assert untyped == []


def test_webhook_payloads_are_described(document):
    webhooks = operations(document, "webhooks")
    assert webhooks
    assert all("application/json" in one["requestBody"]["content"] for one in webhooks)

"""Weights that other programs computed, through HTTP."""

import json
from functools import cache
from pathlib import Path

import pytest

from tests.support.calls import finish, upload, weights

REFERENCE = Path(__file__).parents[2] / "reference"
CASES = json.loads((REFERENCE / "cases.json").read_text())


@cache
def dataset_id(client, file):
    return upload(client, REFERENCE / file)["id"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_reference_case(client, case):
    job = finish(client, dataset_id=dataset_id(client, case["file"]), **case["request"])
    found = {feature["name"]: feature["weight"] for feature in weights(client, job)["features"]}
    expected = case["weights"]
    assert {name: found[name] for name in expected} == pytest.approx(
        expected, abs=case["tolerance"]
    )


@pytest.mark.parametrize(
    ("file", "request_fields", "among_selected"),
    [
        ("winequality-red.csv", {"target": "quality", "task": "regression"}, {"alcohol"}),
        ("Telco-Customer-Churn.csv", {"target": "Churn"}, {"tenure", "Contract"}),
    ],
)
def test_public_table(client, shared_data, file, request_fields, among_selected):
    job = finish(client, dataset_id=upload(client, shared_data(file))["id"], **request_fields)
    assert among_selected <= set(weights(client, job)["selected"])

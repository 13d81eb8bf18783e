import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relief_core.errors import InputError
from relief_core.reading.json_outline import nesting
from relief_core.runtime.cost import Cost
from relief_worker.jobs.lifecycle import check_cost
from relief_worker.settings import Settings
from tests.support.calls import TINY, refused
from tests.support.fixtures import LIMITS

JSON = {"content-type": "application/json"}
MULTIPART = {"content-type": "multipart/form-data; boundary=x"}
FILE_PART = b'--x\r\nContent-Disposition: form-data; name="file"; filename="t.csv"\r\n\r\n'

texts = st.text('[]{}"\\a\0é')
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
)


def depth(value):
    inside = value.values() if isinstance(value, dict) else value
    return 1 + max(map(depth, inside), default=0) if isinstance(value, list | dict) else 0


@given(values)
def test_nesting_is_measured_without_parsing(value):
    assert nesting(json.dumps(value).encode()) == depth(value)


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize(
    ("route", "headers", "limit"),
    [("/v1/jobs", JSON, "max_body_bytes"), ("/v1/datasets", MULTIPART, "max_upload_bytes")],
)
def test_a_body_past_its_limit_is_refused(client, route, headers, limit, chunked):
    parts = [FILE_PART, b"1" * LIMITS[limit]]
    body = iter(parts) if chunked else b"".join(parts)
    assert limit.upper() in refused(client.post(route, content=body, headers=headers), 413)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b"[" * 100_000, "RELIEF_MAX_JSON_DEPTH"),
        (b"", "Invalid JSON"),
        (b'{"target": "\xff"}', "Invalid JSON"),
        (b'{"target": "y", "selection": {"rule": "threshold", "value": NaN}}', "finite"),
    ],
)
def test_bad_json_is_refused(client, body, words):
    assert words in refused(client.post("/v1/jobs", content=body, headers=JSON), 422)


def test_a_target_of_too_many_classes_is_refused(client):
    data = {"columns": ["x", "y"], "rows": [[row, f"c{row % 1001}"] for row in range(5005)]}
    response = client.post("/v1/jobs", json={"data": data, "target": "y"})
    assert "RELIEF_MAX_CLASSES" in refused(response, 413)


def test_a_body_that_is_not_declared_as_json_is_told_so(client):
    assert "Content-Type" in refused(client.post("/v1/jobs", data={"target": "y"}), 415)


@given(
    field=st.sampled_from(["target", "features", "algorithm", "selection", "data", "dataset_id"]),
    value=values,
)
def test_no_request_body_causes_a_server_error(client, field, value):
    body = json.dumps({"data": TINY, "target": "label", field: value})
    assert client.post("/v1/jobs?wait=60", content=body, headers=JSON).status_code in (202, 422)


@pytest.mark.parametrize(("seconds", "size"), [(11, 1), (1, 11)])
def test_a_job_past_its_estimated_cost_is_told_to_sample(seconds, size):
    cost = Cost(seconds=seconds, bytes=size, shareable=False)
    check_cost(cost, Settings(max_job_seconds=11, max_job_bytes=11))
    with pytest.raises(InputError, match="`sample`"):
        check_cost(cost, Settings(max_job_seconds=10, max_job_bytes=10))

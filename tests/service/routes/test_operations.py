import json
import re
import subprocess
import sys

from tests.support.calls import TINY, answered, finish, metrics, refused


def test_metrics_count_jobs_and_show_queues(client, scored):
    before = metrics(client)
    finish(client, data=TINY, target="label")
    after = metrics(client)
    for series in [
        ("relief_work_ended_total", "job", "succeeded"),
        ("relief_work_duration_seconds_count", "job"),
        ("relief_work_duration_seconds_bucket", "job", "256.0"),
    ]:
        assert after[series] == before[series] + 1
    assert {("relief_queue_depth", "short"), ("relief_queue_age_seconds", "short")} <= set(after)
    assert after["relief_nodes", "beat"] == 1


def test_algorithms_are_listed_with_their_parameters(client):
    listed = {item["name"]: item for item in answered(client.get("/v1/algorithms"))["items"]}
    assert "n_neighbors" in listed["relieff"]["parameters"]["properties"]
    assert listed["rrelieff"]["tasks"] == ["regression"]


def test_every_error_is_a_problem(client):
    refused(client.get("/v1/nothing"), 404)
    refused(client.put("/v1/jobs"), 405)
    assert "`query.wait`" in refused(client.get("/v1/jobs/x", params={"wait": "nan"}), 422)


def test_every_reference_in_the_openapi_document_resolves(client):
    document = answered(client.get("/openapi.json"))
    references = set(re.findall(r'"\$ref": "(.*?)"', json.dumps(document)))
    schemas = {f"#/components/schemas/{name}" for name in document["components"]["schemas"]}
    assert "#/components/schemas/Problem" in references
    assert references <= schemas
    assert document["paths"]["/v1/jobs"]["post"]["operationId"] == "create_job"


def test_the_command_line_imports_nothing_heavy():
    code = "import sys, relief_service.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "fastapi", "celery", "pydantic"} & set(loaded)

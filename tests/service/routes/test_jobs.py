from datetime import datetime, timedelta

import pytest

from tests.support.calls import (
    MACHINES,
    TINY,
    answered,
    finish,
    get_job,
    refused,
    submit,
    upload,
    weights,
)
from tests.support.fixtures import LIMITS
from tests.support.processes import eventually


def test_a_job_runs_from_inline_data_to_weights(client):
    response = client.post("/v1/jobs", json={"data": TINY, "target": "label"})
    assert answered(response, 202)["status"] == "queued"

    job = answered(client.get(response.headers["location"], params={"wait": 60}))
    assert (job["status"], job["progress"], job["error"]) == ("succeeded", 1, None)
    created, started, finished, expires = (
        datetime.fromisoformat(job[f"{moment}_at"])
        for moment in ("created", "started", "finished", "expires")
    )
    assert created <= started <= finished == expires - timedelta(days=30)
    assert weights(client, job)["features"][0]["name"] == "signal"


def test_a_large_inline_table_gives_the_weights_of_its_upload(client):
    rows = [[row * 37 % 1009 / 7, row * 53 % 997 / 3, "ab"[row % 3 > 0]] for row in range(20_000)]
    csv = "\n".join(",".join(map(str, row)) for row in [["p", "q", "y"], *rows]).encode()
    tables = (
        {"data": {"columns": ["p", "q", "y"], "rows": rows}},
        {"dataset_id": upload(client, csv)["id"]},
    )
    inline, uploaded = (
        weights(client, finish(client, target="y", significance=False, **table)) for table in tables
    )
    assert inline["features"] == uploaded["features"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"target": "lable"}, "Did you mean 'label'?"),
        ({"exclude": ["nosie"]}, "Did you mean 'noise'?"),
        ({"algorithm": {"name": "relieff", "n_neighbors": 0}}, "n_neighbors"),
        ({"algorithm": {"name": "relieff", "n_neighbors": True}}, "n_neighbors"),
        ({"algorithm": {"name": "reliefff"}}, "'relieff'"),
        ({"algoritm": {}}, "`algoritm`: There is no such field"),
        ({"data": None}, "exactly one of"),
        ({"dataset_id": "dataset_1"}, "exactly one of"),
        ({"data": TINY | {"rows": [[1, 2, "a"], [2, 1, "a"], [3, 1, "a"]]}}, "label"),
        ({"data": TINY | {"rows": [[1, 2, "a"], [2, 1]]}}, "2"),
        ({"data": TINY | {"rows": [[1, [2], "a"]]}}, "data.rows.0.1"),
    ],
)
def test_what_is_knowable_at_submission_is_refused_then(client, change, words):
    response = client.post("/v1/jobs", json={"data": TINY, "target": "label"} | change)
    assert words in refused(response, 422)


def test_an_idempotency_key_returns_the_first_job_unless_the_body_differs(client, stranger):
    def post(sender, body):
        return sender.post("/v1/jobs?wait=60", json=body, headers={"Idempotency-Key": "once"})

    body = {"data": TINY, "target": "label"}
    first = answered(post(client, body), 202)
    assert answered(post(client, {"target": "label", "data": TINY}), 202) == first
    assert answered(post(stranger, body), 202)["id"] != first["id"]
    other_rows = body | {"data": TINY | {"rows": TINY["rows"][1:]}}
    assert "different request" in refused(post(client, other_rows), 422)


def test_jobs_are_listed_whole_and_newest_first(client):
    jobs = [finish(client, data=TINY, target="label") for _ in range(3)]
    first = answered(client.get("/v1/jobs", params={"limit": 2}))
    second = answered(client.get("/v1/jobs", params={"page_token": first["next_page_token"]}))
    assert first["items"] + second["items"][:1] == jobs[::-1]


def test_deleting_a_job_leaves_no_file(client, service):
    id = finish(client, data=TINY, target="label")["id"]
    assert (service.data_dir / "files" / id).exists()
    assert client.delete(f"/v1/jobs/{id}").status_code == 204
    assert id in refused(client.get(f"/v1/jobs/{id}"), 404)
    assert not (service.data_dir / "files" / id).exists()


def test_reading_notes_reach_the_result(client):
    dataset = upload(client, MACHINES.read_bytes().replace(b",yes", b",YES", 5))
    assert dataset["notes"]
    notes = weights(client, finish(client, dataset_id=dataset["id"], target="fault"))["notes"]
    assert notes[: len(dataset["notes"])] == dataset["notes"]


def test_long_jobs_show_progress_hold_up_no_short_one_and_can_be_cancelled(client, long_job):
    jobs = [submit(client, **long_job) for _ in range(3)]
    try:
        eventually(lambda: get_job(client, jobs[0], wait=0.2)["progress"] > 0)
        assert get_job(client, jobs[0])["eta_seconds"] > 0
        finish(client, data=TINY, target="label")
        assert get_job(client, jobs[2])["status"] == "queued"
        assert "still running" in refused(client.get(f"/v1/jobs/{jobs[0]['id']}/weights"), 409)
        assert "needs" in refused(client.delete(f"/v1/datasets/{long_job['dataset_id']}"), 409)

        assert answered(client.post(f"/v1/jobs/{jobs[0]['id']}/cancel"))["status"] == "cancelled"
        eventually(lambda: get_job(client, jobs[2])["status"] == "running", 10)
        assert "cancelled" in refused(client.get(f"/v1/jobs/{jobs[0]['id']}/weights"), 409)
    finally:
        for job in jobs:
            client.delete(f"/v1/jobs/{job['id']}")


def test_too_much_unfinished_work_is_refused_for_that_tenant_only(client, stranger, long_job):
    jobs = [submit(client, **long_job) for _ in range(LIMITS["max_queued"])]
    try:
        response = client.post("/v1/jobs", json=long_job)
        assert "RELIEF_MAX_QUEUED" in refused(response, 429)
        assert int(response.headers["retry-after"]) > 0
        submit(stranger, data=TINY, target="label")
    finally:
        for job in reversed(jobs):
            client.delete(f"/v1/jobs/{job['id']}")


def test_cancelling_a_finished_job_changes_nothing(client, scored):
    assert answered(client.post(f"/v1/jobs/{scored['id']}/cancel")) == scored

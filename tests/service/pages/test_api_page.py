"""The examples on /docs."""

from playwright.sync_api import expect

from tests.support.calls import MACHINES, answered, upload
from tests.support.fixtures import KEYS


def test_an_upload_and_a_job_work_as_the_page_fills_them_in(page, client, machines):
    page.set_extra_http_headers({"Authorization": f"Bearer {KEYS['acme']}"})
    page.goto("/docs")
    for name, status in ("datasets-create_dataset", "201"), ("jobs-create_job", "202"):
        operation = page.locator(f"#operations-{name}")
        operation.locator(".opblock-summary-control").click()
        operation.get_by_role("button", name="Try it out").click()
        if "dataset" in name:
            operation.locator("[type=file]").set_input_files(MACHINES)
        operation.get_by_role("button", name="Execute").click()
        answer = operation.locator(".live-responses-table tbody")
        expect(answer).to_contain_text(status)
        expect(answer).to_contain_text('"rows": 600' if "dataset" in name else '"fault"')
    newest = answered(client.get("/v1/datasets"))["items"][0]
    assert newest["reading"] == answered(client.get(f"/v1/datasets/{machines}"))["reading"]


def test_the_other_examples_work_with_the_ids_that_they_ask_for(client, machines):
    document = answered(client.get("/openapi.json"))

    def send(method, path, id=None, **pasted):
        body = document["paths"][path][method]["requestBody"]
        name = body["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
        example = document["components"]["schemas"][name]["examples"][0]
        if "dataset_id" in (table := example.get("baseline", example)):
            assert "paste the `id`" in body["description"]
            table["dataset_id"] = machines
        assert all(f"`{field}`" in body["description"] for field in pasted)
        response = client.request(method, path.format(id=id), json=example | pasted)
        assert response.is_success, response.text
        return response.json()

    id = send("post", "/v1/monitors")["id"]
    send("patch", "/v1/monitors/{id}", id)
    for route in ("batches", "backfill", "baseline"):
        send("post", f"/v1/monitors/{{id}}/{route}", id)
    labels = upload(client, b"serial,fault\nM1,yes\nM2,no\n")["id"]
    answered(client.patch(f"/v1/monitors/{id}", json={"row_id": "serial"}))
    send("post", "/v1/monitors/{id}/labels", id, dataset_id=labels)
    send("post", "/v1/datasets/join", left=machines, right=machines, on="serial")
    client.delete(f"/v1/monitors/{id}")

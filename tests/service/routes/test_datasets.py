import pytest

from tests.service.http.test_limits import FILE_PART, MULTIPART
from tests.support.calls import MACHINES, answered, refused, upload
from tests.support.processes import eventually


def test_a_dataset_is_described_listed_and_deleted(client, service):
    dataset = upload(client, "größe,kind\n1.5,a\n,b\n".encode(), "测量.csv")
    url = f"/v1/datasets/{dataset['id']}"
    assert (dataset["name"], dataset["rows"]) == ("测量.csv", 2)
    assert dataset["columns"] == [
        {"name": "größe", "type": "numeric", "missing": 1},
        {"name": "kind", "type": "categorical", "missing": 0},
    ]
    assert answered(client.get(url)) == dataset
    assert answered(client.get("/v1/datasets", params={"limit": 1}))["items"] == [dataset]

    assert client.delete(url).status_code == 204
    refused(client.get(url), 404)
    refused(client.post("/v1/jobs", json={"dataset_id": dataset["id"], "target": "kind"}), 404)
    assert not (service.data_dir / "files" / dataset["id"]).exists()


def test_upload_fields_override_the_reading(client):
    dataset = upload(client, b"a;b,c\n1;2,3\n4;5,6\n", delimiter=",", encoding="")
    assert [column["name"] for column in dataset["columns"]] == ["a;b", "c"]


@pytest.mark.parametrize(
    ("request_parts", "status", "words"),
    [
        ({"files": {"file": ("t.csv", b"")}}, 422, "empty"),
        ({"files": {"file": ("t.csv", b"a,a\n1,2\n")}}, 422, "'a'"),
        ({"files": {"table": ("t.csv", b"a,b\n1,2\n")}}, 422, "field `file`"),
        ({"files": {"file": ("t.csv", b"a,b\n1,2\n")}, "data": {"sep": ","}}, 422, "`sep`"),
        ({"content": MACHINES.read_bytes()}, 415, "multipart"),
        ({"content": FILE_PART + b"a,b\n1,2\n3,", "headers": MULTIPART}, 422, "no complete file"),
        ({"content": b"--x\r\nno header\r\n\r\n", "headers": MULTIPART}, 400, "cannot be read"),
    ],
)
def test_a_failed_upload_says_why_and_leaves_nothing(client, service, request_parts, status, words):
    stored = set(service.data_dir.glob("files/*"))
    assert words in refused(client.post("/v1/datasets", **request_parts), status)
    assert set(service.data_dir.glob("files/*")) == stored
    eventually(lambda: not list(service.data_dir.glob("scratch/*")))


def test_a_header_without_rows_is_refused(client):
    response = client.post("/v1/datasets", files={"file": ("empty.csv", b"a,b\n")})
    assert response.status_code == 422
    assert "no rows" in response.json()["detail"]


def test_a_join_is_a_dataset_of_its_own(client):
    left = upload(client, b"gene,S1,S2,S3\nG1,1.5,2,3\n", transpose="true")["id"]
    right = upload(client, b"sample,y\nS3,b\nS1,a\nS9,a\n")["id"]
    body = {"left": left, "right": right, "on": "sample"}
    joined = answered(client.post("/v1/datasets/join", json=body), 201)
    assert [column["name"] for column in joined["columns"]] == ["sample", "G1", "y"]
    assert (joined["rows"], [note["code"] for note in joined["notes"]]) == (
        2,
        ["unmatched_rows"] * 2,
    )
    assert "repeats" in refused(
        client.post("/v1/datasets/join", json=body | {"right_on": "y"}), 422
    )

    assert client.delete(f"/v1/datasets/{left}").status_code == 204
    refused(client.post("/v1/datasets/join", json=body), 404)
    assert answered(client.get(f"/v1/datasets/{joined['id']}")) == joined

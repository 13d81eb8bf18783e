"""Stored files that are flipped, cut short or gone, and what a killed process leaves."""

import os
import socket
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

from tests.support.calls import MACHINES, finish, get_job, random_parquet, refused, submit, upload
from tests.support.processes import eventually


def flip(path):
    with path.open("r+b") as file:
        file.seek(middle := path.stat().st_size // 2)
        byte = file.read(1)[0]
        file.seek(middle)
        file.write(bytes([byte ^ 1]))


def cut(path):
    os.truncate(path, path.stat().st_size // 2)


@pytest.mark.parametrize("damage", [flip, cut, os.unlink])
def test_a_damaged_table_or_result_is_named_and_can_be_restored(cluster, damage):
    client, files = cluster.client, cluster.api.data_dir / "files"
    dataset = upload(client, random_parquet(60, 400), "wide.parquet")["id"]
    request = {"dataset_id": dataset, "target": "y", "significance": False}
    job = f"/v1/jobs/{(id := finish(client, **request)['id'])}"
    with cluster.worker.frozen():
        queued = submit(client, **request)
        whole = (table := files / dataset / "table").read_bytes()
        damage(table)
    assert f"{dataset}/table" in get_job(client, queued, 30)["error"]
    assert dataset in refused(client.post("/v1/jobs", json=request), 409)
    assert dataset in refused(client.get(f"{job}/table"), 409)

    table.write_bytes(whole)
    finish(client, **request)
    damage(*(files / id).glob("result-*"))
    assert id in refused(client.get(f"{job}/weights"), 409)


@contextmanager
def upload_under_way(url):
    address = urlsplit(url)
    with socket.create_connection((address.hostname, address.port)) as connection:
        connection.sendall(
            f"POST /v1/datasets HTTP/1.1\r\nHost: {address.netloc}\r\nContent-Length: 9999999\r\n"
            "Content-Type: multipart/form-data; boundary=b\r\n\r\n".encode()
        )
        yield


def test_an_upload_cut_short_by_a_kill_is_swept_and_a_live_one_is_not(cluster):
    scratch = cluster.api.data_dir / "scratch"
    with upload_under_way(cluster.api.url):
        (folder,) = eventually(lambda: list(scratch.iterdir()))
        cluster.short.stop()
        cluster.heal()  # a role sweeps as it starts
        assert folder.exists()
        cluster.api.kill()
    cluster.heal()
    eventually(lambda: not folder.exists(), 10)
    upload(cluster.client, MACHINES)

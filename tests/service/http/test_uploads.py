"""Uploads in progress, and their tenant's quota."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import httpx

from tests.support.calls import answered, put_off, upload
from tests.support.processes import Api, eventually

TABLE = b"x,y\n" + (b"a" * 999 + b",0\n" + b"b" * 999 + b",1\n") * 3_000
FORM = httpx.Request("POST", "/", files={"file": ("table.csv", TABLE)})


def test_uploads_in_progress_count_towards_their_tenants_quota(tmp_path, redis_server, redis):
    settings = {"api_keys": "acme:a,globex:g", "max_stored_bytes": int(1.5 * len(TABLE))}
    api, body, go_on = Api(tmp_path, redis_url=redis_server.url, **settings), FORM.read(), Event()
    chunked = {"Content-Type": FORM.headers["Content-Type"]}

    def stalling():
        yield body[:-100]
        go_on.wait(30)
        yield body[-100:]

    with api, api.client("a") as acme, api.client("g") as globex, ThreadPoolExecutor() as pool:
        api.wait_for(api.is_up)
        first = pool.submit(acme.post, "/v1/datasets", content=stalling(), headers=FORM.headers)
        eventually(lambda: list(api.data_dir.glob("scratch/*/*")))
        for headers in (FORM.headers, chunked):
            second = acme.post("/v1/datasets", content=iter([body]), headers=headers)
            assert "uploads in progress" in put_off(second, 507)
        upload(globex, TABLE)
        go_on.set()
        answered(first.result(), 201)
        upload(acme, TABLE)

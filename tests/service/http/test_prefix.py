"""RELIEF_ROOT_PATH, behind a proxy that strips the prefix and one that does not."""

import re

import pytest

from tests.support.calls import TINY, answered, refused
from tests.support.processes import Api, RedisServer

PREFIX = "/tools/relief"


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    settings = {"root_path": f"{PREFIX}/", "api_keys": "acme:key"}
    with (
        RedisServer() as server,
        Api(tmp_path_factory.mktemp("prefix"), redis_url=server.url, **settings) as running,
    ):
        running.wait_for(running.is_up)
        yield running


@pytest.mark.parametrize("forwarded", ["", PREFIX])
def test_links_carry_the_prefix_and_keys_are_asked_as_ever(api, forwarded):
    with api.client("key") as client, api.client() as anybody:
        created = client.post(f"{forwarded}/v1/jobs", json={"data": TINY, "target": "label"})
        assert created.headers["location"] == f"{PREFIX}/v1/jobs/{answered(created, 202)['id']}"
        answered(client.get(created.headers["location"]))
        refused(anybody.get(f"{forwarded}/v1/jobs"), 401)

        links = re.findall(r"""["'](/[\w./-]+)["']""", anybody.get(f"{forwarded}/docs").text)
        links = [link for link in links if "oauth2" not in link]
        assert f"{PREFIX}/openapi.json" in links
        for link in links:
            assert link.startswith(PREFIX)
            assert anybody.get(forwarded + link.removeprefix(PREFIX)).is_success
        assert answered(anybody.get(f"{forwarded}/openapi.json"))["servers"] == [{"url": PREFIX}]

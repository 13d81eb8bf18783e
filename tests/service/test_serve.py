"""`relief serve` as a newcomer runs it: with no keys."""

import json
import re
import shlex
import subprocess

import pytest

from relief_service.local.supervisor import relief_command
from tests.support.calls import MACHINES, answered, finish, refused, submit, upload, weights
from tests.support.processes import Service, environment, eventually, is_gone


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("a folder with spaces")) as running:
        yield running


def refusal(*arguments, **settings):
    ended = subprocess.run(
        relief_command(*arguments), env=environment(**settings), capture_output=True, text=True
    )
    assert ended.returncode == 1
    assert "Traceback" not in ended.stderr
    return ended.stderr


def test_the_printed_request_works(own):
    _, url, _, _, _, body = shlex.split(re.search("curl .*", own.output())[0])
    assert url.startswith(f"{own.url}/v1/jobs")
    with own.client() as client:
        assert weights(client, submit(client, 60, **json.loads(body)))["selected"][0] == "heat"


def test_other_sites_are_refused(own):
    with own.client() as client:
        for headers in [
            {"Host": "example.org"},
            {"Origin": "http://example.org"},
            {"Origin": "null"},
        ]:
            assert "RELIEF_API_KEYS" in refused(client.get("/v1/jobs", headers=headers), 403)
        answered(client.get("/v1/jobs", headers={"Origin": own.url}))


def test_it_says_why_it_cannot_start(own, tmp_path):
    port = own.url.rpartition(":")[2]
    assert "Another `relief serve`" in refusal("serve", "--port", "0", data_dir=own.data_dir)
    assert "--port" in refusal("serve", "--port", port, data_dir=tmp_path)
    assert "RELIEF_API_KEYS" in refusal("serve", "--host", "0.0.0.0", data_dir=tmp_path)
    assert "RELIEF_REDIS_URL" in refusal("beat", data_dir=tmp_path)


def test_children_are_restarted_and_a_kill_loses_nothing_and_leaves_nobody(own):
    """Comes last, as it leaves the service stopped."""

    def beats():
        children = [child for child in own.descendants() if not is_gone(child)]
        return [one for one in children if one.ppid() == own.pid and one.cmdline()[-1:] == ["beat"]]

    (beat,) = beats()
    beat.kill()
    eventually(lambda: set(beats()) - {beat})

    with own.client() as client:
        dataset = upload(client, MACHINES)
        job = finish(client, dataset_id=dataset["id"], target="fault")
        result = weights(client, job)
    family = own.descendants()
    own.kill()
    eventually(lambda: all(map(is_gone, family)))

    own.start()
    with own.client() as client:
        assert answered(client.get("/v1/datasets"))["items"] == [dataset]
        assert weights(client, job) == result
    family = own.descendants()
    assert own.stop() == 0
    eventually(lambda: all(map(is_gone, family)))

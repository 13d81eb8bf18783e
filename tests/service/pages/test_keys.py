import pytest
from playwright.sync_api import expect

from relief_service.http.unreached import unreached_data
from relief_worker.jobs import lifecycle as jobs
from relief_worker.jobs.models import JobRequest
from relief_worker.settings import Settings
from relief_worker.store.backend import Backend
from tests.service.pages.cases import choose, follow, press
from tests.support.calls import MACHINES, TINY
from tests.support.fixtures import KEYS
from tests.support.processes import Api, RedisServer, eventually

PREFIX = "/tools/relief"


def enter(page, key):
    page.get_by_label("API key").fill(key)
    press(page, "Continue")


def test_a_reports_link_asks_for_the_key_once_and_keeps_it_out_of_urls(page, scored):
    urls, link = [], f"/v1/jobs/{scored['id']}/report?rule=top_k&value=2"
    page.on("request", lambda request: urls.append(request.url))
    page.goto(link, wait_until="commit")
    enter(page, "wrong")
    expect(page.get_by_role("alert")).to_contain_text("not accepted")
    enter(page, KEYS["acme"])
    expect(page.locator("#weights .kept")).to_have_count(2)
    page.goto(link.replace("=2", "=4"), wait_until="commit")
    expect(page.locator("#weights .kept")).to_have_count(4)
    assert not [url for url in [*urls, page.url] if KEYS["acme"] in url]

    press(page, "Forget key")
    page.get_by_label("Remember it").check()
    enter(page, KEYS["acme"])
    tab = page.context.new_page()
    tab.goto(link, wait_until="commit")
    expect(tab.locator("#weights .kept")).to_have_count(2)


def store_a_job_without_keys(backend):
    return jobs.submit(backend, "default", JobRequest(data=TINY, target="label"))


def test_nothing_is_said_of_default_while_it_is_empty_or_has_a_key(make_backend):
    keyed = make_backend(api_keys="acme:key")
    assert unreached_data(keyed) is None
    store_a_job_without_keys(keyed)
    assert "`default:KEY`" in unreached_data(keyed)
    assert unreached_data(make_backend(api_keys="acme:key,default:other")) is None
    assert unreached_data(make_backend()) is None


@pytest.fixture
def prefixed(tmp_path):
    """An API under a prefix, whose keys were turned on after a job was stored."""
    with RedisServer() as server:
        backend = Backend(Settings(redis_url=server.url, data_dir=tmp_path / "data"))
        store_a_job_without_keys(backend)
        backend.broker.celery.close()
        backend.database.close()
        with Api(tmp_path, redis_url=server.url, root_path=PREFIX, api_keys="acme:key") as api:
            api.wait_for(api.is_up)
            yield api


def test_under_a_prefix_and_after_keys_are_turned_on(browser, prefixed):
    eventually(lambda: "default:KEY" in prefixed.output())
    root, urls = prefixed.url + PREFIX, []
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(root)
        page.on("request", lambda request: urls.append(request.url))
        enter(page, "key")
        follow(page, "History")
        expect(page.locator("main")).to_contain_text("belongs to the tenant default")
        follow(page, "Score")
        choose(page, MACHINES.read_bytes())
        press(page, "Score")
        expect(page.locator("#running")).to_contain_text("Waiting for a free worker")
        page.goto(page.url.replace("#", "v1/") + "/report", wait_until="commit")
        expect(page.locator("#running")).to_be_visible()
        follow(page, "API")
        expect(page.locator("#operations-jobs-create_job")).to_be_visible()
    assert [url for url in urls if not url.startswith(f"{root}/")] == []

"""A real Chromium. Any script error, breach of policy or outside request fails the test."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.fixtures import KEYS

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]

expect.set_options(timeout=30_000)


# Not for the whole session: Playwright keeps an event loop running, which other tests would meet.
@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("there is no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser, service):
    faults = []

    def on_console(message):
        # Chromium also logs each 4xx, which several tests ask for.
        if message.type == "error" and "Failed to load resource" not in message.text:
            faults.append(message.text)

    def on_request(request):
        if not request.url.startswith((service.url, "file:", "blob:")):
            faults.append(request.url)

    with browser.new_context(base_url=service.url) as context:
        opened = context.new_page()
        opened.on("dialog", lambda dialog: dialog.accept())
        opened.on("console", on_console)
        opened.on("request", on_request)
        opened.on("pageerror", lambda error: faults.append(error))
        yield opened
    assert not faults


@pytest.fixture
def home(page):
    """`/`, with the key entered."""
    page.goto("/")
    page.get_by_label("API key").fill(KEYS["acme"])
    page.get_by_role("button", name="Continue").click()
    expect(page.locator("#drop")).to_be_visible()
    return page


@pytest.fixture
def open_report(page, client, tmp_path):
    """Saves a report and opens the file, as its recipient would."""

    def open_saved(path, **query):
        response = client.get(f"{path}/report", params=query)
        assert response.status_code == 200, response.text
        file = tmp_path / "report.html"
        file.write_bytes(response.content)
        page.goto(file.as_uri())
        return page

    return open_saved

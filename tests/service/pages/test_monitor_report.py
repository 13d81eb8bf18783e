import json
import re

import pytest
from playwright.sync_api import expect

from relief_service.pages.monitor.history import History
from relief_service.pages.monitor.report import monitor_report
from relief_service.pages.monitor.status import MonitorStatus
from relief_worker.monitors.models import Monitor
from relief_worker.store.work import Work
from tests.service.pages import cases
from tests.support.calls import answered, refused
from tests.support.processes import eventually

NAME = "<b>三号线</b>"


def check(client, path, rows=None):
    if rows:
        assert client.post(f"{path}/batches", json={"data": rows}).is_success
    return answered(client.post(f"{path}/checks", params={"wait": 100}), 202)["verdict"]


@pytest.fixture
def monitor(client):
    """The path of a new monitor."""
    baseline = {"data": cases.awkward(), "target": cases.TARGET}
    body = {"name": NAME, "baseline": baseline, "alert_after": 2}
    path = f"/v1/monitors/{answered(client.post('/v1/monitors', json=body), 201)['id']}"
    yield path
    client.delete(path)


def test_with_no_checks_it_says_what_it_waits_for(open_report, monitor, stranger):
    page = open_report(monitor)
    expect(page.locator(".answer h2")).to_have_text("No verdict yet.")
    expect(page.locator(".answer")).to_contain_text("at least 100 new rows")
    expect(page.locator("svg")).to_have_count(0)
    refused(stranger.get(f"{monitor}/report"), 404)


def test_from_stable_through_drift_to_a_new_baseline(open_report, client, monitor):
    assert check(client, monitor, cases.awkward(1)) == "stable"
    expect(open_report(monitor).locator(".answer h2")).to_have_text("No change found.")

    assert check(client, monitor, cases.awkward(2, cause="plain")) == "drift"
    page = open_report(monitor)
    expect(page.locator(".answer h2")).to_have_text(f"Yes: {cases.MARKUP} and plain changed.")
    expect(page.locator("#findings .badge")).to_contain_text(["predicts worse"])
    expect(page.locator("#findings")).to_contain_text("'plain' matters more")
    expect(page.locator(".card:has(.histogram) .name")).to_have_text([cases.MARKUP, "plain"])
    expect(page.locator("#checks .badge")).to_have_text(["drift", "stable"])
    expect(page.locator(".alert dt")).to_have_text(["What", "Since", "Cost", "To do"])
    expect(page.locator("button, a")).to_have_count(0)
    baseline, stable, drift = (
        dot.bounding_box()["y"] for dot in page.locator("#skill circle").all()
    )
    assert drift > max(baseline, stable) + 50
    expect(page.locator("#weights rect.drifted")).to_have_count(1)
    expect(page.locator(".legend .name").first).to_have_text(cases.MARKUP)
    baseline, stable, drift = (
        dot.bounding_box()["y"] for dot in page.locator("circle.series-1").all()
    )
    assert drift > max(baseline, stable) + 50
    assert cases.has_no_injected_markup(page)
    assert cases.fits_a_phone(page)

    assert client.post(f"{monitor}/baseline", json={}).is_success
    page = open_report(monitor)
    expect(page.locator(".answer h2")).to_have_text("No verdict yet.")
    expect(page.locator("#weights")).to_contain_text("new baseline")
    expect(page.locator("#closed-alerts")).to_contain_text("the baseline was replaced")


def test_a_stable_verdict_does_not_hide_that_rows_have_stopped(open_report, client, monitor):
    assert check(client, monitor, cases.awkward(1)) == "stable"
    assert {check(client, monitor) for _ in range(3)} == {"insufficient_data"}
    eventually(lambda: answered(client.get(monitor))["open_alerts"])
    page = open_report(monitor)
    expect(page.locator(".answer h2")).to_have_text("Unknown: no new rows have come.")
    expect(page.locator(".alert h2")).to_have_text("No new rows")
    expect(page.locator("#skill circle")).to_have_count(2)
    expect(page.locator("#checks .badge")).to_have_text(["too little data", "stable"])
    expect(page.locator("#checks")).to_contain_text("3 such checks")


def test_400_checks_are_drawn_however_many_empty_ones_follow(client, monitor):
    shown = Monitor.model_validate_json(client.get(monitor).content)
    empty = {"findings": [], "features": [], "shifts": [], "notes": [], "baseline_rows": 300}
    skill = {"baseline": 0.6, "window": 0.5, "model": "stand_in"}
    real = json.dumps(empty | {"verdict": "stable", "window_rows": 300, "skill": skill}).encode()
    idle = json.dumps(empty | {"verdict": "insufficient_data", "window_rows": 0}).encode()
    results = {f"check_{n:04}": real if n < 400 else idle for n in reversed(range(1000))}
    ended = {"status": "succeeded", "created_at": shown.created_at, "summary": "{}"}
    works = [Work.model_construct(id=id, **ended) for id in results]
    status = MonitorStatus(shown, ["no_rows"])
    html = monitor_report(History(status, works, results, False, [], [], None))
    (line,) = re.findall(r'class="line strong" points="([^"]+)"', html)
    assert len(line.split()) == 401
    assert "600 such checks" in html
    assert len(html) < 60_000

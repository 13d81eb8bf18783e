import re
from typing import get_args

from playwright.sync_api import expect

from relief_core.drift import FindingKind
from tests.service.pages import cases
from tests.service.pages.cases import as_csv, choose, follow, press
from tests.support.calls import answered, finish, refused, upload

NAME = "<b>'line' \"3\"</b>"


def add_rows(page, table, holding="New rows"):
    follow(page, "Add rows")
    choose(page, as_csv(table))
    page.get_by_label(holding).check()


def test_a_monitors_life_from_a_scored_file(home, client, closed_port):
    dataset = upload(client, as_csv(cases.awkward()))
    job = finish(client, dataset_id=dataset["id"], target=cases.TARGET, exclude=["copy"])
    home.goto(f"/#jobs/{job['id']}")
    follow(home, "Watch for changes")
    home.get_by_label("Name", exact=True).fill(NAME)
    home.get_by_label("When to check").select_option("cron")
    home.get_by_label("cron line").fill("daily")
    press(home, "Start watching")
    expect(home.get_by_role("alert")).to_contain_text("“Times, as a cron line”: It has 1 fields")
    home.get_by_label("When to check").select_option("every_seconds")
    home.get_by_label("Hours between checks").fill("1.1")
    press(home, "Start watching")
    expect(home.locator(".answer h2")).to_have_text("No verdict yet.")
    path = home.url.replace("/#", "/v1/")
    made = answered(client.get(path))
    assert (made["schedule"], made["alert_on"]) == ({"every_seconds": 3960}, None)

    add_rows(home, cases.awkward(1), "A history")
    home.get_by_label("Rows in each check").fill("150")
    press(home, "Add")
    expect(home.locator("#backfill")).to_contain_text("0 of 2 periods showed drift")

    add_rows(home, cases.awkward(2, cause="plain"))
    home.get_by_label("Check at once").uncheck()
    press(home, "Add")
    expect(home.locator("header")).to_contain_text("300 rows waiting")
    press(home, "Check now")
    expect(home.locator(".answer h2")).to_contain_text("plain changed")
    assert all(text.endswith(" UTC") for text in home.locator("time").all_inner_texts())
    home.locator("#checks a").last.click()
    expect(home.locator("#changes")).to_contain_text(re.compile("earlier check.*150 rows", re.S))

    follow(home, "Score")
    alert = home.locator("#open-alerts .alert", has_text=NAME)
    expect(alert).to_contain_text("has a skill of")
    assert alert.bounding_box()["y"] < home.locator("#drop").bounding_box()["y"]
    assert cases.has_no_injected_markup(home)
    assert cases.fits_a_phone(home)
    press(alert, "Acknowledge")
    expect(alert).to_contain_text("Acknowledged on")
    follow(alert, "See the change")
    expect(home.locator("#changes .histogram").first).to_be_visible()
    expect(home.locator("#changes")).to_be_focused()
    assert cases.fits_a_phone(home)
    press(home, "Accept as the new baseline")
    expect(home.locator("#closed-alerts")).to_contain_text("the baseline was replaced")

    follow(home, "Settings")
    expect(home.get_by_label("Hours between checks")).to_have_value("1.1")
    home.get_by_label("Webhook").fill(f"http://{closed_port}/hook")
    home.get_by_text("What raises an alert").click()
    for box in home.locator("[name=alert_on]").all():
        box.set_checked(box.input_value() == "degraded")
    assert home.locator("[name=alert_on]").count() == len(get_args(FindingKind))
    press(home, "Save")
    press(home, "Pause")
    expect(home.get_by_role("button", name="Resume")).to_be_focused()
    saved = answered(client.get(path))
    assert (saved["name"], saved["paused"], saved["alert_on"]) == (NAME, True, ["degraded"])
    assert saved["webhook_url"] == f"http://{closed_port}/hook"
    press(home, "Delete")
    expect(home.locator("main h1")).to_have_text("Monitors")
    refused(client.get(path), 404)


def test_an_open_list_turns_red_when_a_source_fails(home, client, closed_port):
    body = {"name": "fetcher", "baseline": {"data": cases.awkward(), "target": cases.TARGET}}
    path = f"/v1/monitors/{answered(client.post('/v1/monitors', json=body), 201)['id']}"
    client.post(f"{path}/batches", json={"data": cases.awkward(1)})
    client.post(f"{path}/checks", params={"wait": 100})
    home.goto("/#monitors?search=fetcher")
    expect(home.locator("#monitors .badge")).to_have_text(["stable"])

    client.patch(path, json={"source_url": f"http://{closed_port}/rows.csv"})
    failed = answered(client.post(f"{path}/checks", params={"wait": 100}), 202)
    expect(home.locator("#monitors .badge")).to_have_text(["failing"])
    follow(home, "fetcher")
    expect(home.locator(".answer.failing")).to_contain_text(failed["error"].replace("`", ""))
    client.delete(path)

import csv
import os
import re

import numpy as np
from playwright.sync_api import expect

from tests.service.pages import cases
from tests.service.pages.cases import choose, follow, press
from tests.support.calls import MACHINES, finish, random_parquet, refused, upload

ROWS = np.arange(30)
DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    const event = new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true });
    document.getElementById("drop").dispatchEvent(event);
}"""


def downloaded(page, button):
    with page.expect_download() as waiting:
        press(page, button)
    return waiting.value.path().read_text(encoding="utf-8-sig")


def test_from_a_dropped_file_to_files_that_agree_with_the_cut(home):
    home.evaluate(DROP, [MACHINES.name, MACHINES.read_text()])
    expect(home.locator("main")).to_contain_text("machines.csv · 600 rows · 9 columns")
    expect(home.locator("[name=target]")).to_have_value("fault")
    press(home, "Score")
    expect(home.locator(".answer h2")).to_have_text("speed, load and vibration matter most.")
    assert downloaded(home, "reduced table").startswith("load,speed,vibration,fault\n")

    kept = home.locator("#weights .kept .name")
    home.locator("#cut").press("ArrowLeft")
    expect(kept).to_have_text(["speed", "load"])
    expect(home.locator("#cut")).to_be_focused()
    home.reload()
    expect(home.locator("#cut")).to_have_value("2")
    expect(kept).to_have_text(["speed", "load"])
    assert downloaded(home, "reduced table").startswith("load,speed,fault\n")
    assert "the cut: 2 kept" in downloaded(home, "Save report")
    weights = csv.DictReader(downloaded(home, "all weights").splitlines())
    assert [row["selected"] for row in weights] == ["true"] * 2 + ["false"] * 5
    press(home, "Reset")
    expect(kept).to_have_count(3)
    expect(home.locator("#cut")).to_have_value("3")
    assert cases.fits_a_phone(home)


def test_a_leak_is_left_out_in_one_click(home):
    choose(home, cases.as_csv(cases.leaking()))
    home.get_by_role("button", name="Score").press("Enter")
    home.locator("#leaks button").press("Enter")
    expect(home.locator(".answer h2")).to_have_text("cause matters most.")
    expect(home.locator("#leaks")).to_have_count(0)
    press(home, "Leave out other")
    expect(home.locator("#data")).to_contain_text("on request: verdict and other")


def test_change_settings_shows_and_keeps_that_jobs_own(home, client):
    dataset = upload(client, MACHINES)["id"]
    asked = {"exclude": ["humidity"], "covariates": ["age"], "categorical": ["shift"]}
    top = {"rule": "top_k", "value": 2}
    earlier = finish(client, dataset_id=dataset, target="fault", selection=top, **asked)
    home.goto(f"/#tables/{dataset}")
    home.locator("[name=target]").select_option("speed")
    home.goto(f"/#jobs/{earlier['id']}")
    follow(home, "Change settings")
    expect(home.locator("[name=target]")).to_have_value("fault")
    expect(home.get_by_label("Use of humidity")).to_have_value("exclude")
    expect(home.get_by_label("Use of age")).to_have_value("covariates")
    home.get_by_label("Use of load").select_option("group")
    home.get_by_label("Use of serial").select_option("group")
    expect(home.get_by_label("Use of load")).to_have_value("")
    home.get_by_label("Use of temperature").select_option("time")
    press(home, "Score")
    expect(home.locator("#weights .kept")).to_have_count(2)
    left_out = "request: humidity", "fixed: age", "together: serial", "order: temperature"
    for words in left_out:
        expect(home.locator("#data")).to_contain_text(words)


def test_a_refusal_leads_to_the_control_that_mends_it(home):
    choose(
        home, b"unit,unit,unit\n" + cases.as_csv(cases.inline({"a": ROWS, "b": ROWS, "y": ROWS}))
    )
    press(home, "Row with the column names")
    home.keyboard.type("2")
    home.keyboard.press("Enter")
    expect(home.locator("[name=target] option")).to_have_text(["a", "b", "y"])
    expect(home.get_by_role("alert")).to_be_hidden()


def test_an_ambiguous_task_can_be_settled(home):
    rows = "".join(f"{row % 15 + row / 1000},{row * 7 % 11},{row % 15}\n" for row in range(150))
    choose(home, f"signal,noise,grade\n{rows}".encode())
    press(home, "Score")
    expect(home.get_by_role("alert")).to_contain_text("could be classes or quantities")
    home.locator("[name=task]").select_option("regression")
    home.get_by_text("More options").click()
    home.locator("#more textarea").fill("exclude: noise")
    press(home, "Score")
    expect(home.get_by_role("alert")).to_contain_text("must be a JSON object")
    home.locator("#more textarea").fill('{"exclude": ["noise"]}')
    press(home, "Score")
    expect(home.locator("#weights tbody .name")).to_have_text(["signal"])


def test_awkward_names_stay_text_on_every_screen(home):
    table = cases.awkward()
    choose(home, cases.as_csv(table), "<b>数据.csv")
    expect(home.locator("[name=target] option")).to_have_text(table["columns"])
    assert cases.fits_a_phone(home)
    press(home, "Score")
    expect(home.locator(".answer")).to_contain_text(cases.MARKUP)
    assert cases.has_no_injected_markup(home)
    assert cases.fits_a_phone(home)
    follow(home, "History")
    expect(home.locator("#jobs .name").first).to_have_text(cases.TARGET)
    expect(home.locator("#jobs")).to_contain_text("<b>数据.csv")
    assert cases.has_no_injected_markup(home)
    assert cases.fits_a_phone(home)


def test_a_wide_table_can_be_cut_sorted_paged_and_searched(home, client, stranger):
    choose(home, random_parquet(60, 2_000), "wide.parquet")
    expect(home.locator("[name=target]")).to_have_value("y")
    home.get_by_label("Find the target").fill("X123")
    expect(home.locator("[name=target] option")).to_have_count(11)
    expect(home.locator("[name=target]")).to_have_value("x123")
    home.get_by_label("Find the target").fill("y")
    press(home, "Score")
    expect(home.locator("#cut")).to_be_visible()
    home.locator("#cut").press("End")
    expect(home.locator(".answer")).to_contain_text("keeps 2,000 columns")
    home.get_by_label("Columns to keep").fill("7")
    home.get_by_label("Columns to keep").press("Enter")
    expect(home.locator("#weights .kept")).to_have_count(7)

    names = home.locator("#weights tbody td > .name")
    home.get_by_label("Order").select_option("name")
    expect(names.nth(2)).to_have_text("x10")
    home.get_by_label("Page, of 80").fill("80")
    expect(names.last).to_have_text("x999")
    press(home, "Previous")
    expect(home.locator(".pager")).to_contain_text("1,951 to 1,975 of 2,000")
    home.get_by_label("Find a column").press_sequentially("X199")
    expect(names).to_have_text(["x199", *(f"x199{digit}" for digit in range(10))])
    expect(home.get_by_label("Find a column")).to_be_focused()

    # The API now holds the result in memory, which must show it to nobody else and outlast nothing.
    address = home.url.partition("#")[2]
    refused(stranger.get(f"/views/{address}"), 404)
    assert client.delete(f"/v1/{address.partition('?')[0]}").is_success
    refused(client.get(f"/views/{address}"), 404)


def test_a_long_job_shows_progress_and_can_be_cancelled(home, client):
    dataset = upload(client, random_parquet(100_000, 20), "long.parquet")
    home.goto(f"/#tables/{dataset['id']}")
    home.get_by_text("More options").click()
    home.locator("#more textarea").fill('{"algorithm": {"name": "multisurf"}}')
    press(home, "Score")
    expect(home.locator("#running")).to_contain_text("% done")
    press(home, "Cancel")
    expect(home.locator("#stopped h1")).to_have_text("The job was cancelled")
    home.get_by_role("link", name="Change settings").click()
    expect(home.locator("#more textarea")).to_have_value(re.compile("multisurf"))


def test_a_failed_job_says_why(home):
    choose(home, MACHINES.read_bytes())
    home.get_by_text("More options").click()
    home.locator("#more textarea").fill('{"min_variance": 1e12}')
    press(home, "Score")
    expect(home.locator("#stopped")).to_contain_text("No column is left to score")
    expect(home.get_by_role("link", name="Change settings")).to_be_visible()


def test_a_lost_connection_can_be_retried(home, client):
    job = finish(client, data=cases.noise(), target="y")
    home.context.set_offline(True)
    home.evaluate("id => location.hash = `jobs/${id}`", job["id"])
    expect(home.get_by_role("alert")).to_contain_text("cannot be reached")
    home.context.set_offline(False)
    press(home, "Try again")
    expect(home.locator(".answer")).to_be_visible()


def test_a_file_that_was_mended_on_disk_is_asked_for_again(home, tmp_path):
    file = tmp_path / "ragged.csv"
    file.write_text("a,b,c\n1,2,3\n1,2,3,4,5\n4,5,6\n")
    os.utime(file, (1e9, 1e9))
    home.locator("#file").set_input_files(file)
    expect(home.get_by_role("alert")).to_contain_text("line 3")
    file.write_bytes(MACHINES.read_bytes())
    press(home, "Read ragged.csv again")
    expect(home.get_by_role("alert")).to_contain_text("Choose it again")
    home.locator("#file").set_input_files(file)
    expect(home.locator("main")).to_contain_text("600 rows · 9 columns")

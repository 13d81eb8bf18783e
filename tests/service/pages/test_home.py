import os
import re

import polars as pl
from playwright.sync_api import expect

from tests.service.pages import cases
from tests.support.calls import MACHINES, finish, random_parquet, upload
from tests.support.fixtures import KEYS

DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    const event = new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true });
    document.getElementById("drop").dispatchEvent(event);
}"""


def press(page, name):
    page.get_by_role("button", name=name).click()


def choose(page, content, name="table.csv"):
    page.locator("#file").set_input_files({"name": name, "mimeType": "", "buffer": content})


def downloaded(page, button):
    with page.expect_download() as waiting:
        press(page, button)
    return waiting.value.path().read_text(encoding="utf-8-sig")


def test_from_a_dropped_file_to_the_reduced_table(home):
    home.evaluate(DROP, [MACHINES.name, MACHINES.read_text()])
    expect(home.locator("#ask")).to_contain_text("machines.csv · 600 rows · 9 columns")
    expect(home.locator("#target")).to_have_value("fault")
    press(home, "Score")
    expect(home.locator(".answer h2")).to_have_text("speed, load and vibration matter most.")
    assert downloaded(home, "reduced table").startswith("load,speed,vibration,fault\n")

    home.locator("#cut").press("ArrowLeft")
    expect(home.locator("#weights .kept .name")).to_have_text(["speed", "load"])
    assert downloaded(home, "reduced table").startswith("load,speed,fault\n")
    assert "the cut: 2 kept" in downloaded(home, "Save report")
    assert len(downloaded(home, "all weights").splitlines()) == 8
    press(home, "Reset")
    expect(home.locator("#weights .kept")).to_have_count(3)
    assert cases.fits_a_phone(home)

    home.get_by_role("link", name="New table").click()
    expect(home.locator("#recent-jobs tbody tr").first).to_contain_text("machines.csv")
    home.locator("#recent-jobs a").first.click()
    expect(home.locator(".answer")).to_be_visible()


def test_a_link_to_a_job_asks_for_the_key_until_it_is_right(page, client):
    job = finish(client, data=cases.noise(), target="y")
    page.goto(f"/#{job['id']}")
    page.get_by_label("API key").fill("wrong")
    press(page, "Continue")
    expect(page.get_by_role("alert")).to_contain_text("not accepted")
    page.get_by_label("API key").fill(KEYS["acme"])
    press(page, "Continue")
    expect(page.locator(".answer")).to_contain_text("Nothing here")
    page.reload()
    expect(page.locator("#cut-text")).to_have_text("keeping 0 of 5 columns")
    page.get_by_role("link", name="Forget key").click()
    expect(page.get_by_label("API key")).to_be_visible()


def test_an_unreadable_file_can_be_read_again_with_an_option(home):
    home.locator("#reading summary").click()
    home.locator("[name=format]").fill("parquet")
    choose(home, MACHINES.read_bytes())
    expect(home.get_by_role("alert")).to_contain_text(re.compile("parquet", re.IGNORECASE))
    home.locator("[name=format]").fill("csv")
    press(home, "Read table.csv again")
    expect(home.locator("#table-size")).to_have_text("600 rows · 9 columns")
    expect(home.get_by_role("alert")).to_be_hidden()


def test_an_ambiguous_task_can_be_settled(home):
    rows = "".join(f"{row % 15 + row / 1000},{row * 7 % 11},{row % 15}\n" for row in range(150))
    choose(home, f"signal,noise,grade\n{rows}".encode())
    press(home, "Score")
    expect(home.get_by_role("alert")).to_contain_text("could be classes or quantities")
    home.locator("#task").select_option("regression")
    home.get_by_text("More options").click()
    home.locator("#more").fill("exclude: noise")
    press(home, "Score")
    expect(home.get_by_role("alert")).to_contain_text("must be a JSON object")
    home.locator("#more").fill('{"exclude": ["noise"]}')
    press(home, "Score")
    expect(home.locator("#weights tbody .name")).to_have_text(["signal"])


def test_awkward_names_stay_text_on_every_screen(home):
    table = cases.awkward()
    frame = pl.DataFrame(table["rows"], table["columns"], orient="row")
    choose(home, frame.write_csv().encode(), "<b>数据.csv")
    expect(home.locator("#target option")).to_have_text(table["columns"])
    assert cases.fits_a_phone(home)
    press(home, "Score")
    expect(home.locator(".answer")).to_contain_text(cases.MARKUP)
    home.get_by_role("link", name="New table").click()
    expect(home.locator("#recent-jobs .name").first).to_have_text(cases.TARGET)
    expect(home.locator("#recent-jobs")).to_contain_text("<b>数据.csv")
    assert cases.has_no_injected_markup(home)
    assert cases.fits_a_phone(home)


def test_a_wide_table_can_be_searched_and_cut(home):
    choose(home, random_parquet(60, 2_000), "wide.parquet")
    expect(home.locator("#target")).to_have_value("y")
    home.get_by_label("Find a column").fill("X123")
    expect(home.locator("#target option")).to_have_count(11)
    expect(home.locator("#target")).to_have_value("x123")
    home.get_by_label("Find a column").fill("y")
    press(home, "Score")
    expect(home.locator("#cut")).to_be_visible()
    home.locator("#cut").press("End")
    expect(home.locator(".answer")).to_contain_text("keeps 2,000 columns")
    home.get_by_label("Columns to keep").fill("7")
    home.get_by_label("Columns to keep").press("Enter")
    expect(home.locator("#weights .kept")).to_have_count(7)


def test_a_long_job_shows_progress_and_can_be_cancelled(home, client):
    dataset = upload(client, random_parquet(100_000, 20), "long.parquet")
    home.goto(f"/#{dataset['id']}")
    home.get_by_text("More options").click()
    home.locator("#more").fill('{"algorithm": {"name": "multisurf"}}')
    press(home, "Score")
    expect(home.locator("#busy-text")).to_contain_text("% done")
    press(home, "Cancel")
    expect(home.locator("#stopped-title")).to_have_text("The job was cancelled")
    home.get_by_role("link", name="Change settings").click()
    expect(home.locator("#more")).to_have_value(re.compile("multisurf"))


def test_a_failed_job_says_why(home):
    choose(home, MACHINES.read_bytes())
    home.get_by_text("More options").click()
    home.locator("#more").fill('{"min_variance": 1e12}')
    press(home, "Score")
    expect(home.locator("#stopped")).to_contain_text("No column is left to score")
    expect(home.get_by_role("link", name="Change settings")).to_be_visible()


def test_a_lost_connection_can_be_retried(home, client):
    job = finish(client, data=cases.noise(), target="y")
    home.context.set_offline(True)
    home.evaluate("id => location.hash = id", job["id"])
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
    expect(home.locator("#table-size")).to_have_text("600 rows · 9 columns")

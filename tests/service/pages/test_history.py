from playwright.sync_api import expect

from tests.service.pages import cases
from tests.service.pages.cases import follow, press
from tests.support.calls import TINY, finish, refused, upload


def test_a_job_and_its_table_are_found_reopened_and_deleted(home, client):
    table = upload(client, cases.as_csv(TINY), "Needle.csv")
    job = finish(client, dataset_id=table["id"], target="label", significance=False)
    later = [upload(client, b"a,b\n1,2\n3,4\n", "hay.csv") for _ in range(30)]

    follow(home, "History")
    home.get_by_label("Find by target or file").fill("needle")
    expect(home).to_have_url("/#history?search=needle")
    expect(home.locator("#jobs tr")).to_have_count(1)
    follow(home, "label")
    expect(home.locator("header")).to_contain_text("Needle.csv")
    home.go_back()
    expect(home.get_by_label("Find by target or file")).to_have_value("needle")
    press(home, "Delete")
    expect(home.locator("main")).to_contain_text("Nothing matches")
    refused(client.get(f"/v1/jobs/{job['id']}"), 404)

    follow(home, "Tables")
    expect(home.locator("#tables a")).to_have_text(["hay.csv"] * 25)
    press(home, "Older")
    expect(home.locator("#tables a").nth(5)).to_have_text("Needle.csv")
    home.get_by_label("Find by name").fill("needle")
    expect(home.locator("#tables a")).to_have_text(["Needle.csv"])
    assert cases.fits_a_phone(home)
    press(home, "Delete")
    expect(home.locator("#tables tr")).to_have_count(0)
    refused(client.get(f"/v1/datasets/{table['id']}"), 404)
    for each in later:
        client.delete(f"/v1/datasets/{each['id']}")

import json
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from relief_core.job.result import Feature, Ranking, SignificanceSummary
from relief_core.selection.rules import Selection
from relief_service.pages.job.origin import Origin
from relief_service.pages.job.report import JobReport, job_report
from relief_worker.jobs.models import Job
from tests.service.pages import cases
from tests.support.calls import MACHINES, answered, finish, random_parquet, refused, upload, weights

NAMED = {"algorithm": {"name": "multisurf"}}


def path_of(job):
    return f"/v1/jobs/{job['id']}"


def origin_of(job):
    return Origin(Job.model_validate_json(json.dumps(job)), None)


def as_released(ranking):
    """Without all that the first release did not store."""
    later = dict.fromkeys(["gain", "effect", "verdict", "evidence"])
    features = [feature.model_copy(update=later) for feature in ranking.features]
    absent = {"rank_by": "weight", "shortlist": None, "explained": None, "pairs": []}
    return ranking.model_copy(update={"features": features, **absent})


@pytest.fixture(scope="module")
def machines(client):
    dataset = upload(client, MACHINES)
    analyses = {"validation": {"folds": 3}, "stability": {"subsamples": 2}, "comparison": True}
    return finish(client, dataset_id=dataset["id"], target="fault", **analyses)


@pytest.fixture(scope="module")
def ranking(client, machines):
    return Ranking.model_validate_json(client.get(f"{path_of(machines)}/weights").content)


def test_it_gives_the_answer_and_every_analysis(open_report, client, machines):
    page, result = open_report(path_of(machines)), weights(client, machines)
    expect(page.locator("header")).to_contain_text("machines.csv · 600 rows · 7 columns")
    expect(page.locator(".answer h2")).to_have_text("speed, load and vibration matter most.")
    expect(page.locator("#weights .kept .name")).to_have_text(result["selected"])
    expect(page.locator("#weights .kept + .cut + .dropped")).to_have_count(1)
    score = result["validation"]["selection"]["mean"]
    expect(page.locator("#validation dd").first).to_contain_text(f"{score:.2f}")
    expect(page.locator("#validation circle")).to_have_count(len(result["validation"]["curve"]))
    expect(page.locator("#stability .kept").first).to_contain_text("100%")
    expect(page.locator("#comparison p").first).to_contain_text("all missed speed and load")
    expect(page.locator("#comparison tr:has(.missed) .name")).to_have_text(["speed", "load"])
    expect(page.locator("#data")).to_contain_text(re.compile("identifiers.*serial"))
    assert cases.fits_a_phone(page)


def test_it_leads_with_the_shortlist_its_effects_and_its_pairs(open_report, ranking, machines):
    page = open_report(path_of(machines))
    expect(page.locator(".answer")).to_contain_text(f"explain {ranking.explained:.0%} of")
    expect(page.locator(".answer")).to_contain_text("4 columns show nothing but noise")
    expect(page.locator("#effects h3 .name")).to_have_text(ranking.shortlist)
    speed, _, vibration = page.locator("#effects .card").all()
    expect(speed).to_contain_text("matters together with load")
    effect = ranking.features[2].effect
    expect(vibration).to_contain_text(effect.sentence)
    heights = [-dot.bounding_box()["y"] for dot in vibration.locator("circle").all()]
    assert np.corrcoef(heights, [point.target for point in effect.points])[0, 1] > 0.999

    expect(page.locator(".card figcaption")).to_have_text(["How often fault is yes"] * 4)
    rates = np.ravel(ranking.pairs[0].grid.target)
    cells = page.locator("#pairs tbody td")
    expect(cells).to_have_text([f"{rate:.0%}" for rate in rates])
    expect(cells.nth(int(rates.argmin()))).to_have_class("shade-0")
    expect(cells.nth(int(rates.argmax()))).to_have_class("shade-5")


def test_a_pair_is_drawn_once_however_many_stand_ins_repeat_it(open_report, client):
    a, b, other = np.random.default_rng(2).normal(size=(3, 300)).round(3)
    table = cases.inline({"a": a, "b": b, "twice_b": 2 * b, "other": other, "y": a * b > 0})
    page = open_report(path_of(finish(client, data=table, target="y")))
    expect(page.locator(".stand-ins")).to_have_count(1)
    expect(page.locator("#pairs .heat")).to_have_count(1)
    expect(page.locator("#pairs .caption .name")).to_have_count(2)


def test_a_leak_comes_before_the_answer(open_report, client):
    page = open_report(path_of(finish(client, data=cases.leaking(), target="y")))
    expect(page.locator("section").first).to_contain_text(re.compile("'verdict'.*exclude", re.S))


def test_too_few_rows_are_not_called_noise(open_report, client):
    page = open_report(path_of(finish(client, data=cases.noise(rows=30), target="y")))
    expect(page.locator(".answer h2")).to_contain_text("These rows cannot tell")
    expect(page.locator("#unclear")).to_contain_text("would be enough to tell")
    expect(page.locator("#weights .unclear")).to_have_count(5)


def test_a_result_of_the_first_release_still_reads_well(ranking, machines):
    stored = as_released(ranking).model_dump_json(exclude_defaults=True).encode()
    html = job_report(stored, origin_of(machines), Selection(), None)
    text = " ".join(re.sub("<[^>]+>", "", html.partition("<body>")[2]).split())
    assert "speed, load and vibration matter. These 3 columns say more about fault" in text
    assert "The other 4 cannot be told from noise" in text
    assert "shortlist" not in text


def test_bars_clear_the_noise_floor_only_where_the_test_says_so(open_report, client, machines):
    page = open_report(path_of(machines))
    drawn = page.locator("#weights .bar:has(.noise)").evaluate_all(
        "bars => bars.map(bar => [...bar.querySelectorAll('rect')].map(r => r.getBBox().width))"
    )
    significant = [feature["q_value"] <= 0.05 for feature in weights(client, machines)["features"]]
    assert [bar > floor for floor, bar in drawn] == significant


@pytest.mark.parametrize("rate", [5e-324, 1e-45, 1e-30, 0.001, 0.05])
def test_the_noise_floor_is_exact_at_any_false_discovery_rate(ranking, rate):
    report = JobReport.read(
        ranking.model_dump_json(), Selection(rule="significant", value=rate), None
    )
    for feature in ranking.features:
        assert (feature.z_score >= report.noise_floor) == (feature.q_value <= rate)


def test_a_rule_moves_the_cut_but_not_the_answer(open_report, machines):
    page = open_report(path_of(machines), rule="top_k", value=5)
    expect(page.locator("#weights .kept")).to_have_count(5)
    expect(page.locator(".answer h2")).to_have_text("speed, load and vibration matter most.")
    expect(page.locator(".answer")).to_contain_text("Of those kept, 2 cannot be told from noise")
    expect(page.locator("#validation")).to_contain_text("The job’s own selection")


@pytest.mark.parametrize(
    ("options", "headline"),
    [
        ({}, "Nothing here"),
        ({"selection": {"rule": "significant", "value": 1.0}}, "Nothing here"),
        ({"selection": {"rule": "top_k", "value": 2}}, "Nothing here"),
        ({"significance": False}, "no better than guessing"),
        (NAMED | {"significance": False, "validation": {"folds": 2}}, "no better than guessing"),
        (NAMED | {"significance": False}, "ranks highest"),
    ],
)
def test_noise_is_never_said_to_matter(open_report, client, options, headline):
    page = open_report(path_of(finish(client, data=cases.noise(), target="y", **options)))
    expect(page.locator(".answer h2")).to_contain_text(headline)


def test_awkward_names_stay_text_and_fit_a_phone(open_report, client):
    selection = {"max_correlation": 0.9}
    job = finish(client, data=cases.awkward(), target=cases.TARGET, selection=selection)
    page = open_report(path_of(job))
    assert page.title() == f"Which columns matter for {cases.TARGET}"
    expect(page.locator(".answer h2")).to_contain_text(cases.MARKUP)
    expect(page.locator(".stand-ins")).to_have_text(f"{cases.CHINESE} would do as well.")
    expect(page.locator("#redundancy tbody .name")).to_have_text(["copy", cases.CHINESE])
    expect(page.locator("#weights")).to_contain_text(re.compile(r"bearing_\w+…\w+_end"))
    assert cases.has_no_injected_markup(page)
    assert cases.fits_a_phone(page)


def test_twenty_thousand_features(open_report, client):
    dataset = upload(client, random_parquet(80, 20_000), "wide.parquet")
    page = open_report(path_of(finish(client, dataset_id=dataset["id"], target="y", **NAMED)))
    expect(page.locator("header")).to_contain_text("wide.parquet")
    expect(page.locator(".answer h2")).to_have_text("x0 matters.")
    expect(page.locator("#weights .gap")).to_have_text("19,980 more")
    expect(page.locator("#weights figure")).to_contain_text("All 20,000 weights")
    assert len(page.content()) < 60_000
    assert cases.fits_a_phone(page)


def test_a_finding_far_down_is_listed_and_a_large_selection_stays_small(ranking, machines):
    features = [
        Feature(
            name=f"g{rank}",
            type="numeric",
            weight=weight,
            rank=rank,
            share=0.0,
            z_score=9.0 if rank == 4321 else 0.0,
            q_value=0.0 if rank == 4321 else 1.0,
            selected=False,
        )
        for rank, weight in enumerate(np.linspace(0.1, -0.1, 10_000).tolist(), 1)
    ]
    test = SignificanceSummary(tested=len(features), significant=1, z_cut=9.0)
    changes = {"features": features, "selected": ["g4321"], "significance": test}
    wide = as_released(ranking).model_copy(update=changes | {"stability": None, "comparison": None})
    result, origin = wide.model_dump_json().encode(), origin_of(machines)
    assert '<td class="rank">4,321</td>' in job_report(result, origin, Selection(), None)
    half = job_report(result, origin, Selection(rule="top_fraction", value=0.5), None)
    assert "the cut after number 5,000" in half
    assert len(half) < 80_000


def test_it_outlives_its_dataset(client):
    dataset = upload(client, MACHINES)
    job = finish(client, dataset_id=dataset["id"], target="fault", significance=False)
    assert client.delete(f"/v1/datasets/{dataset['id']}").status_code == 204
    assert "600 rows" in client.get(f"{path_of(job)}/report").text


def test_it_is_private_and_allows_no_script(client, stranger, service, machines):
    path = f"{path_of(machines)}/report"
    policy = client.get(path).headers["content-security-policy"]
    assert policy.startswith("default-src 'none'")
    assert "script-src" not in policy
    refused(stranger.get(path), 404)
    assert "needs `value`" in refused(client.get(path, params={"rule": "top_k"}), 422)
    with service.client() as keyless:
        refused(keyless.get(path), 401)
        refused(keyless.get("/views/history"), 401)


def test_openapi_has_the_reports_but_not_the_page(client):
    paths = answered(client.get("/openapi.json"))["paths"]
    assert not {"/", "/views/history"} & paths.keys()
    for kind in ("job", "monitor"):
        operation = paths[f"/v1/{kind}s/{{id}}/report"]["get"]
        assert operation["operationId"] == f"get_{kind}_report"
        assert list(operation["responses"]["200"]["content"]) == ["text/html"]
        assert list(operation["responses"]["404"]["content"]) == ["application/problem+json"]

"""What users can say about their rows, what is found for them, and the verdicts that follow."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from benchmarks import calibration_cases as cases
from benchmarks.calibration_cases import Draw, coin, wander
from relief_core import ReliefF, read_table
from relief_core.errors import InputError
from relief_core.job.request import ScoreRequest
from relief_core.job.steps import run_job, score
from relief_core.preparation.missing_codes import find_codes
from relief_core.runtime.run import Run
from relief_core.stats.dependence import near_copies

ALONE = Run(threads=1)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def scored(draw, **fields):
    return score(*replace(draw, fields=draw.fields | fields).job(), ALONE)


def dependence(draw, **fields):
    return run_job(*replace(draw, fields=draw.fields | fields).job(), ALONE).scored.dependence


def notes(ranking):
    return {note.code: note.message for note in ranking.notes}


def verdicts(ranking):
    return {feature.name: feature.verdict for feature in ranking.features}


def test_a_confounder_misleads_until_it_is_named(rng):
    draw = cases.confounded(rng, "number")
    assert len(scored(draw, covariates=[]).selected) == 32
    ranking = scored(draw)
    assert ranking.selected == ["x0"]
    assert [(one.name, one.reason) for one in ranking.excluded] == [("age", "covariate")]


def test_covariates_remove_the_pairs_of_a_confounder_and_keep_a_true_one(rng):
    age, features = rng.normal(size=1500), rng.normal(size=(1500, 4))
    target = 2 * np.sign(age) + features[:, 0] * features[:, 1] + rng.normal(size=1500)
    features[:, 3] = np.abs(features[:, 3]) * np.sign(features[:, 2] * age)
    draw = Draw(features, target, columns={"age": age})
    found = {tuple(pair.features) for pair in scored(draw, exclude=["age"]).pairs}
    assert found == {("x0", "x1"), ("x2", "x3")}
    assert [pair.features for pair in scored(draw, covariates=["age"]).pairs] == [["x0", "x1"]]


def test_an_interaction_of_three_shows_through_a_covariate(rng):
    draw, age = cases.parity(rng, 1500, 8, order=3), rng.normal(size=1500)
    draw = replace(draw, target=draw.target + age, columns={"age": age})
    assert sorted(scored(draw, covariates=["age"]).selected) == ["x0", "x1", "x2"]


@pytest.mark.parametrize("kind", ["constant", "the target", "a feature", "mostly missing"])
def test_awkward_covariates_give_finite_results(kind, rng):
    features = rng.normal(size=(200, 4))
    target = features[:, 0] + rng.normal(size=200) > 0
    column = {
        "constant": np.ones(200),
        "the target": target,
        "a feature": features[:, 0],
        "mostly missing": np.where(rng.random(200) < 0.9, np.nan, rng.random(200)),
    }[kind]
    ranking = scored(Draw(features, target, columns={"c": column}), covariates=["c"])
    assert ("x0" in ranking.selected) == (kind in ("constant", "mostly missing"))


def test_time_orders_the_rows_whatever_the_files_order(rng):
    draw = cases.declared_time(rng)
    found, times = dependence(draw), draw.columns["t"]
    assert found.units.tolist() == (times // found.block_length).tolist()
    rows = times.argsort()
    in_order = scored(Draw(draw.features[rows], draw.target[rows]))
    z_scores = {feature.name: feature.z_score for feature in in_order.features}
    ranking = scored(draw)
    assert {one.name: one.z_score for one in ranking.features} == pytest.approx(z_scores, abs=0.01)
    assert [(one.name, one.reason) for one in ranking.excluded] == [("t", "time")]


def test_time_is_scored_if_it_is_among_the_features(rng):
    times = rng.permutation(300)
    draw = Draw(rng.normal(size=(300, 1)), times / 100 + rng.normal(size=300), columns={"t": times})
    assert scored(draw, time="t", features=["t", "x0"]).selected == ["t"]


def test_independent_rows_turns_every_search_off(rng):
    for draw in (cases.autocorrelated(rng), cases.jittered(rng), cases.undeclared_groups(rng, "k")):
        assert dependence(draw).notes
        assert not dependence(draw, independent_rows=True).notes


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"covariates": ["aeg"]}, "Did you mean 'age'"),
        ({"time": "site"}, "holds text, which has no order"),
        ({"covariates": ["age"], "features": ["age", "x"]}, "take it out of `features`"),
        ({"time": "age", "independent_rows": True}, "one or the other"),
        ({"covariates": ["age", "site", "x"]}, "No column is left"),
        ({"pairs": True}, "pairs"),
    ],
)
def test_a_column_in_the_wrong_role_is_refused(settings, message, rng):
    frame = pd.DataFrame({"x": rng.random(50), "age": rng.random(50), "site": ["a", "b"] * 25})
    with pytest.raises(InputError, match=message):
        ReliefF(**settings).fit(frame, coin(rng, 50))


def test_a_selector_takes_covariates_and_gives_verdicts(rng):
    draw = cases.confounded(rng, "site")
    frame = pd.DataFrame(draw.features[:, :3], columns=list("abc"))
    frame["site"] = [f"site {number}" for number in draw.columns["site"]]
    selector = ReliefF(covariates="site", features=list("abc")).fit(frame, draw.target > 0)
    assert selector.verdicts_.tolist() == ["related", "noise", "noise", None]


@pytest.mark.parametrize("shell_rows", [600, 500])
def test_near_copies_share_a_unit(shell_rows, rng, monkeypatch):
    monkeypatch.setattr(near_copies, "SHELL_ROWS", shell_rows)
    source = rng.permutation(600) // 3
    features = rng.normal(size=(200, 6))[source] + rng.normal(size=(600, 6)) / 50
    features = np.column_stack([features, rng.integers(0, 3, (200, 4))[source]])
    found = dependence(Draw(features, coin(rng, 200)[source], categorical=[6, 7]))
    assert len(set(found.units)) == len(set(zip(found.units, source, strict=True))) == 200
    assert "near copies" in found.notes[0].message


def test_tight_classes_are_no_near_copies(rng):
    target = rng.permutation(400) % 40
    features = rng.normal(size=(40, 10))[target] + rng.normal(size=(400, 10)) / 50
    assert len(scored(Draw(features, target), task="classification").selected) == 10


@pytest.mark.parametrize("exclude", [[], ["k"]])
def test_a_column_of_groups_is_found_and_named(exclude, rng):
    ranking = scored(cases.undeclared_groups(rng, "k"), exclude=exclude)
    assert "'k' seems to identify 60 groups" in notes(ranking)["grouped_rows"]


def test_a_plain_category_and_a_quantity_are_no_groups(rng):
    shop, age = rng.integers(0, 40, 1000), rng.integers(20, 70, 1000)
    target = rng.normal(size=40)[shop] + age / 20 + rng.normal(size=1000) / 2
    features = np.column_stack([shop, age, np.log(age), target + rng.normal(size=1000)])
    assert not dependence(Draw(features, target, categorical=[0])).notes


def test_noise_in_enough_rows_is_noise_and_in_few_is_unclear(rng):
    enough, few = scored(cases.plain(rng, 600)), scored(cases.plain(rng, 40))
    assert set(verdicts(enough).values()) == {"noise"}
    assert "unclear_features" not in notes(enough)
    assert set(verdicts(few).values()) == {"unclear"}
    assert "About 170 rows" in notes(few)["unclear_features"]
    assert "noise" not in notes(few)["nothing_selected"]


def test_only_what_follows_few_groups_is_unclear(rng):
    groups = rng.integers(0, 6, 900)
    features = np.column_stack([groups + rng.random(900), rng.normal(size=900)])
    ranking = scored(Draw(features, groups + rng.normal(size=900), groups=groups))
    assert verdicts(ranking) == {"x0": "unclear", "x1": "noise"}
    assert "More groups" in notes(ranking)["unclear_features"]


def test_a_slow_cause_shows_in_its_changes(rng):
    season = np.sin(np.arange(700) / 58)
    features = season[:, None] + wander(rng, 700, 2, 0.6) / 4
    ranking = scored(Draw(features, features[:, 0] + wander(rng, 700, 1, 0.6)[:, 0] / 3))
    assert verdicts(ranking) == {"x0": "related", "x1": "unclear"}


def test_the_result_says_which_evidence_it_rests_on(rng):
    features = rng.normal(size=(2000, 7))
    signs, gaps = np.sign(features.T), rng.random(2000) < 0.3
    target = signs[0] + signs[1] * signs[2] + 2 * signs[3] * signs[4] * signs[5] + 2 * gaps
    features[gaps, 6] = np.nan
    ranking = scored(Draw(features, target + rng.normal(size=2000) / 4))
    evidence = [one.evidence for one in sorted(ranking.features, key=lambda one: one.name)]
    assert evidence == ["values", "pair", "pair", *["neighbours"] * 3, "missingness"]


def test_recordings_of_few_people_are_never_called_noise(shared_data):
    table = read_table(shared_data("dependent/parkinsons.data")).table
    assert "noise" not in verdicts(score(table, ScoreRequest(target="status"), ALONE)).values()


@pytest.mark.parametrize(
    ("ordinary", "extra", "codes"),
    [
        (np.arange(0, 12, 0.1), [-200] * 20, [-200]),
        (np.arange(2, 1500), [-200] * 20, [-200]),
        (np.arange(-30, 40), [-999, -999, 9999, 9999], [-999, 9999]),
        (np.arange(5.0), np.float32([-99.9, -99.9]), [pytest.approx(-99.9)]),
        (np.arange(5.0), [-999], []),
        (np.arange(-190, 300), [-200] * 20, []),
        (np.arange(100, 900), [999] * 20, []),
        (np.arange(500, 520), [0] * 100, []),
        (np.zeros(50), [999] * 50, []),
    ],
)
def test_a_code_is_usual_repeated_and_far_out(ordinary, extra, codes):
    assert find_codes(np.r_[ordinary, extra, np.nan]) == codes


@pytest.mark.parametrize("wrap", [np.asarray, sparse.csc_array])
def test_codes_give_what_missing_cells_do_unless_they_are_kept(wrap, rng):
    draw = cases.coded_gaps(rng)
    draw.features[::9, 2] = 9999
    table, request = draw.job()
    before = table.values.copy()
    clean = replace(table, values=np.where(np.isin(before, [-999, 9999]), np.nan, before))
    ranking = score(replace(table, values=wrap(table.values)), request, ALONE)
    weights = [feature.weight for feature in score(clean, request, ALONE).features]
    assert [feature.weight for feature in ranking.features] == pytest.approx(weights)
    assert [note.code for note in ranking.notes].count("missing_codes") == 2
    assert np.array_equal(table.values, before)
    kept = scored(draw, algorithm={"name": "auto", "outliers": "keep"})
    assert kept.rows_used == 400
    assert "missing_codes" not in notes(kept)

"""What breaks a model although the same columns matter: shifts, changed targets and lost skill."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.drift import names_it, report_on
from benchmarks.drift_cases import real
from relief_core.drift import detect_drift
from relief_core.errors import InputError


def rows(seed, count=600):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {"price": random.lognormal(3, 0.4, count), "idle": random.normal(size=count)}
    )
    frame["hour"] = random.integers(24, size=count)
    frame["site"] = random.choice(["north", "south"], count)
    signal = frame.price / 8 + np.sin(frame.hour / 24 * 2 * np.pi) * 2 + 2 * (frame.site == "north")
    return frame.assign(y=signal + random.normal(2, 0.5, count))


def classes(seed, count=600):
    frame = rows(seed, count)
    return frame.assign(y=np.where(frame.y > 6.5, "Yes", "No"))


def check(baseline, window, **settings):
    return detect_drift(baseline, window, "y", n_jobs=1, **settings)


def said(report, kind):
    (finding,) = (finding for finding in report.findings if finding.kind == kind)
    return finding.feature, finding.message


@pytest.mark.parametrize(
    ("column", "change", "words"),
    [
        ("price", lambda x: 1000 * x, "'price' is about 1,000 times its baseline values"),
        ("price", lambda x: x / 100, "'price' is about 0.01 times its baseline values"),
        ("price", lambda x: x + 300, "'price' is about 300 above its baseline values"),
        ("site", lambda x: x.replace({"north": "N", "south": "S"}), "'site' now often holds '"),
    ],
)
def test_a_column_that_matters_and_moves_is_named_with_or_without_labels(column, change, words):
    window = rows(1).assign(**{column: lambda frame: change(frame[column])})
    labelled, bare = check(rows(0), window), check(rows(0), window.drop(columns="y"))
    assert said(labelled, "shifted") == said(bare, "shifted")
    assert said(bare, "shifted")[1].startswith(words)
    assert {finding.feature for finding in labelled.findings} == {column}
    assert (bare.skill, bare.labelled_rows, bare.unlabelled_rows) == (None, 0, 600)
    (histogram,) = bare.histograms
    assert (sum(histogram.baseline), sum(histogram.window)) == pytest.approx((1, 1), abs=0.001)
    assert np.minimum(histogram.baseline, histogram.window).sum() < 0.55


def test_a_column_that_does_not_matter_may_go_anywhere():
    report = check(rows(0), rows(1).assign(idle=lambda frame: 1e6 + frame.idle))
    assert (report.verdict, report.shifts[0].name) == ("stable", "idle")


def test_the_smallest_windows_do_not_seem_to_have_shifted():
    baseline = rows(0, 2000)
    for seed in range(1, 9):
        assert check(baseline, rows(seed, 20).drop(columns="y"), min_rows=20).verdict == "stable"


def test_a_change_that_no_distribution_shows_is_traced_to_its_column():
    report = check(rows(0), rows(1).assign(hour=lambda frame: (frame.hour + 6) % 24))
    assert (report.shifts, said(report, "degraded")[0]) == ([], "hour")
    assert report.skill.window < 0.3 < 0.7 < report.skill.baseline


@pytest.mark.parametrize(
    ("make", "change", "words"),
    [
        (rows, lambda y: 2 * y, "'y' is about 2 times what"),
        (rows, lambda y: y + 50, "'y' is about 50 above what"),
        (rows, lambda y: 0.0, "'y' is stuck at 0"),
        (classes, lambda y: "No", "'y' is stuck at 'No'"),
        (classes, lambda y: y.replace("Yes", "1"), "'y' holds '1' in"),
        (classes, lambda y: y.map({"Yes": "No", "No": "Yes"}), "seem to have changed places"),
    ],
)
def test_a_broken_target(make, change, words):
    report = check(make(0).sort_values("y"), make(1).assign(y=lambda frame: change(frame.y)))
    assert words in said(report, "target_changed")[1]


def test_a_rare_class_may_be_missing_from_a_window():
    baseline = rows(0, 2000).assign(y=lambda frame: frame.y > frame.y.quantile(0.99))
    assert check(baseline, rows(1, 200).assign(y=False)).findings == []


def test_dwelling_where_the_target_was_always_noisy_is_no_loss():
    def noisy_north(seed, count):
        frame, noise = rows(seed, count), np.random.default_rng(seed + 9).normal(size=count)
        return frame.assign(y=frame.y + 3 * noise * (frame.hour > 19))

    report = check(
        noisy_north(0, 3000), noisy_north(1, 6000).query("hour > 19"), alert_on=["degraded"]
    )
    assert report.skill.window < report.skill.baseline - 0.5
    assert report.verdict == "stable"


@pytest.mark.parametrize("form", ["number", "class", "chance", "chance of the other"])
def test_the_users_own_model_is_judged(form):
    def predicted(seed, error):
        guess = rows(seed).y + np.random.default_rng(seed + 9).normal(0, error, 600)
        chance = 1 / (1 + np.exp(3 * (6.5 - guess)))
        output = {
            "number": guess,
            "class": np.where(chance > 0.5, "Yes", "No"),
            "chance": chance,
            "chance of the other": 1 - chance,
        }[form]
        return (rows if form == "number" else classes)(seed).assign(model=output)

    healthy, broken = (
        check(predicted(0, 0.3), predicted(1, e), prediction="model") for e in (0.3, 3)
    )
    assert (healthy.verdict, healthy.skill.model) == ("stable", "prediction")
    assert healthy.skill.window > 0.8
    assert "model" not in {feature.name for feature in healthy.features}
    cause, message = said(broken, "degraded")
    assert (cause, message.startswith("'model' predicts 'y' clearly worse")) == (None, True)
    absent = check(predicted(0, 0.3), predicted(1, 0.3).drop(columns="model"), prediction="model")
    assert (said(absent, "column_absent")[0], absent.skill.model) == ("model", "stand_in")


def test_roles_that_cannot_be_played_are_refused():
    with pytest.raises(InputError, match="must hold numbers"):
        check(rows(0), rows(1), prediction="site")
    with pytest.raises(InputError, match="cannot be the `row_id` too"):
        check(rows(0), rows(1), row_id="y")


def test_a_small_window_owns_up_to_what_it_would_miss():
    def faint(seed, count):
        frame = classes(seed, count)
        return frame.assign(y=frame.y.mask(frame.idle > 0.3, classes(seed + 9, count).y)).drop(
            columns="idle"
        )

    large, small, tiny = (check(faint(0, 3000), faint(1, n), min_rows=20) for n in (3000, 150, 20))
    assert large.detectable_drop < large.skill.baseline < small.detectable_drop
    assert (large.verdict, tiny.verdict) == ("stable", "insufficient_data")
    assert "low_power" in {note.code for note in small.notes} & {note.code for note in tiny.notes}


@pytest.mark.parametrize("moved", [[18], range(10, 200)])
def test_a_move_among_rare_levels_is_a_shift(moved):
    def coded(seed, replaced=()):
        random = np.random.default_rng(seed)
        codes = np.where(
            random.random(2000) < 0.7,
            random.integers(10, size=2000),
            random.integers(10, 20 if len(moved) == 1 else 200, 2000),
        )
        return rows(seed, 2000).assign(
            code=[f"{'d' if code in replaced else 'c'}{code}" for code in codes]
        )

    assert check(coded(0), coded(1)).shifts == []
    assert [shift.name for shift in check(coded(0), coded(1, moved)).shifts] == ["code"]


def test_a_timestamp_orders_the_rows_and_dates_the_check():
    days = pd.date_range("2026-01-01", periods=1200, freq="D", tz="UTC")
    baseline, window = rows(0).assign(at=days[:600]), rows(1).assign(at=days[600:])
    report = check(baseline, window.sample(frac=1, random_state=0), time="at")
    assert (report.verdict, report.from_, report.to) == ("stable", days[600], days[-1])
    assert report.model_dump()["from"] == days[600]
    assert check(baseline, window).verdict == "stable"


@pytest.mark.parametrize("column", ["y", "price"])
def test_any_finite_value_works(column):
    wild = rows(1).assign(**{column: np.resize([1.7e308, -1.7e308, 1.0], 600)})
    for pair in [(rows(0), wild), (wild, rows(0))]:
        report = check(*pair, task="regression")
        assert report == type(report).model_validate_json(report.model_dump_json())
    assert check(rows(0), wild).verdict == "drift"


@pytest.mark.slow
def test_public_streams(shared_data):
    for case in real(shared_data("streams").parent):
        report = report_on(case, seed=0, alpha=0.01)
        assert (report.verdict == "drift") == bool(case.expected), case.name
        assert names_it(case, report), case.name

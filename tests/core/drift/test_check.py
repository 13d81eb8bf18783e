"""What a drift check reports for the windows that users really send."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from benchmarks.drift import REQUEST
from benchmarks.drift_cases import C, Line
from relief_core.data.table import Table
from relief_core.drift import (
    DriftOptions,
    DriftReport,
    check_drift,
    detect_drift,
    measures,
    reference,
)
from relief_core.errors import InputError
from relief_core.job.steps import weigh
from relief_core.runtime.run import Run

MOVE = {("b", "lost"), ("c", "gained")}


def rows(seed, count=500, **line):
    table = Line(count, **line).draw(np.random.default_rng(seed), 6)
    return pd.DataFrame(table.values, columns=table.names)


def linear(seed, count=500, slope=1.0):
    frame = rows(seed, count)
    return frame.assign(y=frame.a + slope * frame.b + 0.5 * frame.pop("x5"))


def check(baseline, window, **settings):
    return detect_drift(baseline, window, "y", n_jobs=1, **settings)


def found(report):
    """Besides the loss of skill that comes with most."""
    return {(each.feature, each.kind) for each in report.findings if each.kind != "degraded"}


def codes(report):
    return {note.code for note in report.notes}


def as_table(frame):
    return Table(list(frame.columns), frame.to_numpy())


def test_a_move_is_reported_with_the_weights_that_jobs_would_give():
    baseline, window = rows(0), rows(1, partner=C)
    report = check(baseline, window)
    assert (report.verdict, found(report), report.shifts) == ("drift", MOVE, [])
    before, after = (weigh(as_table(f), REQUEST, Run(1)).weights for f in (baseline, window))
    for feature in report.features:
        at = list(baseline.columns).index(feature.name)
        assert feature.baseline_weight == pytest.approx(before[at], abs=1e-6)
        assert feature.weight == pytest.approx(after[at], abs=1e-6)
        assert feature.change == feature.weight - feature.baseline_weight
    p_values = {feature.name: feature.p_value for feature in report.features}
    assert max(p_values["b"], p_values["c"]) < 0.01 < p_values["d"]
    assert {feature.name for feature in report.features[:2]} == {"a", "b"}
    assert report.rank_agreement < 0.8
    assert DriftReport.model_validate_json(report.model_dump_json()) == report


def test_the_baseline_agrees_with_itself():
    report = check(rows(0), rows(0))
    assert (report.verdict, report.rank_agreement) == ("stable", pytest.approx(1))
    assert (report.baseline_rows, report.window_rows) == (500, 500)


def test_a_small_alpha_can_still_be_reached():
    assert found(check(rows(0), rows(1, partner=C), alpha=0.0001)) == MOVE


@pytest.mark.parametrize("classes", [False, True])
def test_a_sign_flip_reverses_that_feature_alone(classes):
    frames = [linear(0), linear(1, slope=-1)]
    if classes:
        frames = [frame.assign(y=frame.y > 0) for frame in frames]
    assert found(check(*frames)) == {("b", "reversed")}


def test_noise_is_not_named_when_all_signal_goes():
    window = rows(1, 3000).assign(y=rows(2, 3000).y)
    assert found(check(rows(0, 3000), window)) == {("a", "lost"), ("b", "lost")}


def test_a_trifle_in_a_huge_window_needs_a_lower_min_change():
    baseline, window = linear(0, 12_000), linear(1, 12_000, slope=0.9)
    assert check(baseline, window).verdict == "stable"
    assert ("b", "lost") in found(check(baseline, window, min_change=0))


def test_a_threshold_replaces_the_test_for_relevant_features():
    assert found(check(rows(0), rows(1, partner=C), threshold=0.9)) == set()
    assert {name for name, _ in found(check(rows(0), rows(1), threshold=1e-9))} == {"a", "b"}


def test_new_units_and_offsets_change_no_relevance():
    window = linear(1)
    report = check(linear(0), window.assign(a=10 * window.a + 99, d=window.d + 1, y=window.y + 5))
    assert found(report) == {("a", "shifted")}
    assert [shift.name for shift in report.shifts] == ["a", "y", "d"]
    assert report.shifts[0].distance == pytest.approx(1)


def test_an_irrelevant_category_that_shifts_is_no_drift():
    baseline, window = (
        frame[["a", "b", "y"]].assign(shift=np.where(frame.c > cut, "night", "day"))
        for frame, cut in [(rows(0, 3000), 2), (rows(1, 3000), 0)]
    )
    report = check(baseline, window)
    assert (report.verdict, [shift.name for shift in report.shifts]) == ("stable", ["shift"])
    assert report.shifts[0].distance == pytest.approx(0.48, abs=0.03)


@pytest.mark.parametrize("correlation", [0, 0.9])
@pytest.mark.parametrize("name", ["a", "d"])
def test_any_stuck_sensor_is_found_even_in_the_smallest_window(name, correlation):
    window = rows(1, 100, correlation=correlation).assign(**{name: 0.0})
    assert found(check(rows(0, correlation=correlation), window)) == {(name, "constant")}


def test_a_rare_flag_or_a_slow_setting_may_rest():
    baseline = rows(0).assign(flag=np.arange(500) % 200 == 7, month=np.arange(500) // 150, k=1)
    assert check(baseline, rows(1, 150).assign(flag=False, month=4, k=1)).verdict == "stable"


def test_a_column_that_was_constant_can_gain():
    assert found(check(rows(0).assign(c=0.0), rows(1, partner=C))) == MOVE


def test_missing_rates():
    def gappy(seed, share):
        frame = rows(seed)
        return frame.assign(d=frame.d.mask(frame.x4.rank(pct=True) <= share))

    assert check(gappy(0, 0.2), gappy(1, 0.21)).verdict == "stable"
    assert found(check(gappy(0, 0.3), gappy(1, 0))) == {("d", "missing_rate")}
    assert found(check(gappy(0, 0), gappy(1, 1))) == {("d", "missing_rate")}
    (finding,) = check(gappy(0, 0), gappy(1, 0.3)).findings
    assert finding.message == "'d' is missing in 30.0% of the rows, against 0.0% in the baseline."


def test_only_a_monitored_column_can_be_absent():
    baseline = rows(0).assign(order_id=np.arange(500))
    report = check(baseline, rows(1).drop(columns=["b", "d"]), exclude=["d"])
    assert found(report) == {("b", "column_absent")}
    assert {f.name: f.weight for f in report.features}["b"] == 0


def test_reordered_extra_and_empty_columns_change_nothing():
    baseline, window = rows(0).assign(blank=np.nan), rows(1, partner=C).assign(blank=np.nan)
    plain = check(baseline, window)
    messy = check(baseline, window.iloc[:, ::-1].assign(extra=[1, "x"] * 250))
    assert (messy.findings, messy.features) == (plain.findings, plain.features)
    assert codes(messy) == {"extra_columns"}


def test_new_categories_and_classes_and_stray_text_are_no_drift():
    baseline, window = rows(0).assign(tool=["p", "q"] * 250), rows(1).assign(tool="p")
    window = window.astype({"y": int}).astype({"y": str, "d": str})
    window.loc[::2, "tool"], window.loc[:4, "y"], window.loc[9, "d"] = "r", "unknown", "ERR"
    report = check(baseline, window)
    assert (report.verdict, report.window_rows) == ("stable", 500)
    assert "text_in_numbers" in codes(report)


@pytest.mark.parametrize(
    ("window", "code"),
    [
        (rows(1, 99), "too_few_rows"),
        (rows(1).iloc[:0], "too_few_rows"),
        (rows(1, 99).drop(columns="y"), "too_few_rows"),
    ],
)
def test_a_window_that_allows_no_test_gets_no_verdict(window, code):
    report = check(rows(0), window)
    assert (report.verdict, report.findings, report.features) == ("insufficient_data", [], [])
    assert code in codes(report)


def test_a_tiny_baseline_gets_no_verdict():
    report = check(rows(0, 19), rows(1))
    assert report.verdict == "insufficient_data"
    assert "Replace it" in report.notes[0].message


def test_broken_columns_are_found_even_in_a_window_of_one_class():
    window = rows(1).assign(y=0, a=1.0, c=np.nan).drop(columns="d")
    expected = {("a", "constant"), ("c", "missing_rate"), ("d", "column_absent")}
    assert found(check(rows(0), window)) == {*expected, ("y", "target_changed")}


def test_every_column_can_die_at_once():
    dead = rows(1).assign(**dict.fromkeys(["a", "b", "c", "d", "x4", "x5"], 0.0))
    report = check(rows(0), dead)
    assert [finding.kind for finding in report.findings] == ["constant"] * 6
    assert report.rank_agreement is None


def test_time_order_is_found_with_no_option():
    report = check(rows(0, 1500, correlation=0.9), rows(1, 1500, correlation=0.9, partner=C))
    assert found(report) == MOVE
    assert "time_ordered" in codes(report)


def test_files_sorted_by_class_or_full_of_copies():
    assert found(check(rows(0).sort_values("y"), rows(1, partner=C).sort_values("y"))) == MOVE
    for seed in range(0, 10, 2):
        repeated = (pd.concat([linear(seed + side, 100)] * 8) for side in (0, 1))
        assert check(*repeated).verdict == "stable"


def test_groups_that_differ_among_themselves_are_no_drift():
    def patients(seed):
        frame, groups = linear(seed, 800), np.random.default_rng(seed).permutation(800) % 20
        slopes = np.random.default_rng(seed).exponential(2, size=20)[groups]
        return frame.assign(y=frame.y + slopes * frame.c, who=groups + 100 * seed)

    pairs = [(patients(seed), patients(seed + 1)) for seed in range(0, 24, 2)]
    assert sum(check(*pair, group="who").verdict == "drift" for pair in pairs) == 0
    assert sum(check(*pair, exclude=["who"]).verdict == "drift" for pair in pairs) >= 2


def test_a_few_groups_are_compared_only_if_they_recur():
    baseline, machines = rows(0).assign(machine=np.arange(500) % 3), np.arange(500) % 3
    moved = rows(1, partner=C)
    assert found(check(baseline, moved.assign(machine=machines), group="machine")) == MOVE
    report = check(baseline, moved.assign(machine=machines + 3), group="machine")
    assert (report.verdict, "too_few_units" in codes(report)) == ("insufficient_data", True)


def test_the_algorithm_gives_the_weights_but_not_the_verdict():
    algorithm = {"name": "turf", "base": {"name": "multisurf"}, "keep": 2}
    default, turf = (
        check(rows(0), rows(1, partner=C), **s) for s in ({}, {"algorithm": algorithm})
    )
    assert found(turf) == MOVE
    assert turf.features[0].baseline_weight != default.features[0].baseline_weight


def test_large_tables_are_sampled_and_measured_in_panels(monkeypatch):
    monkeypatch.setattr(reference, "MOST_ROWS", 1000)
    monkeypatch.setattr(measures, "PANEL", 3)
    baseline = rows(0, 3000).assign(n=np.arange(3000))
    report = check(baseline, rows(1, 2000, partner=C).assign(x5=1.0))
    assert found(report) == {*MOVE, ("x5", "constant")}
    assert (report.baseline_rows, report.window_rows, codes(report)) == (3000, 2000, {"sampled"})


def test_storage_and_threads_change_no_finding_or_p_value():
    frames = rows(0), rows(1, partner=C)
    tables = [Table(list(f.columns), sparse.csc_array(f.to_numpy())) for f in frames]
    reports = [
        check(*frames),
        detect_drift(*(pl.DataFrame(f.to_dict("list")) for f in frames), "y", n_jobs=3),
        check(*(pa.table(f.to_dict("list")) for f in frames)),
        check_drift(*tables, REQUEST, DriftOptions(), Run(2)),
    ]
    for report in reports[1:]:
        assert report.findings == reports[0].findings
        assert [f.p_value for f in report.features] == [f.p_value for f in reports[0].features]


def test_progress_rises_to_the_end():
    seen = []
    check_drift(as_table(rows(0)), as_table(rows(1)), REQUEST, DriftOptions(), Run(1, seen.append))
    assert min(np.diff(seen)) > -1e-9
    assert len(seen) > 20
    assert seen[-1] == pytest.approx(1)


def test_mistakes_in_the_baseline_or_the_settings_are_refused():
    with pytest.raises(InputError, match="only one value"):
        check(rows(0).assign(y=1), rows(1))
    with pytest.raises(InputError, match="nothing to monitor"):
        check(rows(0)[["y"]].assign(order_id=range(500)), rows(1))
    with pytest.raises(InputError, match="alhpa"):
        check(rows(0), rows(1), alhpa=0.1)


def test_a_shuffled_column_is_found_in_real_data(shared_data):
    churn = pd.read_csv(shared_data("Telco-Customer-Churn.csv"), na_values=" ")
    baseline, window = churn.rename(columns={"Churn": "y"}).pipe(lambda f: (f[:3500], f[3500:]))
    assert check(baseline, window).verdict == "stable"
    shuffled = np.random.default_rng(0).permutation(window.Contract.to_numpy())
    assert found(check(baseline, window.assign(Contract=shuffled))) == {("Contract", "lost")}


def test_the_example_in_the_manual_prints_what_it_says(capsys):
    page = (Path(__file__).parents[3] / "docs" / "drift.md").read_text(encoding="utf-8")
    code, output = re.search(r"```python\n(.*?)```\s*```text\n(.*?)```", page, re.DOTALL).groups()
    exec(code, {})
    assert capsys.readouterr().out == output


@pytest.mark.parametrize(("coded", "verdict"), [(80, "stable"), (450, "drift")])
def test_a_code_in_the_target_is_no_label_until_it_is_most_of_them(coded, verdict):
    baseline, window = linear(0), linear(1)
    baseline.loc[:49, "y"] = window.loc[: coded - 1, "y"] = -999
    report = detect_drift(baseline, window, "y", n_jobs=1)
    assert report.verdict == verdict
    assert report.unlabelled_rows == (coded if verdict == "stable" else 0)

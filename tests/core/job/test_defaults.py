"""Ordinary, imperfect data gives the right answer with no option set, or a clear refusal."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from relief_core.data.table import Table
from relief_core.errors import InputError
from relief_core.job.request import WeighRequest
from relief_core.job.steps import weigh
from relief_core.runtime.run import Run


class Outcome:
    def __init__(self, columns, levels=None, run=None, **request):
        names = list(columns)
        levels = {names.index(name): labels for name, labels in (levels or {}).items()}
        table = Table(names, np.column_stack(list(columns.values())), levels)
        weighing = weigh(table, WeighRequest(**{"target": "y"} | request), run or Run())
        self.weights = dict(zip(names, weighing.weights, strict=True))
        self.dropped_in = dict(zip(names, weighing.dropped_in, strict=True))
        self.ranking = [names[position] for position in weighing.ranking]
        self.notes = {note.code: note.message for note in weighing.notes}
        self.excluded = {column.name: column.reason for column in weighing.prepared.excluded}
        self.target, self.algorithm = weighing.prepared.target, weighing.algorithm


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def columns(random):
    made = {name: random.normal(size=300) for name in ("a", "b", "true", "c", "d")}
    return made | {"y": (made["true"] + random.normal(0, 0.3, 300) > 0).astype(float)}


@pytest.mark.parametrize(
    ("cell", "note"), [(-9999, "outliers_clipped"), (np.inf, "infinite_values")]
)
def test_one_outlier_in_a_true_feature(columns, cell, note):
    clean = Outcome(columns).weights["true"]
    columns["true"][7] = cell
    outcome = Outcome(columns)
    assert outcome.weights["true"] == pytest.approx(clean, rel=0.05)
    assert "'true'" in outcome.notes[note]


def test_one_outlier_among_few_distinct_values(columns):
    columns["true"] = columns["true"].round().clip(-1, 1)
    columns["true"][7] = -9999
    assert Outcome(columns).ranking[0] == "true"


def test_one_outlying_target_value(columns):
    columns["y"] = 2 * columns["true"]
    columns["y"][3] = 1e6
    outcome = Outcome(columns)
    assert outcome.ranking[0] == "true"
    assert "1 outlier" in outcome.notes["outliers_clipped"]


def test_several_huge_claims_are_the_signal(columns):
    columns["y"] = columns["a"] + 1e4 * (columns["true"] > 2)
    assert "outliers_clipped" not in Outcome(columns).notes


def test_an_integer_array_scores_as_floats_do(columns):
    whole = {name: (values * 20).astype(np.int8) for name, values in columns.items()}
    floats = {name: values.astype(float) for name, values in whole.items()}
    assert Outcome(whole).weights == Outcome(floats).weights
    assert Outcome(whole).ranking[0] == "true"


@pytest.mark.parametrize(("name", "step"), [("n", 1), ("customerID", 7), ("order_id", 3)])
def test_a_row_number_in_a_class_sorted_table(columns, name, step):
    order = columns["y"].argsort()
    columns = {key: values[order] for key, values in columns.items()}
    columns |= {name: np.arange(300) * step}
    columns["y"][5] = np.nan
    outcome = Outcome(columns)
    assert (outcome.ranking[0], outcome.excluded) == ("true", {name: "identifier"})
    assert Outcome(columns, features=[name, "true"]).ranking[0] == name


def test_distinct_whole_numbers_are_not_always_identifiers(columns, random):
    assert not Outcome(columns | {"paid": random.permutation(300) * 7}).excluded


def test_nearly_distinct_text_is_an_identifier(columns):
    outcome = Outcome(columns | {"who": np.arange(300) % 290}, {"who": list(map(str, range(290)))})
    assert outcome.excluded == {"who": "identifier"}


def test_missing_labels(columns):
    expected = Outcome({name: values[20:] for name, values in columns.items()})
    columns["y"][:20] = np.nan
    outcome = Outcome(columns)
    assert outcome.weights == expected.weights
    assert "20 rows" in outcome.notes["rows_dropped"]


def test_nineteen_integer_classes_ask_for_the_task(columns):
    columns["y"] = np.arange(300) % 19
    with pytest.raises(InputError, match=r"19 different whole numbers.*Set `task`"):
        Outcome(columns)
    assert len(Outcome(columns, task="classification").target.labels) == 19
    assert len(Outcome(columns, algorithm={"name": "relieff"}).target.labels) == 19


def test_whole_number_prices_are_regression(columns):
    columns["y"] = (columns["true"] * 500 + 5000).round()
    outcome = Outcome(columns)
    assert (outcome.algorithm.name, outcome.ranking[0]) == ("rrelieff", "true")
    assert "regression" in outcome.notes["task_inferred"]


def test_more_neighbours_than_rows(columns):
    few = {name: values[:8] for name, values in columns.items()}
    assert (
        Outcome(few).weights == Outcome(few, algorithm={"name": "auto", "n_neighbors": 7}).weights
    )
    assert Outcome(few).ranking[0] == "true"


def test_a_class_of_one_row(columns):
    columns["y"][0] = 2
    outcome = Outcome(columns)
    assert outcome.ranking[0] == "true"
    assert "'2'" in outcome.notes["rare_classes"]


def test_an_empty_column(columns):
    outcome = Outcome(columns | {"empty": np.full(300, np.nan)})
    assert outcome.weights == Outcome(columns).weights | {"empty": 0}
    assert "'empty'" in outcome.notes["constant_columns"]


def test_duplicate_rows_are_reported(columns):
    doubled = {name: np.concatenate([values, values[:9]]) for name, values in columns.items()}
    assert "9 exact duplicates" in Outcome(doubled).notes["duplicate_rows"]


def test_equal_weights_rank_by_name(columns):
    ranking = Outcome({"z": columns["true"], **columns, "copy": columns["true"]}).ranking
    assert ranking[:3] == ["copy", "true", "z"]


def test_filters_name_their_reason(columns):
    columns["a"][:200], columns["b"] = np.nan, columns["b"] / 100
    outcome = Outcome(
        columns,
        exclude=["c"],
        group="d",
        min_variance=0.01,
        algorithm={"name": "auto", "max_missing": 0.5},
    )
    reasons = {"a": "too_many_missing", "b": "low_variance", "c": "requested", "d": "group"}
    assert (outcome.excluded, outcome.ranking) == (reasons, ["true"])


def test_multipliers_scale_the_final_weights(columns):
    outcome = Outcome(columns, algorithm={"name": "auto", "multipliers": {"true": 0.5}})
    plain = Outcome(columns).weights
    assert outcome.weights == plain | {"true": plain["true"] / 2}


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"target": "Y"}, "Did you mean 'y'"),
        ({"features": ["ture"]}, "`features`.*Did you mean 'true'"),
        ({"features": ["y"]}, "is the `target`"),
        ({"exclude": ["a", "b", "c", "d", "true"]}, "No column is left"),
        ({"target": "a", "algorithm": {"name": "relieff"}}, "is continuous"),
        ({"task": "regression", "algorithm": {"name": "relieff"}}, "is for classification"),
        ({"categorical": ["y"], "task": "regression"}, "holds categories"),
        ({"categorical": ["a"], "algorithm": {"name": "auto", "metric": "cosine"}}, "categories"),
        ({"target": "a", "algorithm": {"name": "surf", "class_weight": "balanced"}}, "nothing"),
        ({"algorithm": {"name": "auto", "multipliers": {"q": 2}}}, "`multipliers`"),
        (
            {"algorithm": {"name": "turf", "sample": 9, "base": {"name": "surf", "sample": 8}}},
            "disagree on `sample`",
        ),
    ],
)
def test_refusals_name_the_cause(columns, request_, message):
    with pytest.raises(InputError, match=message):
        Outcome(columns, **request_)


def test_a_one_valued_target_is_refused(columns):
    with pytest.raises(InputError, match="only one value"):
        Outcome(columns | {"y": np.ones(300)})


@pytest.mark.parametrize("sample", [2_000, 0.1, "auto"])
def test_a_sample_is_repeatable_and_near_the_whole(random, sample):
    columns = {name: random.random(20_000) for name in "abcd"}
    columns["y"] = (columns["a"] > 0.5) ^ (columns["b"] > 0.5)
    first, again = (Outcome(columns, algorithm={"name": "auto", "sample": sample}) for _ in "12")
    assert first.weights == again.weights
    assert "of the 20,000 rows" in first.notes["sampled"]
    assert_allclose(*([*o.weights.values()] for o in (first, Outcome(columns))), atol=0.01)


def test_raising_from_the_report_cancels(columns):
    def cancel(fraction):
        if fraction > 0.2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Outcome(columns, run=Run(report=cancel))


def test_turf_keeps_the_causes_and_a_noisy_copy():
    kept = 0
    for seed in range(20):
        random = np.random.default_rng(seed)
        columns = {name: random.uniform(-1, 1, 300) for name in "abcdefghijkl"}
        a, b, c = columns["a"], columns["b"], columns["c"]
        columns["copy"] = a + random.normal(0, 0.1, 300)
        columns["y"] = 2 * a + 1.5 * b + 0.8 * c**2 + random.normal(0, 0.05, 300)
        turf = {"name": "turf", "base": {"name": "rrelieff"}, "drop": 0.2, "keep": 4}
        outcome = Outcome(columns, algorithm=turf)
        rounds = [outcome.dropped_in[name] for name in outcome.ranking]
        assert rounds[:4] == [0] * 4
        assert rounds[4:] == sorted(rounds[4:], reverse=True)
        kept += set(outcome.ranking[:4]) == {"a", "b", "c", "copy"}
    assert kept >= 19


@pytest.mark.parametrize(
    "name", ["binary.tsv.gz", "regression.tsv.gz", "missing.tsv.gz", "mixed.tsv.gz", "3class.txt"]
)
def test_multisurf_finds_the_gametes_pair(shared_data, name):
    frame = pd.read_csv(shared_data(f"gametes_{name}"), sep="\t")
    outcome = Outcome(dict(frame), target=frame.columns[-1], algorithm={"name": "multisurf"})
    assert set(outcome.ranking[:2]) in ({"P1", "P2"}, {"M0P0", "M0P1"})


def test_a_sparse_table_is_filtered_and_clipped_as_a_dense_one(random):
    values = random.normal(size=(400, 30)) * (random.random((400, 30)) < np.linspace(0, 0.2, 30))
    values[:3, 20], values[:, -1] = (-9999, np.nan, np.inf), np.arange(400) % 2
    request = WeighRequest(target="29", min_variance=0.05)
    dense, thin = (
        weigh(Table([*map(str, range(30))], wrap(values)), request, Run())
        for wrap in (np.asarray, sparse.csc_array)
    )
    assert "outliers_clipped" in [note.code for note in dense.notes]
    assert dense.prepared.excluded
    assert (thin.notes, thin.prepared.excluded) == (dense.notes, dense.prepared.excluded)
    assert_allclose(thin.weights, dense.weights, atol=1e-12)

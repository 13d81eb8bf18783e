import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError

from relief_core.engine import search
from relief_core.errors import InputError
from relief_core.job import result as ranking_models
from relief_core.job.analyses import options, results
from relief_core.job.reselection import reselect
from relief_core.job.result import Ranking
from relief_core.job.steps import check, score, weigh
from relief_core.runtime.run import Run
from relief_core.selection.rules import Selection
from tests.core.scoring_cases import interaction, linear, pure_noise, request_of, scored, table_of

EVERYTHING = {"validation": {"folds": 2}, "stability": {"subsamples": 2}, "comparison": True}


def with_copies():
    columns = linear()
    return columns | {"twice_a": 2 * columns["a"], "upper": np.char.upper(columns["kind"])}


def test_a_default_job_selects_the_significant_features():
    ranking = scored(interaction())
    assert sorted(ranking.selected) == ["a", "b"]
    assert ranking.selection == Selection(rule="significant", value=0.05)
    assert (ranking.task, ranking.algorithm.name) == ("classification", "relieff")
    assert [feature.rank for feature in ranking.features] == list(range(1, 9))
    assert sum(feature.share for feature in ranking.features) == pytest.approx(1)
    assert all(feature.selected == (feature.q_value <= 0.05) for feature in ranking.features)
    assert (ranking.significance.tested, ranking.significance.significant) == (8, 2)
    assert ranking.significance.z_cut == min(feature.z_score for feature in ranking.features[:2])


def test_noise_selects_nothing_and_says_so():
    ranking = scored(pure_noise())
    assert ranking.selected == []
    assert "nothing_selected" in [note.code for note in ranking.notes]


def test_without_the_test_the_rule_goes_by_width():
    ranking = scored(pure_noise(width=30), significance=False)
    assert (ranking.selection.rule, len(ranking.selected)) == ("by_width", 15)
    assert ranking.significance is None
    assert ranking.features[0].p_value is None


def test_without_the_test_turf_keeps_its_survivors():
    ranking = scored(interaction(), significance=False, algorithm={"name": "turf", "keep": 2})
    assert (ranking.selection.rule, sorted(ranking.selected)) == ("survivors", ["a", "b"])
    rounds = [feature.dropped_in_round for feature in ranking.features]
    assert rounds == [None, None, 2, 2, 1, 1, 1, 1]


def test_constant_and_excluded_columns_do_not_shift_the_p_values():
    columns = {"id": np.arange(300), "flat": np.full(300, "x"), **interaction()}
    ranking, plain = scored(columns), scored(interaction())
    features = {feature.name: feature for feature in ranking.features}
    flat = features.pop("flat")
    assert (flat.type, flat.weight, flat.p_value, flat.selected) == ("categorical", 0, 1, False)
    assert [column.name for column in ranking.excluded] == ["id"]
    assert [f.p_value for f in features.values()] == [f.p_value for f in plain.features]


def test_a_table_of_constants_has_an_answer_to_everything():
    ranking = scored(
        {"a": np.ones(40), "b": np.full(40, np.nan), "y": np.arange(40) % 2}, **EVERYTHING
    )
    assert ranking.selected == []
    assert ranking.validation.best_size == 0


def test_excluding_every_column_is_refused():
    with pytest.raises(InputError, match=r"all were excluded.*low_variance"):
        scored(interaction(), min_variance=5)


def test_max_correlation_keeps_the_best_of_each_group_and_names_the_rest():
    ranking = scored(with_copies(), selection={"rule": "top_k", "value": 4, "max_correlation": 0.9})
    assert sorted(ranking.selected) == ["a", "kind"]
    groups = {group.kept: group.redundant for group in ranking.redundant_groups}
    assert groups == {"a": ["twice_a"], "kind": ["upper"]}
    named = {f.name: f.redundant_with for f in ranking.features if f.redundant_with}
    assert named == {"twice_a": "a", "upper": "kind"}


@pytest.mark.parametrize(
    "selection",
    [
        {},
        {"max_correlation": 0.9},
        {"rule": "significant", "value": 0.9},
        {"rule": "top_k", "value": 5, "max_correlation": 0.9},
        {"rule": "cumulative"},
        {"rule": "elbow"},
        {"rule": "survivors"},
    ],
)
def test_reselecting_a_stored_result_equals_scoring_again(selection):
    columns, turf = with_copies(), {"name": "turf", "keep": 3}
    stored = Ranking.model_validate_json(scored(columns, algorithm=turf).model_dump_json())
    table = table_of(**columns) if "max_correlation" in selection else None
    again = scored(columns, algorithm=turf, selection=selection)
    assert reselect(stored, Selection(**selection), table) == again.selected


@pytest.mark.parametrize("rule", ["significant", "cross_validated", "survivors"])
def test_a_rule_needs_what_it_reads(rule):
    with pytest.raises(ValidationError, match="needs a job with"):
        request_of(significance=False, selection={"rule": rule})
    with pytest.raises(InputError, match="needs a job with"):
        reselect(scored(linear(), significance=False), Selection(rule=rule))


def test_check_reads_no_feature():
    table = table_of(**interaction())

    class OnlyTheTarget(np.ndarray):
        def __getitem__(self, index):
            assert index[1].tolist() == [table.positions["y"]]
            return table.values[index]

    guarded = replace(table, values=table.values.view(OnlyTheTarget))
    assert check(guarded, request_of(**EVERYTHING)).seconds > check(guarded, request_of()).seconds


@pytest.mark.parametrize(
    ("y", "body", "message"),
    [
        ([0, 1] * 4, {"validation": True}, "needs 10 rows"),
        ([0] * 19 + [1], {"validation": True}, "all rows but one"),
        ([0, 1] * 3, {"stability": True}, "subsamples of 3 rows"),
        ([0, 1] * 3, {"features": ["A"]}, "Did you mean 'a'"),
    ],
)
def test_check_refuses_what_could_not_run(y, body, message):
    with pytest.raises(InputError, match=message):
        check(table_of(a=np.arange(len(y)), y=y), request_of(**body))


def test_progress_rises_through_every_step_and_the_result_survives_storage():
    seen = []
    request = request_of(selection={"max_correlation": 0.9}, **EVERYTHING)
    ranking = score(table_of(**linear()), request, Run(threads=1, report=seen.append))
    assert np.diff(seen).min() > -1e-9
    assert np.diff([0, *seen]).max() < 0.3
    assert seen[-1] == 1
    assert Ranking.model_validate_json(ranking.model_dump_json()) == ranking
    short = ranking.top(1)
    assert (
        len(short.features) == len(short.stability.features) == len(short.comparison.features) == 1
    )
    assert short.selected == ranking.selected


def test_only_the_weights_are_shared_and_under_the_keys_that_helpers_use(monkeypatch):
    monkeypatch.setattr(search, "SHARD_SECONDS", 1e-5)

    def keys_of(work):
        keys = []

        def share(key, count, compute, report):
            keys.append(key)
            return sum(map(compute, range(count)))

        work(table_of(**interaction()), request_of(**EVERYTHING), Run(threads=1, share=share))
        return keys

    assert keys_of(score) == keys_of(weigh) != []


def test_a_job_without_analyses_loads_neither_scikit_learn_nor_the_service():
    program = """
import sys
from relief_core.job import steps
from tests.core.scoring_cases import interaction, scored
scored(interaction(), significance=False)
print(*{name.split(".")[0] for name in sys.modules})
"""
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "relief_core" in loaded
    assert not {"sklearn", "fastapi", "celery", "redis", "relief_worker"} & set(loaded)


@pytest.mark.parametrize("module", [options, results, ranking_models])
def test_every_example_is_valid(module):
    models = [
        model
        for model in vars(module).values()
        if isinstance(model, type)
        and model.__module__ == module.__name__
        and model is not options.Seeded
    ]
    assert models
    for model in models:
        model.model_validate(model.model_config["json_schema_extra"]["examples"][0])

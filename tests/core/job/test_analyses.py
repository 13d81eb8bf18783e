import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import balanced_accuracy_score, mutual_info_score, r2_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import relief_core
from relief_core.errors import InputError
from relief_core.job.analyses import study as studies
from relief_core.job.analyses.design import encode
from relief_core.job.analyses.splits import assign_folds, generator, subsample
from relief_core.job.steps import run_job, score_part
from relief_core.runtime.run import Run
from relief_core.selection.rules import Selection
from tests.core.scoring_cases import (
    interaction,
    linear,
    noise_columns,
    pure_noise,
    request_of,
    scored,
    table_of,
)

TOP_TWO = {"rule": "top_k", "value": 2}


def study_of(columns):
    request = request_of()
    answer = run_job(table_of(**columns), request, Run(threads=1))
    return studies.Study.of(answer.scored, request, Selection(**TOP_TWO), score_part)


def test_splits_keep_units_whole_and_spread_a_rare_class():
    rng = np.random.default_rng(0)
    units = np.repeat(np.arange(100), 3)
    strata = (np.arange(300) % 60 == 0).astype(int)
    folds = assign_folds(units, strata, 5, rng)
    assert np.ptp(folds.reshape(-1, 3), axis=1).max() == 0
    assert sorted(folds[strata == 1]) == [0, 1, 2, 3, 4]
    assert np.bincount(folds).tolist() == [60] * 5
    rows = subsample(units, strata, 0.2, rng)
    assert set(np.bincount(units[rows])) == {0, 3}
    assert (len(rows), strata[rows].sum()) == (60, 1)


def test_encoding_learns_from_the_training_rows_alone():
    columns, training = linear(), np.arange(200)
    columns["a"][[3, 250]], columns["a"][5] = np.nan, -9999
    changed = columns | {"a": np.concatenate([columns["a"][:200], 5 + columns["a"][200:]])}
    first, second = (encode(study_of(c), np.array([0, 1]), training) for c in (columns, changed))
    assert first.owners.tolist() == [0, 1, 1, 1]
    assert np.array_equal(first.matrix[training], second.matrix[training])
    assert first.matrix[250, 0] == second.matrix[250, 0] == first.matrix[3, 0]
    assert np.abs(first.matrix).max() < 2.5


@pytest.mark.parametrize("classes", [True, False])
def test_validation_agrees_with_a_scikit_learn_pipeline(classes):
    rng = np.random.default_rng(1)
    X = rng.integers(0, 3, (150, 8)).astype(float)
    y = X[:, 0] - X[:, 1] + rng.normal(0, 1, 150)
    y = (y > 0.7).astype(int) if classes else y
    columns = {f"x{number}": column for number, column in enumerate(X.T)} | {"y": y}
    study = study_of(columns)
    folds = PredefinedSplit(assign_folds(study.units, study.strata, 5, generator(0)))
    model = LogisticRegression(class_weight="balanced") if classes else Ridge()
    pipeline = make_pipeline(relief_core.Auto(n_features_to_select=4), StandardScaler(), model)
    metric = balanced_accuracy_score if classes else r2_score
    expected = pytest.approx(metric(y, cross_val_predict(pipeline, X, y, cv=folds)), abs=1e-5)

    options = {"model": "linear", "sizes": [4]}
    found = scored(columns, validation=options, selection={"rule": "top_k", "value": 4}).validation
    assert found.curve[0].mean == expected
    assert found.selection.mean == expected


@pytest.mark.parametrize("model", ["knn", "svm", "forest"])
def test_validation_finds_how_many_features_an_interaction_needs(model):
    options = {"model": model, "folds": 2, "sizes": [1, 2, 100]}
    ranking = scored(interaction(), validation=options, selection={"rule": "cross_validated"})
    found = ranking.validation
    assert (found.sizes, found.best_size, sorted(ranking.selected)) == ([1, 2, 8], 2, ["a", "b"])
    assert found.selection.mean > 0.88 > found.all_features.mean == found.curve[-1].mean
    assert (found.metric, found.chance) == ("balanced_accuracy", 0.5)


def test_tied_neighbours_in_a_class_sorted_table_do_not_spoil_the_score():
    rng = np.random.default_rng(0)
    y = np.arange(400) >= 200
    columns = {"a": y ^ (rng.random(400) < 0.25), "y": y}
    found = scored(columns, validation=True)
    assert found.validation.all_features.mean == pytest.approx(np.mean(columns["a"] == y))


def test_soft_weighting_helps_nearest_neighbours():
    found = scored(linear(), validation=True).validation
    assert found.metric == "r2"
    assert found.selection.mean > found.soft_weighted.mean > found.all_features.mean + 0.1


@pytest.mark.parametrize("case", ["wide", "copied rows", "groups"])
def test_validation_finds_nothing_in_noise(case):
    scores, body = [], {"significance": False, "validation": {"sizes": [10]}}
    for seed in range(4):
        rng = np.random.default_rng(seed)
        columns = pure_noise(rows=80, width=400 if case == "wide" else 20, seed=seed)
        if case != "wide":
            rows = rng.permutation(np.repeat(np.arange(80), 4))
            columns = {name: column[rows] for name, column in columns.items()}
        if case == "groups":
            jitter = noise_columns(rng, 320, 20)
            columns |= {name: columns[name] + jitter[name] / 100 for name in jitter}
            columns["machine"], body["group"] = rows, "machine"
        found = scored(columns, **body).validation
        assert found.best_size == 0
        scores.append(found.curve[0].mean)
    assert np.mean(scores) == pytest.approx(0.5, abs=0.09)


def test_lasso_prunes_the_selection():
    ranking = scored(linear(), selection={"rule": "top_k", "value": 5}, validation={"lasso": True})
    assert sorted(ranking.selected) == ["a", "kind"]
    assert ranking.validation.pruned == [feature.name for feature in ranking.features[2:5]]
    assert ranking.validation.selection.n_features < 3


def test_a_long_table_is_sampled_for_models(monkeypatch):
    monkeypatch.setattr(studies, "_MODEL_ROWS", (100, 100))
    ranking = scored(interaction(), validation={"folds": 2}, comparison=True)
    assert ranking.rows_used == 300
    assert 100 <= ranking.validation.rows_used == ranking.comparison.rows_used <= 102


def test_a_class_confined_to_one_group_is_explained():
    columns = interaction()
    columns["site"] = np.where(columns["y"] == "yes", 0, 1 + np.arange(300) % 5)
    with pytest.raises(InputError, match=r"`validation` scores parts.*only one value"):
        scored(columns, group="site", validation=True)


def test_stability_tells_steady_features_from_noise():
    ranking = scored(interaction(rows=500), stability={"subsamples": 8})
    features = ranking.stability.features
    assert [feature.name for feature in features] == [f.name for f in ranking.features]
    assert all(f.selected_share == 1 and f.rank_mean <= 2 for f in features[:2])
    # The table and the subsamples both have seed 0, which must not tie the rows drawn to `a`.
    assert all(f.weight_sd < f.weight_mean / 5 for f in features[:2])
    assert all(f.selected_share < 0.5 and f.rank_sd > 0 for f in features[2:])


def test_stability_reports_the_mean_and_spread_of_its_subsamples():
    columns, rng = linear(), generator(7)
    study = study_of(columns)
    samples = [subsample(study.units, study.strata, 0.6, rng) for _ in range(3)]
    rankings = [scored({name: c[rows] for name, c in columns.items()}) for rows in samples]
    options = {"subsamples": 3, "fraction": 0.6, "random_state": 7}
    for found in scored(columns, stability=options).stability.features:
        same = [f for ranking in rankings for f in ranking.features if f.name == found.name]
        assert found.weight_mean == pytest.approx(np.mean([f.weight for f in same]))
        assert found.weight_sd == pytest.approx(np.std([f.weight for f in same], ddof=1))
        assert found.rank_mean == pytest.approx(np.mean([f.rank for f in same]))
        assert found.rank_sd == pytest.approx(np.std([f.rank for f in same], ddof=1))
        assert found.selected_share == pytest.approx(np.mean([f.selected for f in same]))


def test_every_method_finds_plain_effects():
    comparison = scored(linear(), comparison=True).comparison
    for feature in comparison.features[:2]:
        methods = feature.correlation, feature.mutual_information, feature.lasso, feature.forest
        assert max(standing.rank for standing in methods) <= 2
    assert comparison.only_relief == comparison.interactions == []


def test_comparison_points_out_an_interaction_but_not_selected_noise():
    # Mirroring the rows leaves neither feature any chance link to the class.
    rng = np.random.default_rng(0)
    pairs = rng.uniform(-1, 1, (150, 2))
    a, b = rng.permutation(np.concatenate([pairs, -pairs])).T
    columns = {"a": a, "b": b, **noise_columns(rng, 300, 6), "y": a * b > 0}
    ranking = scored(columns, comparison=True, selection={"rule": "top_k", "value": 5})
    assert sorted(ranking.comparison.interactions) == ["a", "b"]


def test_only_relief_finds_an_interaction_among_columns_that_distract_a_forest():
    rng = np.random.default_rng(0)
    a, b = rng.integers(0, 2, (2, 300))
    columns = {"a": a, "b": b, **noise_columns(rng, 300, 60), "y": a ^ b}
    assert sorted(scored(columns, comparison=True).comparison.only_relief) == ["a", "b"]


def test_mutual_information_of_many_classes_is_the_usual_one_less_its_bias():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 3, 300)
    kind = np.where(rng.random(300) < 0.5, y, rng.integers(0, 4, 300))
    columns = {"kind": kind.astype(str), **noise_columns(rng, 300, 2), "y": y}
    features = scored(columns, comparison=True).comparison.features
    found = next(feature for feature in features if feature.name == "kind")
    bias = (4 - 1) * (3 - 1) / (2 * 300)
    assert found.mutual_information.score == pytest.approx(mutual_info_score(kind, y) - bias)
    assert found.lasso.rank == 1

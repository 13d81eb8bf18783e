import inspect
import json
import pickle
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils import estimator_checks

import relief_core
from relief_core import Auto, MultiSURF, ReliefF, RReliefF, TuRF
from relief_core.algorithms import ALGORITHMS
from relief_core.errors import InputError
from relief_core.estimators.selectors import SELECTORS
from tests.core.scoring_cases import interaction, linear, pure_noise, scored

REFERENCE = Path(__file__).parents[2] / "reference"
CASES = json.loads((REFERENCE / "cases.json").read_text())


def split(columns, library=pd):
    y = columns.pop("y")
    return library.DataFrame(columns), y


@pytest.fixture
def arrays():
    X, y = split(interaction())
    return X.to_numpy(), y


@pytest.mark.filterwarnings("ignore:No features were selected")
@estimator_checks.parametrize_with_checks([selector() for selector in SELECTORS.values()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_global_output_transform_pandas",
    ],
)
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
def test_scikit_learn_checks_of_frames(check):
    getattr(estimator_checks, check)("ReliefF", ReliefF(n_features_to_select=2))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_reference_weights(case):
    body = dict(case["request"])
    X = pd.read_csv(REFERENCE / case["file"])
    y, algorithm = X.pop(body.pop("target")), dict(body.pop("algorithm"))
    selector = getattr(relief_core, ALGORITHMS[algorithm.pop("name")].__name__)
    fitted = selector(**algorithm, **body, significance=False).fit(X, y)
    weights = pd.Series(fitted.feature_importances_, X.columns)[fitted.dropped_in_round_ == 0]
    assert weights.to_dict() == pytest.approx(case["weights"], abs=case["tolerance"])


@pytest.mark.parametrize("model", ALGORITHMS.values())
def test_a_selector_takes_its_parameters_from_the_algorithm(model):
    selector = getattr(relief_core, model.__name__)
    parameters, manual = inspect.signature(selector).parameters, " ".join(selector.__doc__.split())
    assert model.__name__ in relief_core.__all__
    for name in model.model_fields.keys() - {"name"}:
        field = model.model_fields[name]
        assert name == "base" or parameters[name].default == field.default
        assert " ".join(field.description.split()) in manual


@pytest.mark.parametrize("library", [pd, pl])
def test_a_selector_gives_what_a_job_gives(library):
    columns = linear() | {"row_id": np.arange(300)}
    ranking, (X, y) = scored(columns), split(columns, library)
    fitted = Auto().fit(X, y)
    assert (fitted.shortlist_, fitted.explained_) == (ranking.shortlist, ranking.explained)
    for feature in ranking.features:
        at = list(X.columns).index(feature.name)
        assert fitted.feature_importances_[at] == pytest.approx(feature.weight)
        assert fitted.gains_[at] == pytest.approx(feature.gain)
        assert fitted.effects_.get(feature.name) == feature.effect
        assert fitted.shares_[at] == pytest.approx(feature.share)
        assert fitted.p_values_[at] == pytest.approx(feature.p_value)
        assert (fitted.ranking_[at], fitted.support_[at]) == (feature.rank, feature.selected)
    assert fitted.excluded_ == ranking.excluded != []
    assert (fitted.feature_importances_[-1], fitted.p_values_[-1]) == (0, 1)


@pytest.mark.parametrize("library", [pd, pl])
def test_transform_keeps_text_and_types(library):
    X, y = split(linear(), library)
    fitted = RReliefF().fit(X, y)
    assert fitted.transform(X).tolist() == X[["a", "kind"]].to_numpy().tolist()
    assert fitted.set_output(transform=library.__name__).transform(X).equals(X[["a", "kind"]])


@pytest.mark.parametrize(
    "convert",
    [
        *(lambda X, dtype=dtype: X.astype(dtype) for dtype in ("u1", "i8", "f2", ">f8", "g", "O")),
        np.asfortranarray,
        np.ndarray.tolist,
        sparse.csr_matrix,
        sparse.coo_array,
    ],
)
def test_every_container_gives_the_same_weights_and_is_left_alone(arrays, convert):
    X, y = np.round(arrays[0] * 100).clip(0), arrays[1]
    given = convert(X)
    before = pickle.dumps(given)
    weights = ReliefF(n_features_to_select=2).fit(given, y).feature_importances_
    assert weights == pytest.approx(ReliefF().fit(X, y).feature_importances_, abs=1e-6)
    assert pickle.dumps(given) == before


def test_n_features_to_select_skips_the_test(arrays):
    selector = ReliefF().fit(*arrays)
    assert selector.get_support(indices=True).tolist() == [0, 1]
    assert selector.p_values_.shape == (8,)
    selector.set_params(n_features_to_select=0.5).fit(*arrays)
    assert selector.get_support().sum() == 4
    assert not hasattr(selector, "p_values_")
    assert selector.set_params(significance=True).fit(*arrays).p_values_.shape == (8,)


@pytest.mark.parametrize("selection", ["elbow", "cross_validated", {"rule": "top_k", "value": 2}])
def test_selection_rules(arrays, selection):
    fitted = ReliefF(selection=selection).fit(*arrays)
    assert fitted.get_feature_names_out().tolist() == ["x0", "x1"]


def test_selecting_nothing_warns():
    X, y = split(pure_noise())
    with pytest.warns(UserWarning, match="No features were selected"):
        assert ReliefF().fit_transform(X, y).shape == (120, 0)


@pytest.mark.parametrize("chosen", [["kind"], "kind", [1], np.array([-7]), np.arange(8) == 1])
def test_columns_are_named_by_name_index_or_mask(chosen):
    X, y = split(linear())
    expected = RReliefF().fit(X, y).feature_importances_
    X["kind"] = X["kind"].map({"p": 10, "q": 20, "r": 70})
    assert RReliefF(categorical=chosen).fit(X, y).feature_importances_ == pytest.approx(expected)
    assert RReliefF(features=chosen).fit(X, y).ranking_.tolist() == [0, 1, 0, 0, 0, 0, 0, 0]


def test_numbers_stored_as_text_are_numbers():
    X, y = split(linear())
    X["a"] = X["a"].mask(X.index == 3)
    expected = RReliefF().fit(X, y).feature_importances_
    X["a"] = X["a"].astype(str).mask(X.index == 3, " ")
    assert RReliefF().fit(X, y).feature_importances_ == pytest.approx(expected)


def test_columns_may_be_called_y_and_groups():
    X, y = split(interaction())
    X = X.rename(columns={"a": "y", "b": "groups"})
    fitted = ReliefF(features=list(X)).fit(X, y, groups=[f"g{row // 2}" for row in range(300)])
    assert fitted.get_feature_names_out().tolist() == ["y", "groups"]
    assert "grouped_rows" in [note.code for note in fitted.notes_]


@pytest.mark.parametrize("base", [None, "relieff", {"name": "relieff"}, ReliefF()])
def test_a_grid_reaches_the_base_of_a_wrapper(arrays, base):
    steps = [("select", TuRF(base, keep=2, significance=False)), ("model", KNeighborsClassifier())]
    grid = {"select__base__n_neighbors": np.array([7]), "select__keep": np.arange(1, 3)}
    search = GridSearchCV(Pipeline(steps), grid, cv=2, error_score="raise").fit(*arrays)
    best = pickle.loads(pickle.dumps(search.best_estimator_["select"]))
    assert (best.algorithm_.keep, best.algorithm_.base.n_neighbors) == (2, 7)
    assert best.get_support(indices=True).tolist() == [0, 1]
    assert clone(best).get_params()["base__n_neighbors"] == 7


def test_the_choice_of_output_survives_cloning():
    X, y = split(linear())
    copy = clone(RReliefF().set_output(transform="pandas"))
    assert copy.fit_transform(X, y).equals(X[["a", "kind"]])
    with config_context(transform_output="pandas"):
        assert RReliefF().fit_transform(X, y).equals(X[["a", "kind"]])


def test_subclassing_alters_no_registry(arrays):
    algorithms, selectors = dict(ALGORITHMS), dict(SELECTORS)

    class SameName(ALGORITHMS["relieff"]):
        pass

    class NewName(ALGORITHMS["relieff"]):
        name: Literal["mine"]

    class TopTwo(ReliefF):
        def __init__(self, n_neighbors=5):
            super().__init__(n_neighbors=n_neighbors, n_features_to_select=2)

    assert (algorithms, selectors) == (ALGORITHMS, SELECTORS)
    assert clone(TopTwo()).fit(*arrays).get_support(indices=True).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("selector", "message"),
    [
        (ReliefF(n_neighbors=0), "^`n_neighbors` is 0. Give a whole number that is at least 1 and"),
        (ReliefF(sample=-3), "^`sample` is -3. Give a whole number .* at most 1, or 'auto'.$"),
        (ReliefF(metric="taxi"), "^`metric` is 'taxi'. Give 'manhattan', 'euclidean', or 'cos"),
        (ReliefF(multipliers={"x0": -1}), "a dict, each item a number that is at least 0"),
        (ReliefF(validation={"folds": 1}), "^`validation.folds` is 1. Give a whole number"),
        (ReliefF(validation={"fold": 3}), "no option `validation.fold`. Did you mean `folds`"),
        (ReliefF(validation="yes"), "^`validation` is 'yes'. Give a dict of options or True"),
        (ReliefF(features=()), r"^`features` is \[\]. Give a list of at least 1,"),
        (TuRF(ReliefF(sigma=0)), "^`base.sigma` is 0. Give a number that is at least 0.001.$"),
        (TuRF("releif"), "^`base` is 'releif'. Give 'auto', 'relief', "),
        (TuRF(ReliefF), r"`base` is a class. Give an instance: ReliefF\(\)"),
        (ReliefF(n_neighbors=True), "`n_neighbors`"),
        (ReliefF(n_features_to_select=0), "`n_features_to_select` is 0"),
        (ReliefF(n_features_to_select=2, selection="elbow"), "not both"),
        (ReliefF(selection="top_k"), "needs `value`"),
        (ReliefF(categorical=[8]), "index 8, but X has 8 columns"),
        (ReliefF(n_jobs=0), "`n_jobs` is 0"),
        (TuRF(MultiSURF(categorical=[0])), "Set `categorical` on TuRF"),
        (TuRF({"n_neighbors": 3}), "Give a selector"),
        (TuRF(TuRF()), "`base`"),
    ],
)
def test_a_bad_parameter_is_named(arrays, selector, message):
    with pytest.raises(InputError, match=message):
        selector.fit(*arrays)

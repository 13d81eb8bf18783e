"""Every path through the engine gives the weights of the naive oracle."""

from contextlib import ExitStack
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import load_iris

from relief_core.algorithms.sampling import draw
from relief_core.data.packed import PackedMatrix
from relief_core.engine import coding, dense, nearest, screen, search, tree
from relief_core.engine.nearest import NearestSearch
from relief_core.runtime import cost
from relief_core.runtime.run import Run
from tests.core.synthetic import LARGE, Case, algorithms, cases, make_case


def assert_same(actual, expected):
    assert_allclose(actual, expected, rtol=0, atol=2e-7, equal_nan=False)


@settings(max_examples=250)
@given(cases(), st.data())
def test_every_option_agrees_with_the_oracle(case, data):
    algorithm = data.draw(algorithms(case))
    assert_same(case.weights(algorithm), case.expected(algorithm))


# What makes a small table take a large one's path.
FORCED = {
    "tree": [
        (cost, "tree_may_help", lambda *shape: True),
        (screen, "MOST_FEATURES", 0),
        (cost, "tree_seconds", lambda *work: 0),
        (tree, "FEWEST_POINTS_PER_PATTERN", 0),
    ],
    "scan": [(screen, "MOST_FEATURES", 0)],
    "screen": [(screen, "FEWEST_POOL_POINTS", 0), (screen, "FEWEST_STEPS", 0)],
    "batches": [(search, "CACHED_DISTANCES", 0)],
    "bytes": [(dense, "FEWEST_BYTE_CELLS", 0)],
    "bits": [(coding, "FEWEST_PACKED_FEATURES", 1)],
    "chunks": [(nearest, "CHUNK_TILES", 1), (screen, "CHUNK_TILES", 1)],
    "symmetry": [(search, "FEWEST_SYMMETRIC_BYTES", 0), (search, "POINTS_PER_SYMMETRIC_BYTE", 1e9)],
    "finer codes": [(nearest, "FEWEST_PROBED_DIFFERENCES", 0), (nearest, "SPARE_CANDIDATES", 0)],
}


@settings(max_examples=250)
@given(
    cases() | cases(kinds=("genotype", "category", "counts")),
    st.sampled_from(list(FORCED)),
    st.sampled_from(["bytes", "bits", "tree", "scan", "screen"]),
    st.data(),
)
def test_every_path_agrees_with_the_oracle(case, first, second, data):
    algorithm = data.draw(algorithms(case))
    with ExitStack() as stack:
        for forced in FORCED[first] + FORCED[second]:
            stack.enter_context(patch.object(*forced))
        assert_same(case.weights(algorithm), case.expected(algorithm))


@settings(max_examples=100)
@given(cases(), st.data())
def test_a_sparse_table_gives_the_dense_weights(case, data):
    algorithm = data.draw(algorithms(case))
    assert_same(case.weights(algorithm, wrap=sparse.csc_array), case.weights(algorithm))


@given(
    cases(kinds=("normal", "skewed", "category")),
    st.sampled_from(
        [
            {"name": "turf", "keep": 2},
            {"name": "turf", "drop": 0.1, "keep": 1},
            {"name": "vls", "subset_size": 2, "n_subsets": 3, "random_state": 5},
            {"name": "iterative", "max_iter": 3},
        ]
    ),
    st.data(),
)
def test_wrappers_agree_with_the_oracle(case, wrapper, data):
    algorithm = wrapper | {"base": data.draw(algorithms(case))}
    assert_same(case.weights(algorithm), case.expected(algorithm))


def path_of(case):
    prepared = case.weighing({"name": "relief", "sample": 2}).prepared
    search = NearestSearch(prepared.space, prepared.target.classes, np.ones(10), Run())
    if search.index is not None:
        return type(search.index).__name__.lower()
    return search.coding.total.sections[0].weights.dtype.name


@pytest.mark.parametrize("name", ["relieff", "rrelieff", "multisurfstar", "murelief"])
@pytest.mark.parametrize("shape", LARGE)
def test_fast_paths_agree_with_the_oracle_on_sampled_rows(shape, name):
    path, kinds, n_rows, extra = LARGE[shape]
    assert path_of(make_case(kinds, n_rows, **extra)) == path
    task = "regression" if name == "rrelieff" else "classification"
    case = make_case(kinds, n_rows, task, **extra)
    weighing = case.weighing({"name": name, "sample": 30})
    sample = draw(weighing.prepared.target, 30, seed=0)
    assert_same(weighing.weights[:-1], case.expected({"name": name}, sample))


def test_more_ties_than_a_candidate_list_holds():
    random = np.random.default_rng(0)
    cells = np.column_stack([random.permutation(900), random.integers(0, 2, 900)]).astype(float)
    case = Case(cells, random.integers(0, 2, 900), [True, True], "classification")
    assert_same(case.weights({"name": "relieff"}), case.expected({"name": "relieff"}))


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_blank_rows_that_tie_with_every_other(task, monkeypatch):
    monkeypatch.setattr(nearest, "BLOCK_DISTANCES", 1_000)
    case = make_case(["normal"] * 3, 700, task)
    case.cells[:9] = np.nan
    assert_same(case.weights({"name": "auto"}), case.expected({"name": "auto"}))


def test_neighbours_closer_together_than_the_rounding():
    case = make_case(["normal"] * 20, 300)
    case.cells[2:] *= 1e-4
    assert_same(case.weights({"name": "relieff"}) * 1e3, case.expected({"name": "relieff"}) * 1e3)


def test_weights_fed_back_from_one_dominant_feature():
    case = make_case(["normal"] * 30 + ["category"], 400)
    case.y = (case.cells[:, 0] > 0).astype(float)
    algorithm = {"name": "iterative", "max_iter": 3, "base": {"name": "relieff"}}
    assert_same(case.weights(algorithm), case.expected(algorithm))


def test_a_sparse_mean_that_rests_on_far_neighbours():
    case = make_case(["genotype", "mostly_zero", "tenths", "counts"], 110, gaps=0.6, copies=2)
    algorithm = {"name": "relieff", "metric": "euclidean", "sigma": 0.5}
    assert_same(case.weights(algorithm, wrap=sparse.csc_array), case.expected(algorithm))


def test_iris_matches_the_published_weights():
    case = Case(*load_iris(return_X_y=True), [False] * 4, "classification")
    assert_allclose(case.weights({"name": "relieff"}), [0.1399, 0.1226, 0.3590, 0.3754], atol=1e-3)


@pytest.mark.parametrize("size", [1.7e308, 1e300, 1e-310, 5e-324])
@pytest.mark.parametrize("wrap", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"outliers": "keep"},
        {"scaling": "zscore"},
        {"scaling": "quantile"},
        {"missing": "impute"},
    ],
)
def test_any_finite_value_scores_like_an_ordinary_one(size, wrap, options):
    case = make_case(["genotype", "normal", "genotype"], 80, "regression", gaps=0.05)
    case.cells[:, [0, 2]] -= 1
    case.categorical[2], case.y = True, np.sign(case.y)
    extreme = Case(case.cells * [size, 1, size], case.y * size, case.categorical, case.task)
    algorithm = {"name": "rrelieff"} | options
    assert_same(extreme.weights(algorithm, wrap=wrap), case.weights(algorithm))


def test_packed_genotypes_stay_at_a_byte_a_cell():
    case = make_case(["genotype"] * 400, 200, gaps=0.01)
    weighed = case.weighing({"name": "relieff"}, wrap=PackedMatrix.of)
    assert weighed.prepared.space.cells.itemsize == 1
    assert_same(weighed.weights[:-1], case.expected({"name": "relieff"}))

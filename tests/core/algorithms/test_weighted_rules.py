"""The SWRF family and MuRelief give the weights that skrebate 0.8.4 computed."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from relief_core.algorithms.radius import _sigmoid
from tests.core.synthetic import Case, make_case

REFERENCE = Path(__file__).parents[2] / "reference"
CASES = json.loads((REFERENCE / "weighted_rules.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda c: f"{c['file']}-{c['algorithm']}")
def test_weights_match_skrebate(case):
    values = np.loadtxt(REFERENCE / case["file"], delimiter=",", skiprows=1)
    cells, categorical = values[:, :-1], [case["categorical"]] * len(case["weights"])
    found = Case(cells, values[:, -1], categorical, case["task"]).weights(
        {"name": case["algorithm"]}
    )
    assert_allclose(found, case["weights"], rtol=0, atol=1e-6)


@pytest.mark.parametrize("wrapper", [{"name": "turf", "keep": 2}, {"name": "vls", "n_subsets": 3}])
@pytest.mark.parametrize("name", sorted({case["algorithm"] for case in CASES}))
def test_each_is_a_wrappers_base(name, wrapper):
    case, algorithm = make_case(["normal"] * 7, 30), wrapper | {"base": {"name": name}}
    assert_allclose(case.weights(algorithm), case.expected(algorithm), rtol=0, atol=2e-7)


@pytest.mark.parametrize(("dtype", "error"), [(np.float32, 3e-7), (np.float64, 1e-10)])
def test_the_sigmoid_is_tanh(dtype, error):
    depths = np.append(np.linspace(0, 10, 10_001), 1e12).astype(dtype)
    assert_allclose(_sigmoid(depths.copy()), np.tanh(2.0 * depths), rtol=0, atol=error)

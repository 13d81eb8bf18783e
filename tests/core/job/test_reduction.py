from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from relief_core.errors import InputError
from relief_core.job.reduction import reduce_table
from tests.core.scoring_cases import linear, scored, table_of


@pytest.fixture(scope="module")
def ranking():
    return scored(linear(), significance=False)


def test_keeps_the_selection_and_the_target_in_the_tables_order(ranking):
    table = table_of(**linear())
    reduced = reduce_table(table, ranking, ["kind", "a"], weighted=False)
    assert reduced.names == ["a", "kind", "y"]
    assert reduced.levels == {1: ["p", "q", "r"]}
    assert np.array_equal(reduced.values, table.values[:, [0, 1, -1]])


def test_another_table_needs_neither_the_target_nor_the_same_order(ranking):
    other = table_of(extra=[1, 2], kind=["z", "p"], a=[0.5, 0.25])
    reduced = reduce_table(other, ranking, ["a", "kind"], weighted=False)
    assert reduced.names == ["kind", "a"]
    assert reduced.values.tolist() == [[1, 0.5], [0, 0.25]]


@pytest.mark.parametrize("stored", [np.array, sparse.csc_array])
def test_soft_weighting_scales_numbers_but_not_categories_or_the_target(ranking, stored):
    table = table_of(**linear())
    weights = {feature.name: feature.weight for feature in ranking.features}
    low, high = min(weights.values()), max(weights.values())
    factors = [
        1 if name in ("kind", "y") else 0.5 + (weights[name] - low) / (high - low)
        for name in table.names
    ]
    given = replace(table, values=stored(table.values))
    weighted = reduce_table(given, ranking, list(weights), weighted=True)
    assert np.allclose(weighted.dense(range(len(factors))), table.values * factors)
    assert np.array_equal(given.dense(range(len(factors))), table.values)


@pytest.mark.parametrize(
    ("columns", "selected", "message"),
    [
        ({"b": [1, 2]}, ["a"], "lacks 1 of the job's features: 'a'"),
        ({"a": ["1", "oops"]}, ["a"], "'a' as numbers, but in this table it holds text"),
        ({"a": [1, 2]}, [], "selection is empty"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(ranking, columns, selected, message):
    with pytest.raises(InputError, match=message):
        reduce_table(table_of(**columns), ranking, selected, weighted=True)

"""What must not change a weight."""

from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from relief_core.engine import search, tree
from relief_core.runtime.run import Run
from tests.core.engine.test_exactness import assert_same
from tests.core.synthetic import Case, algorithms, cases, make_case

scored_cases = cases().flatmap(lambda case: st.tuples(st.just(case), algorithms(case)))


@given(scored_cases)
def test_row_order(scored):
    case, algorithm = scored
    order = np.random.default_rng(0).permutation(len(case.y))
    shuffled = Case(case.cells[order], case.y[order], case.categorical, case.task)
    assert_same(shuffled.weights(algorithm), case.weights(algorithm))


@given(scored_cases)
def test_column_order(scored):
    case, algorithm = scored
    mirrored = Case(case.cells[:, ::-1], case.y, case.categorical[::-1], case.task)
    assert_same(mirrored.weights(algorithm)[::-1], case.weights(algorithm))


@given(scored_cases, st.sampled_from([(1.8, 32), (1e-200, 0), (1e300, 0)]))
def test_units(scored, units):
    case, algorithm = scored
    converted = Case(case.cells * units[0] + units[1], case.y, case.categorical, case.task)
    assert_same(converted.weights(algorithm), case.weights(algorithm))


@given(scored_cases)
def test_class_names_and_target_units(scored):
    case, algorithm = scored
    y = 100 - 3 * case.y if case.task == "classification" else 3 * case.y + 100
    renamed = Case(case.cells, y, case.categorical, case.task)
    assert_same(renamed.weights(algorithm), case.weights(algorithm))


@given(scored_cases, st.sampled_from([7.0, np.nan]))
def test_a_constant_or_empty_column(scored, value):
    case, algorithm = scored
    cells = np.column_stack([case.cells, np.full(len(case.y), value)])
    weights = Case(cells, case.y, [*case.categorical, False], case.task).weights(algorithm)
    assert weights[-1] == 0
    assert_same(weights[:-1], case.weights(algorithm))


@given(scored_cases, st.integers(1, 5), st.integers(1, 70))
def test_block_size_and_threads(scored, threads, block_rows):
    case, algorithm = scored
    expected = case.weights(algorithm, Run(threads=1))
    with patch.object(search.Search, "_block_rows", return_value=block_rows):
        assert_same(case.weights(algorithm, Run(threads=threads)), expected)


@pytest.mark.parametrize("name", ["relieff", "surf", "turf", "iterative"])
def test_sharding(name, monkeypatch):
    monkeypatch.setattr(search, "SHARD_SECONDS", 1e-5)
    case, keys, progress = make_case(["normal"] * 12, 200), [], []

    def share(key, count, compute, report):
        keys.append(key)
        total = 0
        for finished, shard in enumerate(reversed(range(count)), 1):
            total = total + compute(shard)
            report(finished / count)
        return total

    shared = case.weights({"name": name}, Run(share=share, report=progress.append))
    assert_same(shared, case.weights({"name": name}))
    assert keys
    assert len(set(keys)) == len(keys)
    assert np.diff(progress).min() > -1e-9


def test_shards_cut_from_another_order_have_another_key(monkeypatch):
    monkeypatch.setattr(search, "SHARD_SECONDS", 1e-5)
    case, keys = make_case(["normal"] * 2, 20_000), []

    def share(key, count, compute, report):
        keys.append(key)
        return sum(map(compute, range(count)))

    algorithm, k_d_order = {"name": "relieff", "sample": 40}, tree.k_d_order
    usual = [case.weights(algorithm, Run(share=share)) for _ in range(2)]
    monkeypatch.setattr(tree, "k_d_order", lambda embed, *rest: k_d_order(Mirrored(embed), *rest))
    assert_same(case.weights(algorithm, Run(share=share)), usual[0])
    assert keys[0] == keys[1] != keys[2]


class Mirrored:
    def __init__(self, embed):
        self.embed, self.n_channels = embed, embed.n_channels

    def __call__(self, rows):
        return -self.embed(rows)

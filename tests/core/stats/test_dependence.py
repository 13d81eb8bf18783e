from itertools import product

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer

from benchmarks.calibration_cases import Draw, class_of_8, coin, wander
from relief_core.job.plan import plan
from relief_core.job.prepare import prepare
from relief_core.runtime.run import Run
from relief_core.stats.dependence import find_dependence


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def dependence(features, target, breaks=(), **more):
    prepared = prepare(plan(*Draw(features, target, **more).job()), Run(threads=1))
    return find_dependence(prepared, breaks)


def codes(found):
    return [note.code for note in found.notes]


def same_partition(first, second):
    return len(set(first)) == len(set(second)) == len(set(zip(first, second, strict=True)))


def test_independent_rows_are_units_of_their_own(rng):
    found = dependence(rng.normal(size=(500, 10)), coin(rng, 500))
    assert found.units.tolist() == list(range(500))
    assert not found.notes


def test_copies_share_a_unit(rng):
    source = rng.integers(0, 200, 600)
    found = dependence(rng.normal(size=(200, 5))[source], coin(rng, 200)[source])
    assert same_partition(found.units, source)
    assert codes(found) == ["copies_counted_once"]


def test_adjacent_copies_are_not_time_order(rng):
    found = dependence(rng.normal(size=(200, 5)).repeat(3, axis=0), coin(rng, 200).repeat(3))
    assert found.units.tolist() == np.arange(200).repeat(3).tolist()
    assert not found.ordered


def test_an_oversampled_class_counts_once(rng):
    target = class_of_8(rng)
    source = rng.permutation(np.r_[:400, rng.choice(np.flatnonzero(target), 384)])
    assert len(dependence(rng.normal(size=(400, 5))[source], target[source]).distinct) == 400


def test_a_repeated_table_of_few_patterns_keeps_its_chance_duplicates(rng):
    source = rng.permutation(900) // 3
    found = dependence(rng.integers(0, 2, (300, 4))[source], coin(rng, 300)[source])
    assert np.bincount(found.units).tolist() == [3] * 300


DISCRETE_TABLES = {
    "three bits": lambda rng: rng.integers(0, 2, (1000, 3)),
    "fourteen bits": lambda rng: rng.integers(0, 2, (1000, 14)),
    "one-hot": lambda rng: np.eye(4)[rng.choice(4, (1000, 5), p=[0.4, 0.3, 0.2, 0.1])],
    "party votes": lambda rng: np.column_stack(
        [coin(rng, 1000)[:, None] ^ (rng.random((1000, 20)) < 0.03), coin(rng, 1000)]
    ),
    "truth table": lambda rng: rng.permutation(np.tile(list(product((0, 1), repeat=5)), (9, 1))),
}


@pytest.mark.parametrize("kind", DISCRETE_TABLES)
def test_rows_that_are_equal_by_chance_are_no_copies(kind, rng):
    features = DISCRETE_TABLES[kind](rng)
    features = features.reshape(len(features), -1)
    assert len(np.unique(features, axis=0)) < len(features)
    assert not dependence(features, features[:, 0]).notes


def test_replicates_with_different_targets_are_a_group(rng):
    setting = rng.permutation(300) // 3
    found = dependence(rng.normal(size=(100, 6))[setting], rng.normal(size=300))
    assert same_partition(found.units, setting)
    assert codes(found) == ["grouped_rows"]


def test_groups_are_the_units_and_their_offsets_are_not_time_order(rng):
    groups = np.arange(600) // 30
    features = 3 * rng.normal(size=(20, 5))[groups] + rng.normal(size=(600, 5))
    found = dependence(features, coin(rng, 600), groups=groups)
    assert same_partition(found.units, groups)
    assert codes(found) == ["grouped_rows"]


def test_time_order_is_found_within_interleaved_groups(rng):
    features = wander(rng, 200, 15).reshape(600, 5)
    assert dependence(features, coin(rng, 600), groups=np.arange(600) % 3).ordered


def test_one_group_is_no_grouping(rng):
    assert not dependence(rng.normal(size=(100, 3)), coin(rng, 100), groups=np.ones(100)).notes


def test_a_group_for_each_row_declares_the_rows_independent(rng):
    found = dependence(wander(rng, 500, 5), coin(rng, 500), groups=np.arange(500))
    assert not found.ordered
    assert len(set(found.units)) == 500


def test_blocks_of_time_grow_with_the_memory_of_the_series(rng):
    brief, long = (dependence(wander(rng, 4000, 5, r), coin(rng, 4000)) for r in (0.5, 0.9))
    assert 4 <= brief.block_length <= 16
    assert 30 <= long.block_length <= 100
    assert long.units.tolist() == (np.arange(4000) // long.block_length).tolist()
    assert codes(long) == ["time_ordered"]


@pytest.mark.parametrize("classes", [2, 20])
def test_one_wandering_column_beside_a_clock_is_time_order(classes, rng):
    clock = rng.exponential(size=600).cumsum()
    features = np.column_stack([clock, wander(rng, 600, 1), rng.normal(size=(600, 10))])
    target = rng.integers(0, classes, 600)
    table, request = Draw(features, target).job()
    request = request.model_copy(update={"task": "classification"})
    assert find_dependence(prepare(plan(table, request), Run(threads=1))).ordered


def test_wandering_categories_are_time_order(rng):
    features = np.digitize(wander(rng, 600, 12), [-1, -0.3, 0.3, 1])
    assert dependence(features, coin(rng, 600), categorical=list(range(12))).ordered


@pytest.mark.parametrize("files", [1, 2])
def test_class_sorted_files_are_not_time_order(files, rng):
    target = np.tile(np.arange(8).repeat(100), files)
    features = 3 * rng.normal(size=(8, 6))[target] + rng.normal(size=(len(target), 6))
    assert not dependence(features, target).ordered


def test_a_file_sorted_by_its_numeric_target_is_not_time_order(rng):
    cause = np.sort(rng.normal(size=2000))
    features = np.column_stack([cause, cause**2, cause]) + rng.normal(size=(2000, 3)) / 20
    assert not dependence(features, cause).ordered


def test_a_file_sorted_by_any_measurement_is_not_time_order(rng):
    features, target = load_breast_cancer(return_X_y=True)
    for column in features.T:
        rows = np.lexsort([rng.random(len(column)), column])
        assert not dependence(features[rows], target[rows]).ordered


@pytest.mark.parametrize("categorical", [[], list(range(6))])
def test_a_factorial_design_in_nested_order_is_not_time_order(categorical):
    levels = [4, 4, 4, 3, 3, 3]
    design = np.array(list(product(*map(range, levels))))
    features = (design + 1) % levels if categorical else design
    assert not dependence(features, design.sum(axis=1) > 7, categorical=categorical).notes


def test_a_burst_in_a_mostly_zero_column_is_not_time_order():
    burst = (np.arange(400) >= 6) & (np.arange(400) < 11)
    assert not dependence(burst[:, None] * 1.0, np.arange(400) < 8).ordered


def test_a_jump_between_two_files_is_not_time_order(rng):
    features = rng.normal(size=(1000, 10)) + 50 * (np.arange(1000) >= 500)[:, None]
    assert dependence(features, coin(rng, 1000)).ordered
    assert not dependence(features, coin(rng, 1000), breaks=[500]).ordered

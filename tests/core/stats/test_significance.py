from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from sklearn.datasets import load_wine

from benchmarks.calibration_cases import (
    Draw,
    class_of_8,
    coin,
    heavy_tails,
    mixed,
    parity,
    plain,
    wander,
)
from relief_core.job.plan import plan
from relief_core.job.prepare import prepare
from relief_core.runtime.run import Run
from relief_core.stats import significance
from relief_core.stats.chances import as_normal, best_of
from relief_core.stats.dependence import find_dependence
from relief_core.stats.pairs import PairScan
from relief_core.stats.sample import draw as draw_sample
from relief_core.stats.significance import assess, local, neighbours

ALONE = Run(threads=1)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def prepared_of(draw, wrap=np.asarray, **options):
    table, request = draw.job()
    table = replace(table, values=wrap(table.values))
    return prepare(plan(table, request.model_copy(update=options)), ALONE)


def assessed(draw, run=ALONE, **options):
    return assess_alone(prepared_of(draw, **options), run)


def assess_alone(prepared, run=ALONE):
    """The test without the scan for pairs."""
    return assess(prepared, find_dependence(prepared), PairScan(), run)


def clear_winners(found):
    return np.flatnonzero(found.q_values < 0.002).tolist()


def codes(found):
    return [note.code for note in found.notes]


def naive_term(grid, row, independent, feature):
    """One row's contribution, from distances that never held the feature."""
    pool = np.arange(max(independent - neighbours.WINDOW, 0), independent)
    diffs = np.minimum(abs(grid.cells[pool] - grid.cells[row]), neighbours.FULL_DIFF).astype(float)
    distances = np.delete(diffs, feature, axis=1).sum(axis=1)
    count = int(neighbours.MOST_BUCKETS * np.sqrt(len(pool) / neighbours.WINDOW))
    count = min(count, grid.tiles.shape[1] + neighbours.BUCKETS_BEYOND_FEATURES)
    buckets = np.split(np.arange(len(pool)), np.arange(1, count) * len(pool) // count)
    nearest = np.array([bucket[distances[bucket].argmin()] for bucket in buckets])
    labels = grid.label_diffs[grid.labels[row], grid.labels[pool[nearest]]]
    line = np.column_stack([np.ones(count), distances[nearest]])
    weights = labels - line @ np.linalg.lstsq(line, labels)[0]
    offsets = grid.offsets[pool[nearest], feature] + grid.offsets[row, feature]
    return np.nansum(weights * (diffs[nearest, feature] - offsets))


@pytest.mark.parametrize(("n_rows", "width"), [(1700, 3), (300, 70), (100, 1100)])
def test_neighbours_are_those_found_with_the_feature_removed(n_rows, width, rng):
    features = np.where(
        np.arange(width) % 2, rng.normal(size=(n_rows, width)), rng.integers(0, 4, (n_rows, width))
    )
    features[rng.random(features.shape) < 0.05] = np.nan
    prepared = prepared_of(Draw(features, rng.integers(0, 3, n_rows), categorical=[0]))
    sample = draw_sample(prepared, find_dependence(prepared), n_rows)
    grid = local._grid(prepared, sample, ALONE)
    terms = np.zeros_like(grid.cells)
    neighbours.contributions(grid, sample.independent, 0, len(terms), terms)
    for row in (20, 64, len(terms) // 2, len(terms) - 1):
        for feature in (0, 1, width // 2, width - 1):
            expected = naive_term(grid, row, sample.independent[row], feature)
            assert terms[row, feature] == pytest.approx(expected, rel=1e-3, abs=0.5)


def test_the_grid_centres_every_diff_and_knows_its_variance(rng):
    prepared = prepared_of(mixed(rng))
    grid = local._grid(prepared, draw_sample(prepared, find_dependence(prepared), 400), ALONE)
    for feature in range(prepared.space.n_features):
        known = ~np.isnan(grid.offsets[:, feature])
        cells, offsets = grid.cells[known, feature], grid.offsets[known, feature]
        diffs = np.minimum(abs(cells - cells[:, None]), neighbours.FULL_DIFF)
        centred = diffs.astype(float) - offsets - offsets[:, None]
        assert centred.mean(axis=0) == pytest.approx(0, abs=1e-3)
        assert centred.var(axis=0) == pytest.approx(grid.variances[known, feature], rel=1e-4)


def test_two_binary_columns_give_the_chi_squared_p_value(rng):
    target = coin(rng, 2000)
    feature = target ^ (rng.random(2000) < 0.46)
    expected = stats.chi2_contingency(stats.contingency.crosstab(feature, target).count, False)
    assert assessed(Draw(feature[:, None], target)).p_values[0] == pytest.approx(
        expected.pvalue, rel=0.05
    )


@pytest.mark.parametrize("overlap", [1, 2, 3, 5])
def test_a_rare_flag_in_a_rare_class_is_no_surer_than_fishers_exact_test(overlap):
    target = np.arange(400) < 8
    flag = (np.arange(400) >= 8 - overlap) & (np.arange(400) < 13 - overlap)
    exact = stats.hypergeom.sf(overlap - 1, 400, 8, 5)
    assert exact <= assessed(Draw(flag[:, None] * 1.0, target)).p_values[0] <= np.sqrt(exact) * 4


def test_small_jumps_leave_a_z_score_as_it_is():
    assert as_normal(np.array([1.0, 5.0]), np.zeros(2)) == pytest.approx([1, 5], abs=0.01)


def test_the_best_of_several_tests_is_uniform_and_keeps_tiny_values_apart(rng):
    best = best_of(np.log(rng.random((5000, 3))), np.array([0.7, 0.2, 0.1])).min(axis=1)
    assert stats.kstest(np.exp(best), "uniform").pvalue > 0.01
    assert best_of(np.array([-50.0, -5000.0]), 0.5) == pytest.approx(np.log(2) - [50, 5000])


def test_noise_has_z_scores_that_are_nearly_standard_normal(rng):
    found = assessed(Draw(rng.normal(size=(600, 2000)), coin(rng, 600)))
    assert -0.3 < found.z_scores.mean() < 0.05
    assert 0.9 < found.z_scores.std() < 1.15
    assert 0.025 < (found.p_values < 0.05).mean() < 0.06
    assert found.p_values == pytest.approx(stats.norm.sf(found.z_scores), abs=1e-4)


def test_threads_and_column_order_change_nothing_but_the_seed_does(rng):
    draw = parity(rng, 900, 400)
    found = assessed(draw).z_scores
    assert assessed(draw, Run(threads=3)).z_scores.tolist() == found.tolist()
    backwards = assessed(replace(draw, features=draw.features[:, ::-1])).z_scores
    assert backwards[::-1] == pytest.approx(found, abs=1e-9)
    assert (
        assess_alone(replace(prepared_of(draw), seed=1), ALONE).z_scores.tolist() != found.tolist()
    )


def test_a_sparse_table_gives_what_its_dense_twin_does(rng):
    features = rng.poisson(0.3, (400, 40)) * 1.0
    draw = Draw(features, features[:, 0] + rng.random(400) > 0.8)
    found = assessed(draw, wrap=sparse.csc_array)
    assert found.z_scores == pytest.approx(assessed(draw).z_scores)
    assert clear_winners(found) == [0]


SHAPES = {
    "line": lambda x, noise: x + 2 * noise,
    "U": lambda x, noise: x**2 + noise,
    "wave": lambda x, noise: np.sin(5 * x) + noise / 3,
    "far tail": lambda x, noise: 20 * (x > 2.3) + noise,
    "spread": lambda x, noise: noise * np.exp(x),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_any_shape_of_effect_is_found(shape, rng):
    features = rng.normal(size=(1000, 8))
    target = SHAPES[shape](features[:, 0], rng.normal(size=1000))
    assert clear_winners(assessed(Draw(features, target))) == [0]


def test_a_class_of_8_can_be_explained(rng):
    features, target = rng.normal(size=(400, 20)), class_of_8(rng)
    features[:, 0] += 4 * target
    assert clear_winners(assessed(Draw(features, target))) == [0]


def test_hundreds_of_classes_and_categories(rng):
    target = rng.integers(0, 100, 3000)
    features = np.column_stack([3 * target + rng.integers(0, 3, 3000), rng.integers(0, 400, 3000)])
    found = assessed(Draw(features, target, categorical=[0, 1]), task="classification")
    assert clear_winners(found) == [0]


@pytest.mark.parametrize("width", [2, 3, 10])
def test_chance_duplicates_cost_no_power(width, rng):
    features = rng.integers(0, 2, (400, width))
    found = assessed(Draw(features, features[:, 0] ^ features[:, 1]))
    assert clear_winners(found) == [0, 1]
    assert found.z_scores[:2].min() > 15


def test_copying_every_row_adds_no_evidence(rng):
    draw = parity(rng, 200, 6)
    copied = assessed(Draw(np.tile(draw.features, (4, 1)), np.tile(draw.target, 4)))
    assert copied.z_scores == pytest.approx(assessed(draw).z_scores)


@pytest.mark.parametrize("count", [2, 5, 100])
def test_groups_that_nothing_follows_cost_little_power(count, rng):
    draw = replace(parity(rng, 1000, 6), groups=rng.integers(0, count, 1000))
    assert assessed(draw).z_scores[:2].min() > 10


def test_a_real_effect_shows_through_time_order(rng):
    features = wander(rng, 1000, 10)
    found = assessed(Draw(features, features[:, 0] + wander(rng, 1000, 1)[:, 0]))
    assert clear_winners(found) == [0]


def test_a_file_sorted_by_class_and_in_time_order_within_keeps_its_features():
    prepared = prepared_of(Draw(*load_wine(return_X_y=True)))
    assert find_dependence(prepared).ordered
    found = assess_alone(prepared)
    assert (found.q_values < 0.05).sum() >= 12


def test_one_rare_row_that_is_everyones_neighbour_proves_nothing():
    for seed in range(5):
        draw = heavy_tails(np.random.default_rng([9, seed]), 1500)
        assert assessed(draw).p_values.min() > 1e-5


def test_gaps_that_follow_the_class_are_evidence_and_the_values_are_not(rng):
    features, target = rng.normal(size=(400, 500)), rng.random(400) < 0.1
    features[rng.random(features.shape) < np.where(target, 0.1, 0.9)[:, None]] = np.nan
    found = assessed(Draw(features, target))
    assert set(found.evidence) == {"missingness"}
    assert codes(found) == ["informative_missingness"]


def test_gaps_that_follow_nothing_are_no_evidence(rng):
    features = rng.normal(size=(400, 500))
    features[rng.random(features.shape) < rng.random(500) * 0.9] = np.nan
    assert (assessed(Draw(features, rng.random(400) < 0.1)).p_values < 0.05).mean() < 0.07


def test_one_feature_among_tens_of_thousands_is_found_on_its_own(rng):
    features, target = rng.integers(0, 3, (150, 30_000)), coin(rng, 150)
    features[:, 7] = target + coin(rng, 150)
    found = assessed(Draw(features, target))
    assert clear_winners(found) == [7]
    assert codes(found) == ["interactions_untested", "unclear_features"]


def test_a_long_table_is_sampled_and_its_rare_class_kept_whole(rng, monkeypatch):
    monkeypatch.setattr(significance, "MARGINAL_ROWS", (1000, 1000))
    monkeypatch.setattr(significance, "LOCAL_ROWS", 500)
    features, target = rng.normal(size=(50_000, 4)), rng.permutation(50_000) < 40
    features[:, 0] += 2 * target
    prepared = prepared_of(Draw(features, target))
    rows = draw_sample(prepared, find_dependence(prepared), 1000).rows
    assert 990 <= len(rows) <= 1000
    assert target[rows].sum() == 40
    found = assess_alone(prepared)
    assert clear_winners(found) == [0]
    assert codes(found) == ["significance_sampled"]


def test_progress_rises_to_one(rng):
    fractions = []
    assessed(plain(rng, 2000), Run(threads=1, report=fractions.append))
    assert len(fractions) > 5
    assert fractions == sorted(fractions)
    assert fractions[-1] == pytest.approx(1)


@given(
    n_rows=st.sampled_from([2, 3, 5, 29, 30, 41, 64, 65, 130]),
    width=st.integers(1, 4),
    levels=st.sampled_from([1, 2, 3, 1000]),
    gaps=st.sampled_from([0, 0.3, 0.95]),
    groups=st.sampled_from([0, 2, 10]),
    task=st.sampled_from(["classification", "regression"]),
    in_order=st.booleans(),
    seed=st.integers(0, 1000),
)
def test_any_table_gets_finite_results(n_rows, width, levels, gaps, groups, task, in_order, seed):
    rng = np.random.default_rng(seed)
    features = rng.integers(0, levels, (n_rows, width)).astype(float)
    features = (features - levels // 2).cumsum(axis=0) if in_order else features
    features[rng.random(features.shape) < gaps] = np.nan
    target = np.arange(n_rows) * 2 // n_rows if in_order else coin(rng, n_rows)
    grouping = rng.integers(0, groups, n_rows) if groups else None
    prepared = prepared_of(Draw(features, target, categorical=[0], groups=grouping), task=task)
    found = assess_alone(prepared)
    assert len(found.z_scores) == len(prepared.columns)
    assert np.isfinite(found.z_scores).all()
    assert ((found.p_values > 0) & (found.p_values <= found.q_values + 1e-12)).all()
    assert (found.q_values <= 1).all()

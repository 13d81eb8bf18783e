from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse, stats

from benchmarks.calibration_cases import Draw, coin, parity
from relief_core import ReliefF
from relief_core.job.plan import plan
from relief_core.job.prepare import prepare
from relief_core.job.steps import assist, check, score
from relief_core.runtime.run import Run
from relief_core.stats import pairs
from relief_core.stats.dependence import find_dependence
from relief_core.stats.levels import MISSING
from relief_core.stats.pairs import counting, find_pairs, screen
from relief_core.stats.pairs.bins import cut_bins

ALONE = Run(threads=1)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def found_in(draw, run=ALONE):
    prepared = prepare(plan(*draw.job()), ALONE)
    return find_pairs(prepared, find_dependence(prepared), "all", run)


def scored(draw, run=ALONE, **fields):
    table, request = draw.job()
    return score(table, request.model_copy(update=fields), run)


def names(reported):
    return [pair.features for pair in reported]


def test_the_screen_keeps_the_pairs_that_plain_arithmetic_scores_highest(rng):
    draw = Draw(rng.binomial(2, rng.uniform(0.2, 0.5, 300), (333, 300)), rng.integers(0, 3, 333))
    prepared = prepare(plan(*draw.job()), ALONE)
    bins = cut_bins(prepared.space, np.arange(333), ALONE)
    strata = [np.flatnonzero(draw.target == label) for label in range(3)]
    squares, pooled = 0, 0
    commonest = bins.counts.argmax(axis=1)[:, None]
    for rows in strata:
        planes = np.stack([(bins.codes[:, rows] - commonest) % 3 == at for at in (1, 2)], 1) * 1.0
        planes -= planes.mean(axis=2, keepdims=True)
        root = np.linalg.cholesky(planes @ planes.swapaxes(1, 2) + counting.SHRINKAGE * np.eye(2))
        planes = np.linalg.solve(root, planes)
        z_scores = np.einsum("akr,blr->abkl", planes, planes) * np.sqrt(len(rows))
        squares, pooled = squares + z_scores**2, pooled + z_scores * np.sqrt(len(rows) / 333)
    scores = np.triu((squares - pooled**2).sum(axis=(2, 3)), 1)
    expected = np.argwhere(scores >= np.sort(scores, axis=None)[-50])
    kept = screen.best_pairs(bins, prepared.categorical, strata, 50, Run(threads=2))
    assert kept.tolist() == expected.tolist()


def test_bins_rise_leave_no_gap_and_keep_missing_cells_apart(rng):
    features = np.column_stack([rng.normal(size=600), rng.choice([1, 2, 50], 600), rng.random(600)])
    features[:, 2] *= features[:, 2] > 0.8
    features[:30, 0] = np.nan
    prepared = prepare(plan(*Draw(features, coin(rng, 600)).job()), ALONE)
    bins = cut_bins(prepared.space, np.arange(600), ALONE)
    assert bins.widths.tolist() == [6, 3, 3]
    assert (bins.codes[0, :30] == MISSING).all()
    for codes, values, counts in zip(bins.codes, features.T, bins.counts, strict=True):
        assert (np.diff(codes[values.argsort()].astype(int)) >= 0).all()
        assert np.bincount(codes[codes != MISSING], minlength=8).tolist() == counts.tolist()


def test_two_genotypes_get_the_p_value_of_the_analysis_of_variance(rng):
    cells = rng.integers(0, 3, (5000, 2))
    target = rng.normal(size=5000) + 0.25 * (cells == 1).all(axis=1)
    levels = [np.eye(3)[cells[:, 0]], np.eye(3)[cells[:, 1]]], [np.eye(9)[cells @ [3, 1]]]
    apart, together = (
        ((target - terms @ np.linalg.lstsq(terms, target)[0]) ** 2).sum()
        for terms in map(np.hstack, levels)
    )
    expected = stats.chi2.logsf((apart - together) / together * 4991, 4)
    found = found_in(Draw(cells, target, categorical=[0, 1]))
    assert found.log_p[0] == pytest.approx(expected - np.log(0.8), rel=0.15)


KINDS = {
    "number": lambda rng, n: (x := rng.normal(size=n), x > 0),
    "skewed": lambda rng, n: (x := rng.lognormal(0, 2, n), x > 1),
    "middle": lambda rng, n: (x := rng.random(n), abs(x - 0.5) < 0.25),
    "genotype": lambda rng, n: (x := rng.binomial(2, 0.5, n), x == 1),
    "category": lambda rng, n: (x := rng.integers(0, 6, n), np.isin(x, [0, 3, 4])),
}
TARGETS = {
    "two classes": lambda rng, odd: odd ^ (rng.random(len(odd)) < 0.1),
    "four classes": lambda rng, odd: 2 * odd + rng.integers(0, 2, len(odd)),
    "amounts": lambda rng, odd: odd + rng.normal(size=len(odd)) / 2,
}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_pair_of_any_kind_is_found_through_missing_cells(kind, target, rng):
    (a, first), (b, second) = KINDS[kind](rng, 1000), KINDS["category"](rng, 1000)
    features = np.column_stack([a, b, rng.normal(size=(1000, 60))])
    features[rng.random(features.shape) < 0.1] = np.nan
    categorical = [0, 1] if kind == "category" else [1]
    found = found_in(Draw(features, TARGETS[target](rng, first ^ second), categorical=categorical))
    assert names(pair for pair in found.reported if pair.q_value < 1e-3) == [["x0", "x1"]]
    assert found.features[0].tolist() == [0, 1]


def test_a_pair_among_thousands_selects_both_its_features(rng):
    draw = parity(rng, 400, 3000)
    assert scored(draw).selected in (["x0", "x1"], ["x1", "x0"])
    assert scored(draw, pairs=False).selected == []


def test_the_best_pairs_that_are_not_significant_are_kept_as_seeds(rng):
    found = found_in(Draw(rng.normal(size=(300, 40)), coin(rng, 300)))
    assert (found.scanned, len(found.features), found.reported) == (780, 100, [])
    assert (np.diff(found.z_scores) <= 0).all()


def test_the_grid_holds_the_rate_and_the_rows_of_each_cell(rng):
    cells = rng.integers(0, 2, (200, 2)) * [1, 5]
    target = (cells[:, 0] * 5 != cells[:, 1]) & (rng.random(200) < 0.9)
    (pair,) = scored(Draw(cells, target)).pairs
    members = [[(cells == (a, b)).all(axis=1) for b in (0, 5)] for a in (0, 1)]
    assert pair.grid.bins == [["0", "1"], ["0", "5"]]
    assert pair.grid.rows == np.sum(members, axis=2).tolist()
    rates = [
        [(target[rows] == int(pair.grid.of_class)).mean() for rows in line] for line in members
    ]
    assert np.array(pair.grid.target) == pytest.approx(np.array(rates))


def test_the_grid_of_a_sample_holds_the_whole_tables_rates(rng, monkeypatch):
    monkeypatch.setattr(pairs, "MOST_ROWS", 2000)
    cells = rng.integers(0, 2, (20_000, 2))
    target = rng.random(20_000) < np.where(cells[:, 0] == cells[:, 1], 0.01, 0.1)
    (pair,) = found_in(Draw(cells, target)).reported
    assert np.sum(pair.grid.rows) == 2000
    assert np.ravel(pair.grid.target) == pytest.approx([0.01, 0.1, 0.1, 0.01], rel=0.4)


def test_a_middle_class_is_no_interaction(rng):
    features = rng.normal(size=(2000, 2))
    target = np.digitize(features.sum(axis=1) + rng.normal(size=2000) / 2, [-1, 1])
    assert not found_in(Draw(features, target)).reported


def test_a_faint_product_shows_beside_strong_effects_and_many_columns(rng):
    features = rng.normal(size=(2000, 100))
    a, b = features[:, :2].T
    target = a + b + a * b / 2 + rng.normal(size=2000)
    assert names(found_in(Draw(features, target)).reported) == [["x0", "x1"]]


def test_threads_column_order_and_sparseness_change_nothing(rng):
    features = rng.poisson(0.7, (500, 300)) * 1.0
    draw = Draw(features, (features[:, 0] > 0) ^ (features[:, 1] > 0) ^ (rng.random(500) < 0.2))
    found = found_in(draw)
    assert found_in(draw, Run(threads=3)).log_p.tolist() == found.log_p.tolist()
    backwards = found_in(replace(draw, features=features[:, ::-1]))
    assert backwards.log_p[:20] == pytest.approx(found.log_p[:20], rel=1e-6)
    table, request = draw.job()
    thin = score(replace(table, values=sparse.csc_array(table.values)), request, ALONE)
    assert thin.pairs[0].z_score == pytest.approx(found.reported[0].z_score)


def test_past_its_cost_auto_says_how_to_scan_all(rng, monkeypatch):
    monkeypatch.setattr(pairs, "AUTO_SECONDS", screen.screening_seconds(300, 20))
    draw = parity(rng, 300, 21)
    declined = scored(draw)
    assert not declined.pairs
    assert "`all`" in next(n.message for n in declined.notes if n.code == "pairs_not_scanned")
    assert names(scored(draw, pairs="all").pairs) == [["x0", "x1"]]


def test_a_named_algorithm_without_the_test_scans_only_when_asked(rng):
    draw = parity(rng, 300, 5)
    data = draw.features, draw.target
    assert ReliefF(n_features_to_select=2).fit(*data).pairs_ == []
    assert names(ReliefF(n_features_to_select=2, pairs="auto").fit(*data).pairs_) == [["x0", "x1"]]
    assert names(ReliefF().fit(*data).pairs_) == [["x0", "x1"]]


def test_a_long_scan_is_shared_with_helpers_and_gives_the_same_pairs(rng, monkeypatch):
    draw = parity(rng, 200, 1500)
    alone = scored(draw)
    monkeypatch.setattr(screen, "SECONDS_PER_ROW", 2e-8)
    table, request = draw.job()
    request = request.model_copy(update={"pairs": "all"})
    assert check(table, request).shareable
    shards = {}

    def share(key, count, compute, report):
        for shard in range(count):
            if (key, shard) not in shards:
                shards[key, shard] = compute(shard)
            report((shard + 1) / count)
        return sum(shards[key, shard] for shard in range(count))

    assist(table, request, Run(1, share=share))
    helped, fractions = set(shards), []
    assert score(table, request, Run(1, fractions.append, share)) == alone
    assert len(helped) > 2
    assert set(shards) == helped
    assert (np.diff(fractions) > -1e-9).all()


def test_a_scan_can_be_cancelled_part_way(rng):
    def cancel(fraction):
        if 0.2 < fraction < 0.9:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        found_in(parity(rng, 100, 2000), Run(2, cancel))

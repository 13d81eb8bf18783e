"""Ranking by gain, the shortlist and how much it explains."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from relief_core import Auto, ReliefF, read_table
from relief_core.errors import InputError
from relief_core.job.reselection import reselect
from relief_core.selection.gain import pool
from relief_core.selection.rules import Selection
from tests.core.scoring_cases import interaction, linear, noise_columns, pure_noise, scored

QUICK = {"significance": False}


def order_of(ranking):
    return [feature.name for feature in ranking.features]


def additive(rows=600, seed=0):
    """`a`, `b` and `c` explain 0.59, 0.26 and 0.07 of the target."""
    rng = np.random.default_rng(seed)
    a, b, c = rng.normal(size=(3, rows))
    y = 3 * a + 2 * b + c + rng.normal(0, 1.1, rows)
    return {"a": a, "b": b, "c": c, **noise_columns(rng, rows, 8), "y": y}


def test_gains_are_the_shares_of_the_variation():
    ranking = scored(additive(rows=1500))
    assert (ranking.rank_by, ranking.shortlist) == ("gain", ["a", "b", "c"])
    gains = [feature.gain for feature in ranking.features]
    assert gains == pytest.approx([0.59, 0.26, 0.07, *[0] * 8], abs=0.03)
    assert ranking.explained == pytest.approx(0.92, abs=0.02)


def test_a_copy_stands_in_below_the_shortlist_and_above_noise():
    columns = additive()
    columns |= {"a_in_inches": columns["a"] / 2.54, "c_cubed": columns["c"] ** 3}
    ranking = scored(columns, **QUICK)
    assert [name[0] for name in ranking.shortlist] == ["a", "b", "c"]
    spares = ranking.features[3:5]
    assert {(spare.name[0], spare.stands_in_for[0]) for spare in spares} == {("a", "a"), ("c", "c")}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", ["numbers", "categories"])
def test_the_shortlist_holds_one_copy_of_a_member_of_an_interaction(seed, kind):
    a, b, other = np.random.default_rng(seed).normal(size=(3, 300))
    if kind == "categories":
        b = np.sign(b) * np.ceil(abs(b).clip(0, 2))
    columns = {"a": a, "b": b, "b_twice": 2 * b, "other": other, "y": (a * b > 0) * 1.0}
    categorical = ["b", "b_twice"] * (kind == "categories")
    shortlist = scored(columns, categorical=categorical).shortlist
    assert sorted(name[0] for name in shortlist) == ["a", "b"]


def test_a_proxy_leaves_once_its_parts_are_in():
    columns = additive()
    columns["y"] = 3 * columns["a"] + 3 * columns["b"]
    columns["proxy"] = columns["y"] + np.random.default_rng(1).normal(0, 2.6, 600)
    assert sorted(scored(columns, **QUICK).shortlist) == ["a", "b"]


def test_a_feature_that_corrects_another_comes_before_a_weaker_cause():
    rng = np.random.default_rng(0)
    shared, first, second, weak = rng.normal(size=(4, 1000))
    columns = {"gross": shared + first / 5, "tare": shared + second / 5, "weak": weak}
    y = columns["gross"] * 5.5 - columns["tare"] * 5 + weak * 0.45 + rng.normal(0, 0.3, 1000)
    assert scored(columns | {"y": y}, **QUICK).shortlist == ["gross", "tare", "weak"]


def test_what_replaces_the_first_choice_leads_in_its_place():
    columns = additive()
    columns["blend"] = (
        columns["a"] + 0.4 * columns["b"] + np.random.default_rng(1).normal(0, 0.3, 600)
    )
    ranking = scored(columns, **QUICK)
    assert ranking.features[3].name == "blend"
    assert ranking.shortlist == ["a", "b", "c"]


def test_many_levels_earn_a_category_nothing_beside_a_rare_class():
    rng = np.random.default_rng(0)
    flags = {f"flag{at}": (rng.random(1500) < 0.1).astype(int).astype(str) for at in range(12)}
    level = rng.lognormal(size=1500)
    letters = rng.choice(list("abcdefghijklmnopqrstuvwxyz"), 1500)
    columns = {"level": level, "letters": letters, **flags, "y": np.where(level > 6, "ill", "well")}
    ranking = scored(columns, **QUICK)
    assert ranking.shortlist == ["level"]
    assert order_of(scored(columns, rank_by="weight", **QUICK)).index("letters") < 2


def test_a_trend_that_adjacent_rows_hide_from_the_weights_comes_first():
    rng = np.random.default_rng(0)
    animal, day = np.divmod(np.arange(480), 12)
    y = day * (1 + rng.normal(0, 0.2, 40)[animal]) + rng.normal(0, 0.3, 480)
    columns = {"day": day, "animal": animal, "diet": (animal % 4).astype(str), "y": y}
    assert scored(columns, **QUICK).shortlist[0] == "day"


@pytest.mark.parametrize("order", [2, 3, 4])
def test_members_of_a_pure_interaction_share_their_gain(order):
    bits = np.random.default_rng(order).integers(2, size=(1200, 14))
    fitted = Auto(**QUICK).fit(bits, bits[:, :order].sum(axis=1) % 2)
    assert sorted(fitted.shortlist_) == [f"x{at}" for at in range(order)]
    assert fitted.gains_[:order] == pytest.approx([1 / order] * order, abs=0.03)
    assert {effect.shape for effect in fitted.effects_.values()} == {"in_combination"}


def test_a_member_of_a_set_that_also_works_alone_keeps_to_its_own_share():
    fitted = Auto(**QUICK).fit(read_table("examples/machines.csv"), "fault")
    gains = dict(zip(fitted.feature_names_in_, fitted.gains_, strict=True))
    assert gains["load"] == pytest.approx(gains["speed"])
    assert gains["load"] > 1.2 * gains["vibration"] > 0


def test_a_pair_among_very_many_snps_leads_the_heaviest_noise():
    rng = np.random.default_rng(0)
    snps = rng.binomial(2, np.r_[0.5, 0.5, rng.uniform(0.02, 0.5, 1500) ** 2], (800, 1502))
    y = (snps[:, 0] + snps[:, 1] + (rng.random(800) < 0.15)) % 2
    assert sorted(Auto(**QUICK).fit(snps, y).shortlist_) == ["x0", "x1"]


def test_an_interaction_is_found_beside_a_stronger_plain_effect():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(1200, 12)).astype(float)
    X[:, 0] = rng.normal(size=1200)
    y = X[:, 0] + 1.5 * (X[:, 1:4].sum(axis=1) % 2) + rng.normal(0, 0.3, 1200)
    shortlist = Auto(**QUICK).fit(X, y).shortlist_
    assert (shortlist[0], sorted(shortlist[1:])) == ("x0", ["x1", "x2", "x3"])


@pytest.mark.parametrize(("address", "rows"), [(2, 500), (3, 1000), (5, 5000)])
def test_the_address_of_a_multiplexer_comes_first(address, rows):
    bits = np.random.default_rng(0).integers(2, size=(rows, address + 2**address))
    y = bits[np.arange(rows), address + bits[:, :address] @ 2 ** np.arange(address)]
    assert sorted(Auto(**QUICK).fit(bits, y).ranking_[:address]) == list(range(1, address + 1))


@pytest.mark.parametrize(("rows", "width"), [(120, 20), (50, 300)])
def test_noise_has_no_shortlist(rows, width):
    rankings = [scored(pure_noise(rows, width, seed), pairs=False, **QUICK) for seed in range(20)]
    empty = [ranking for ranking in rankings if ranking.shortlist == []]
    assert len(empty) >= 19
    assert {ranking.explained for ranking in empty} == {0}


def test_explained_holds_on_fresh_rows_where_the_choice_was_wide():
    excess = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(2150, 200))
        y = X[:, :6].sum(axis=1) + rng.normal(0, 1.5, 2150)
        fitted = Auto(selection="shortlist", pairs=False, **QUICK).fit(X[:150], y[:150])
        kept = X[:, fitted.support_]
        errors = y[150:] - kept[150:] @ np.linalg.lstsq(kept[:150], y[:150])[0]
        excess.append(fitted.explained_ - (1 - errors.var() / y[150:].var()))
    # No model beats the true linear form, and curves that it does not need cost ours about 0.04.
    assert -0.1 < np.mean(excess) < 0


@pytest.mark.parametrize("how", ["copies", "group", "time"])
def test_a_row_does_not_predict_itself_through_rows_that_belong_with_it(how):
    rng = np.random.default_rng(0)
    cells, more = rng.normal(size=(100, 6)).repeat(5, axis=0), {}
    if how == "group":
        cells += rng.normal(0, 0.2, cells.shape)
        more = {"subject": np.arange(500) // 5}
    elif how == "time":
        cells = rng.normal(size=(500, 6))
        for row in range(1, 500):
            cells[row] += 0.95 * cells[row - 1]
    columns = {f"x{at}": cells[:, at] for at in range(5)} | more | {"y": cells[:, 5]}
    assert scored(columns, group="subject" if more else None, **QUICK).shortlist == []


def test_a_group_column_that_was_found_ranks_next_to_the_shortlist():
    columns, subject = additive(), np.random.default_rng(0).integers(20, size=600)
    columns["y"] = columns["y"] + np.random.default_rng(1).normal(0, 2, 20)[subject]
    ranking = scored(columns | {"subject": subject.astype(str)}, **QUICK)
    assert "subject" not in ranking.shortlist
    assert order_of(ranking)[len(ranking.shortlist)] == "subject"


def test_what_a_covariate_explains_earns_no_gain():
    rng = np.random.default_rng(0)
    age, cause = rng.normal(size=(2, 800))
    proxies = {f"proxy{at}": age + rng.normal(0, 0.5, 800) for at in range(6)}
    y = 2 * age + cause + rng.normal(0, 0.5, 800)
    ranking = scored({"age": age, "cause": cause, **proxies, "y": y}, covariates=["age"], **QUICK)
    assert ranking.shortlist == ["cause"]
    assert ranking.explained == pytest.approx(1 / 5.25, abs=0.04)


def test_a_very_rare_class_in_a_long_table_is_seen():
    rng = np.random.default_rng(0)
    X, rare = rng.normal(size=(60_000, 6)), rng.random(60_000) < 0.002
    X[rare, 4] += 2.5
    fitted = Auto(sample=50, pairs=False, **QUICK).fit(X, rare)
    assert fitted.shortlist_ == ["x4"]
    # In the rows that were read the class is far commoner, and the share is about 0.5.
    assert 0.02 < fitted.explained_ < 0.2


@pytest.mark.parametrize("cells", [pool.SCREENED_CELLS, 200 * 300])
def test_a_wide_table_is_screened_first(monkeypatch, cells):
    monkeypatch.setattr(pool, "SCREENED_CELLS", cells)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 1500))
    y = X[:, 700] + X[:, 1400] ** 2 + rng.normal(0, 0.3, 200)
    assert Auto(pairs=False).fit(X, y).shortlist_ == ["x1400", "x700"]


@pytest.mark.parametrize("rows", [400, 4500])
def test_order_units_and_threads_change_nothing(rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 7))
    X[:, 2], X[rng.random(rows) < 0.1, 1] = rng.integers(4, size=rows), np.nan
    y = (X[:, 0] * X[:, 3] + X[:, 2] + rng.normal(size=rows) > 1).astype(int)
    first = Auto(n_jobs=1, **QUICK).fit(X, y)
    order, columns = rng.permutation(rows), rng.permutation(7)
    second = Auto(n_jobs=3, **QUICK).fit((X * 1.8 + 32)[order][:, columns], y[order])
    assert list(second.ranking_) == list(first.ranking_[columns])
    assert second.gains_ == pytest.approx(first.gains_[columns], abs=1e-9)
    assert second.explained_ == pytest.approx(first.explained_, abs=1e-9)


def test_a_sparse_table_ranks_as_its_dense_form():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 8)) * (rng.random((300, 8)) < 0.4)
    y = X[:, 1] - X[:, 5] + rng.normal(0, 0.2, 300)
    dense, thin = (Auto(**QUICK).fit(cells, y) for cells in (X, sparse.csr_array(X)))
    assert (list(thin.ranking_), thin.shortlist_) == (list(dense.ranking_), dense.shortlist_)


@pytest.mark.parametrize("rank_by", ["weight", "z_score"])
def test_another_order_gives_no_shortlist(rank_by):
    ranking = scored(linear(), rank_by=rank_by)
    scores = [getattr(feature, rank_by) for feature in ranking.features]
    assert scores == sorted(scores, reverse=True)
    assert (ranking.shortlist, ranking.features[0].gain) == (None, None)
    with pytest.raises(InputError, match="`shortlist` needs a job with `rank_by`"):
        reselect(ranking, Selection(rule="shortlist"))


def test_a_named_algorithm_ranks_by_weight_and_can_select_the_shortlist():
    X = pd.DataFrame(interaction())
    y = X.pop("y")
    assert not hasattr(ReliefF().fit(X, y), "shortlist_")
    fitted = ReliefF(selection="shortlist").fit(X, y)
    assert list(fitted.get_feature_names_out()) == ["a", "b"]
    assert list(np.argsort(fitted.ranking_)) == list(np.argsort(-fitted.feature_importances_))


def test_the_rules_follow_the_order():
    columns = additive()
    ranking = scored(columns | {"a_again": columns["a"]})
    assert reselect(ranking, Selection(rule="shortlist")) == ["a", "b", "c"]
    assert reselect(ranking, Selection(rule="top_k", value=2)) == ["a", "b"]
    assert reselect(ranking, Selection(rule="cumulative", value=0.5)) == ["a", "a_again"]


def test_the_z_score_cannot_rank_without_the_test():
    with pytest.raises(InputError, match="needs `significance`"):
        Auto(rank_by="z_score", significance=False).fit(np.eye(4), [0, 0, 1, 1])


@pytest.mark.parametrize(
    ("file", "target", "best"),
    [
        ("ranking/ames.parquet", None, "Overall Qual"),
        ("ranking/caravan.parquet", None, "PPERSAUT"),
        ("ranking/hypothyroid.parquet", None, "TSH"),
        ("dependent/ChickWeight.csv", "weight", "Time"),
    ],
)
def test_the_known_best_column_of_a_real_table_is_first(shared_data, file, target, best):
    table = read_table(shared_data(file))
    assert Auto(**QUICK).fit(table, target or table.columns[-1].name).shortlist_[0] == best

"""Effects, and the note on a column that gives the target away."""

import numpy as np
import pandas as pd
import pytest

from relief_core import Auto

RNG = np.random.default_rng(0)
X, OTHER = RNG.uniform(0, 10, (2, 500))
NOISE = RNG.normal(0, 0.5, 500)


def fit(y, **columns):
    frame = pd.DataFrame({"other": OTHER, **columns})
    return Auto(significance=False).fit(frame, pd.Series(y, name="yield"))


@pytest.mark.parametrize(
    ("y", "shape"), [(X, "rises"), (-np.log1p(X) * 3, "falls"), (np.abs(X - 5), "curved")]
)
def test_the_shape_of_a_number(y, shape):
    effect = fit(y + NOISE, x=X).effects_["x"]
    assert (effect.shape, effect.of_class) == (shape, None)
    assert [point.rows for point in effect.points] == [100] * 5
    assert effect.points[0].target == pytest.approx((y + NOISE)[np.argsort(X)[:100]].mean())


def test_a_sentence_speaks_of_the_affirmative_class():
    tenure = np.arange(400) // 100
    churn = np.where(np.arange(400) % 100 < np.array([92, 70, 50, 9])[tenure], "Yes", "No")
    frame = pd.DataFrame({"tenure": tenure, "coin": RNG.random(400), "Churn": churn})
    effect = Auto(independent_rows=True).fit(frame, "Churn").effects_["tenure"]
    assert effect.sentence == "'Churn' = 'Yes' falls from 92% to 9% as 'tenure' rises."
    assert [point.at for point in effect.points] == ["0", "1", "2", "3"]


def test_classes_that_are_grades_are_told_by_their_mean():
    grade = np.digitize(X + 4 * NOISE, [2, 4, 6, 8])
    assert fit(grade, x=X).effects_["x"].sentence.startswith("'yield' rises from 0.")
    assert fit(np.array([2, 0, 4, 1, 3])[grade], x=X).effects_["x"].of_class is not None


def test_categories_are_named_with_the_rare_ones_together():
    sizes = np.array([*range(60, 44, -2), 19, 19, 19, 19])
    site = RNG.permutation(np.array(list("ABCDEFGHIJKL")).repeat(sizes))
    effect = fit(5 * (site == "C") - 2 * (site == "A") + NOISE, site=site).effects_["site"]
    assert [point.at for point in effect.points] == [*"ABCDEFGH", "other"]
    assert effect.shape == "by_category"
    assert "where 'site' is C, and lowest" in effect.sentence
    assert effect.sentence.endswith("where it is A.")


def test_being_missing_is_a_point_and_may_be_the_effect():
    absent = RNG.random(500) < 0.3
    effect = fit(3 * absent + NOISE, x=np.where(absent, np.nan, X)).effects_["x"]
    assert (effect.points[-1].at, effect.points[-1].rows) == ("missing", absent.sum())
    assert "where 'x' is missing" in effect.sentence


def test_dates_are_shown_as_dates():
    days = (X * 30).astype(int)
    shipped = (np.datetime64("2024-01-01") + days).astype(str)
    assert fit(X + NOISE, shipped=shipped).effects_["shipped"].points[0].at.startswith("2024-01-")


def test_noise_has_no_effect_to_show():
    assert list(fit(X + NOISE, x=X).effects_) == ["x"]


def leaks_of(fitted):
    return [note.message for note in fitted.notes_ if note.code == "possible_leak"]


@pytest.mark.parametrize(
    ("y", "column"),
    [
        (np.where(X + NOISE > 5, "pass", "fail"), np.where(X + NOISE > 5, "kept", "scrapped")),
        (X + NOISE > 8, X + NOISE),
        (X + NOISE, np.exp((X + NOISE) / 3)),
        (X + NOISE > 5, np.where(X + NOISE > 5, OTHER[::-1], np.nan)),
    ],
    ids=["relabelled", "thresholded", "transformed", "known only afterwards"],
)
def test_one_column_that_restates_the_target(y, column):
    fitted = fit(y, x=X, after=column)
    assert fitted.notes_[0].code == "possible_leak"
    [message] = leaks_of(fitted)
    assert message.startswith("'after' alone gives 'yield' away")
    assert "`exclude`" in message


def test_a_sum_that_restates_the_target():
    first, second = (X * 30).round(), (NOISE * 40).round()
    [message] = leaks_of(fit(first + second, x=X - NOISE, first=first, second=second))
    assert message.startswith("A sum of 'first', 'second' gives")


def test_a_strong_cause_is_no_leak():
    assert leaks_of(fit(X + OTHER + NOISE / 2, x=X)) == leaks_of(fit(X + NOISE > 5, x=X)) == []

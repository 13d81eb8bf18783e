"""Batches are joined under the baseline's columns, types and labels."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from relief_core.data.table import Table
from relief_core.drift import concatenate, freeze
from relief_core.job.request import WeighRequest

NAN = np.nan


def table(**columns):
    """A column that holds any text is categorical."""
    levels, cells = {}, []
    for position, values in enumerate(columns.values()):
        if any(isinstance(value, str) for value in values):
            levels[position] = sorted({value for value in values if value is not None})
            values = [None if v is None else levels[position].index(v) for v in values]
        cells.append(values)
    return Table(list(columns), np.array(cells, dtype=float).T, levels)


def labels(joined, name):
    position = joined.positions[name]
    return [None if c != c else joined.levels[position][int(c)] for c in joined.column(position)]


def test_columns_follow_the_baseline_and_extra_ones_go():
    joined = concatenate([table(z=[9], b=[2], a=[1]), table(a=[3], b=[4])], table(a=[0], b=[0]))
    assert list(joined.names) == ["a", "b"]
    assert_array_equal(joined.values, [[1, 2], [3, 4]])


def test_a_column_is_absent_only_if_no_batch_has_it():
    joined = concatenate([table(a=[1]), table(a=[2], b=[5])], table(a=[0], b=[0], c=[0]))
    assert list(joined.names) == ["a", "b"]
    assert_array_equal(joined.values, [[1, NAN], [2, 5]])


def test_old_labels_keep_their_codes_and_new_ones_follow():
    batches = [table(c=["z", "new"]), table(c=["new", "a", None])]
    joined = concatenate(batches, table(c=["m", "z"]))
    assert joined.levels[0] == ["m", "z", "new", "a"]
    assert labels(joined, "c") == ["z", "new", "new", "a", None]


@pytest.mark.parametrize(
    ("known", "batch", "expected"),
    [
        (["1", "2", "x"], [1.0, 2.0, 3.0, 2.5], ["1", "2", "3", "2.5"]),
        (["01", "1.50", "x"], [1, 1.5], ["01", "1.50"]),
        (["1", "x"], ["1.0", "x"], ["1", "x"]),
        (["false", "true"], ["True", "False"], ["true", "false"]),
        (["False", "True"], [1, 0], ["True", "False"]),
        (["1", "x"], ["01", "1"], ["01", "1"]),
        (["9007199254740992", "x"], ["9007199254740993"], ["9007199254740993"]),
        (["a", "b"], [None, None], [None, None]),
    ],
)
def test_a_category_is_the_same_however_a_batch_was_typed(known, batch, expected):
    assert labels(concatenate([table(c=batch)], table(c=known)), "c") == expected


def test_a_numeric_column_stays_numeric_when_a_batch_holds_text():
    joined = concatenate([table(a=["1.5", "ERR", "7", None])], table(a=[0]))
    assert not joined.levels
    assert_array_equal(joined.column(0), [1.5, NAN, 7, NAN])


def test_frozen_codes_and_classes_may_gain_text():
    baseline = table(code=[1, 2], size=[1, 2], y=[0, 1])
    like = freeze(baseline, WeighRequest(target="y", task="classification", categorical=["code"]))
    joined = concatenate([baseline, table(code=["2", "X"], size=[3, 4], y=["1", "other"])], like)
    assert labels(joined, "code") == ["1", "2", "2", "X"]
    assert labels(joined, "y") == ["0", "1", "1", "other"]
    assert joined.type_of(1) == "numeric"


def test_sparse_batches_stay_sparse_and_join_dense_ones():
    thin = Table(["c", "a"], sparse.csc_array(np.array([[0.0, 5], [1, 0]])), {0: ["v", "u"]})
    joined = concatenate([thin, table(a=[7], b=[8])], table(a=[0], b=[0], c=["u"]))
    assert sparse.issparse(joined.values)
    assert_array_equal(joined.dense([0, 1]), [[5, NAN], [0, NAN], [7, 8]])
    assert labels(joined, "c") == ["v", "u", None]


def test_the_batches_are_not_written_to():
    batch = table(c=["b", "a"], a=[1, np.inf])
    before = batch.values.copy()
    concatenate([batch], table(c=["z"], a=[0]))
    assert_array_equal(batch.values, before)


def test_no_batches_make_an_empty_table():
    assert concatenate([], table(a=[1])).n_rows == 0


def test_a_word_in_another_case_is_the_same_category_but_a_genotype_is_not():
    baseline = Table(["answer", "gene"], np.array([[0, 0]]), {0: ["Yes"], 1: ["AA"]})
    batch = Table(["answer", "gene"], np.array([[0, 0]]), {0: ["YES"], 1: ["aa"]})
    assert concatenate([baseline, batch], baseline).levels == {0: ["Yes"], 1: ["AA", "aa"]}

import numpy as np
import pytest
from pydantic import ValidationError

from relief_core.errors import InputError
from relief_core.selection.rules import (
    RankedFeatures,
    Selection,
    apply_rule,
    shares_of,
    soft_factors,
)

WEIGHTS = [0.5, 0.3, 0.1, 0.06, 0.04, 0.0, -0.2]


def kept(weights, rule, value=None, **known):
    count = len(weights)
    known.setdefault("dropped_in", np.zeros(count, int))
    evidence = RankedFeatures(np.arange(count), np.zeros(count, bool), np.array(weights), **known)
    selection = Selection(rule=rule, value=value).resolved("significant")
    return np.flatnonzero(apply_rule(selection, evidence)).tolist()


@pytest.mark.parametrize(
    ("rule", "value", "count"),
    [
        ("top_k", 3, 3),
        ("top_k", 1e300, 7),
        ("top_fraction", 0.5, 4),
        ("top_fraction", 1e-12, 1),
        ("threshold", 0.06, 4),
        ("threshold", 0, 6),
        ("threshold", 0.6, 0),
        ("above_mean", None, 2),
        ("cumulative", 0.8, 2),
        ("cumulative", 0.81, 3),
        ("cumulative", None, 3),
        ("cumulative", 1, 5),
        ("cumulative", 1e-12, 1),
        ("elbow", None, 2),
    ],
)
def test_rule_keeps_the_best(rule, value, count):
    assert kept(WEIGHTS, rule, value) == list(range(count))


@pytest.mark.parametrize(("width", "count"), [(19, 19), (20, 10), (100, 50), (101, 31), (200, 60)])
def test_by_width(width, count):
    assert len(kept(np.linspace(1, 0, width), "by_width")) == count


def test_rounding_adds_no_feature():
    assert len(kept(np.linspace(1, 0, 100), "top_fraction", 0.07)) == 7
    assert kept([0.1 + 0.2, 0.3, 0.3], "above_mean") == []


def test_elbow_cuts_above_a_long_tail_of_noise():
    tail = np.sort(np.random.default_rng(0).normal(0, 0.001, 20))[::-1]
    assert kept([0.3, 0.28, 0.2, *tail], "elbow") == [0, 1, 2]


@pytest.mark.parametrize("rule", ["elbow", "cumulative"])
def test_nothing_is_kept_when_no_weight_is_positive(rule):
    assert kept([0.0, -0.1, -0.2], rule) == []


def test_significance_need_not_follow_the_weights():
    q_values = np.array([0.001, 0.2, 0.05, 0.06])
    assert kept(WEIGHTS[:4], "significant", q_values=q_values) == [0, 2]
    assert kept(WEIGHTS[:4], "significant", 0.1, q_values=q_values) == [0, 2, 3]


@pytest.mark.parametrize(
    ("rule", "needed"), [("significant", "significance"), ("cross_validated", "validation")]
)
def test_rule_without_its_evidence_names_what_it_needs(rule, needed):
    with pytest.raises(InputError, match=f"needs a job with `{needed}`"):
        kept(WEIGHTS, rule)


@pytest.mark.parametrize(
    "body",
    [
        {"rule": "top_k"},
        {"rule": "top_k", "value": 0},
        {"rule": "top_k", "value": 2.5},
        {"rule": "top_fraction", "value": 30},
        {"rule": "threshold"},
        {"rule": "significant", "value": 0},
        {"rule": "elbow", "value": 1},
        {"value": 3},
    ],
)
def test_value_must_suit_the_rule(body):
    with pytest.raises(ValidationError, match="`value`"):
        Selection(**body)


def test_shares_are_probabilities():
    assert shares_of(np.array([3.0, 1.0, -2.0])).tolist() == [0.75, 0.25, 0]
    assert shares_of(np.array([0.0, -2.0])).tolist() == [0.5, 0.5]


def test_soft_factors_run_from_a_half_to_one_and_a_half():
    assert soft_factors(np.array([3.0, 1.0, -1.0])).tolist() == [1.5, 1, 0.5]
    assert soft_factors(np.array([0.2, 0.2])).tolist() == [1, 1]

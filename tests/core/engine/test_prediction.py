"""Predictions among neighbours, and the evidence of a feature, against their plain definitions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from relief_core.engine import prediction
from relief_core.engine.capped import FULL_DIFF
from relief_core.selection.gain import evidence
from relief_core.selection.gain.codes import Codes
from relief_core.selection.gain.rows import FOLDS


def coded_rows(n_rows, classes):
    rng = np.random.default_rng(0)
    cells = np.column_stack([rng.random((n_rows, 2)), rng.integers(4, size=n_rows)])
    cells[rng.random(cells.shape) < 0.1] = np.nan
    outputs = np.sort(np.arange(n_rows) % classes)
    values = np.ones(n_rows) if classes > 1 else np.sort(rng.normal(size=n_rows))
    return Codes.of(cells, np.array([False, False, True])), outputs, values


def diffs(codes):
    return np.minimum(np.abs(np.subtract.outer(codes * 1.0, codes)) / FULL_DIFF, 1)


def soft(x):
    return np.maximum(1 - x / 16, 0.6) ** 16


def naive(weights, targets):
    mass = weights.sum(axis=1, keepdims=True)
    effective = mass**2 / np.square(weights).sum(axis=1, keepdims=True)
    trust = effective / (effective + prediction.PRIOR_ROWS)
    return trust * (weights @ targets) / mass + (1 - trust) * targets.mean(axis=0)


@pytest.mark.parametrize("classes", [1, 3])
@pytest.mark.parametrize(("n_rows", "reach"), [(18, 0), (150, 1)])
def test_predictions_and_trials_agree_with_the_oracle(n_rows, reach, classes):
    coded, outputs, values = coded_rows(n_rows, classes)
    units, targets = np.arange(n_rows) // 2, np.eye(classes)[outputs] * values[:, None]
    rows = prediction.label_rows(outputs, values, units, reach)
    lanes = np.zeros((n_rows, prediction.TRIAL_LANES), np.float32)
    lanes[:, 9] = coded.codes[1]
    factors = np.array([6, 2], np.uint16)
    found, errors = prediction.predict(rows, coded.tiles([0, 2]), factors, lanes, np.arange(n_rows))

    distances = (6 * diffs(coded.codes[0]) + 2 * diffs(coded.codes[2])) / prediction.FACTOR_UNIT
    distances[np.abs(np.subtract.outer(units, units)) <= reach] = np.inf
    excess = distances - distances.min(axis=1, keepdims=True)
    roots = soft(excess * prediction.SCALES[0] / 2) * np.isfinite(excess)
    for scale, power in enumerate([2, 3]):
        assert_allclose(found[:, scale], naive(roots**power, targets), atol=1e-5)

    near = soft(prediction.SHARPNESS[0] * diffs(coded.codes[1]))
    expected = [np.square(naive(roots**2 * near**p, targets) - targets).sum() for p in (1, 3, 8)]
    # In the small table every neighbour is drawn. A sample adds a little noise, and so error.
    ratios = errors[:, 9] / expected
    assert ratios.min() > 1 - 1e-4
    assert ratios.max() < (1 + 1e-4 if n_rows < 20 else 1.3)


def test_evidence_is_a_sum_over_pairs_from_different_folds():
    coded, _, _ = coded_rows(200, 1)
    series = np.random.default_rng(1).normal(size=(200, 11))
    series -= series.mean(axis=0)
    folds, smoothers = np.arange(200) % FOLDS, evidence.smoothers_of(coded)
    products = (series @ series.T) * np.not_equal.outer(folds, folds) * FOLDS / (FOLDS - 1)
    expected = []
    for f, bins in enumerate(smoothers.bins):
        if coded.categorical[f]:
            alike = np.equal.outer(bins, bins) / (np.bincount(bins)[bins] + evidence.RIDGE)
        else:
            alike = smoothers.curves[f][:, bins].T @ smoothers.curves[f][:, bins]
        expected.append((alike * products).sum())
    noise = np.sqrt(2 * smoothers.freedom) * np.linalg.norm(series.T @ series) / 200
    assert_allclose(evidence.evidence(smoothers, folds, series), expected - noise, atol=1e-3)

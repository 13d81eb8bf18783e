"""A quick subset of the drift benchmark, and the statistics under it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from benchmarks.drift import DRIFTING, QUIET
from relief_core.drift.evidence import SHARPNESS, EvidenceRows, evidence
from relief_core.drift.reassignment import Reassignments, changes, exceedance, student_p_values
from relief_core.drift.units import cut_units
from relief_core.runtime.run import Run
from relief_core.stats.dependence import Dependence

RUN = Run(threads=1)


def independent_units(before, after):
    return cut_units(Dependence(np.arange(before + after)), before, np.random.default_rng(0))


@pytest.mark.parametrize("case", QUIET, ids=lambda case: case.name)
def test_false_alarms_are_rare(case):
    counts = case.tally(checks=30, alpha=0.05)
    assert counts["drift"] <= case.most_alphas * 0.05 * 30
    assert counts["insufficient_data"] == 0


@pytest.mark.parametrize(
    "case", [case for case in DRIFTING if case.least_detected], ids=lambda case: case.name
)
def test_drift_is_detected_and_named(case):
    counts = case.tally(checks=11, alpha=0.01)
    assert counts["drift"] >= case.least_detected * 11
    assert counts["named"] >= case.least_named * 11


def test_the_statistics_are_welchs_and_students():
    units = independent_units(50, 30)
    totals = np.random.default_rng(1).normal(size=(80, 4))
    totals[50:] = 2 * totals[50:] + 1
    welch = stats.ttest_ind(totals[50:], totals[:50], equal_var=False)
    assert_allclose(changes(totals, units), welch.statistic, rtol=1e-3)
    student = stats.ttest_ind(totals[50:], totals[:50])
    assert_allclose(student_p_values(totals, units), student.pvalue, rtol=1e-3)


def test_reassignment_alone_spends_alpha_exactly_on_skewed_columns():
    random, units = np.random.default_rng(2), independent_units(45, 15)
    reassignments = Reassignments.draw(units, 0.1, random)
    smallest = []
    for _ in range(300):
        totals = random.lognormal(size=(60, 5))
        p_values = exceedance(changes(totals, units), reassignments.largest(totals, RUN))
        smallest.append(p_values.min())
    assert stats.kstest(smallest, "uniform").pvalue > 0.01


def test_evidence_is_the_weighted_covariance_of_differences():
    random = np.random.default_rng(3)
    cells = np.column_stack([random.random((90, 3)), random.integers(0, 3, 90)])
    targets, kin, everyone = random.integers(0, 3, 90), np.arange(90) // 2, np.arange(90)
    found = evidence(EvidenceRows.of(cells, targets, kin), everyone, everyone, random, RUN)

    gaps = (targets[:, None] != targets) * 1.0
    for row in everyone:
        diffs = np.minimum(np.abs(cells - cells[row]), 1)
        weights = (1 - SHARPNESS * stats.zscore(diffs.sum(axis=1)) / 16) ** 16 * (kin != kin[row])
        covariance = np.cov(gaps[row] - gaps.mean(axis=0), diffs.T, aweights=weights, ddof=0)
        assert_allclose(found[row], covariance[0, 1:] / gaps.mean(), atol=1e-5)

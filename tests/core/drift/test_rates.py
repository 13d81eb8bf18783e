"""A quick subset of the drift benchmark, and the statistics under it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from benchmarks.drift import tally
from benchmarks.drift_cases import MADE_UP
from relief_core.drift.evidence import SHARPNESS, EvidenceRows, evidence
from relief_core.drift.reassignment import Reassignments, changes, exceedance, student_p_values
from relief_core.drift.units import cut_units
from relief_core.runtime.run import Run
from relief_core.stats.dependence import Dependence

RUN = Run(threads=1)
QUIET = [case for case in MADE_UP if not case.expected]
# 500 rows in time order hold too few independent stretches to show every move.
DRIFTING = [case for case in MADE_UP if case.expected and not case.name.endswith("0.9")]


def independent_units(before, after):
    return cut_units(Dependence(np.arange(before + after)), before, np.random.default_rng(0))


@pytest.mark.slow
@pytest.mark.parametrize("case", QUIET, ids=lambda case: case.name)
def test_false_alarms_are_rare(case):
    counts = tally(case, checks=30, alpha=0.05)
    assert counts["drift"] <= 1.5 * 0.05 * 30
    assert counts["insufficient_data"] == 0


@pytest.mark.parametrize("case", DRIFTING, ids=lambda case: case.name)
def test_drift_is_detected_and_named(case):
    counts = tally(case, checks=10, alpha=0.01)
    assert counts["drift"] == 10
    assert counts["named"] >= 9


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
    targets, clusters, everyone = random.integers(0, 3, 90), np.arange(90) // 2, np.arange(90)
    found = evidence(EvidenceRows.of(cells, targets, clusters), everyone, everyone, random, RUN)

    gaps = (targets[:, None] != targets) * 1.0
    for row in everyone:
        diffs = np.minimum(np.abs(cells - cells[row]), 1)
        weights = (1 - SHARPNESS * stats.zscore(diffs.sum(axis=1)) / 16) ** 16 * (
            clusters != clusters[row]
        )
        covariance = np.cov(gaps[row] - gaps.mean(axis=0), diffs.T, aweights=weights, ddof=0)
        assert_allclose(found[row], covariance[0, 1:] / gaps.mean(), atol=1e-5)

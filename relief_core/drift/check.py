"""One drift check, from two tables to a report."""

import numpy as np
from scipy.stats import weightedtau

from relief_core.data.notes import Note, counted
from relief_core.data.table import Floats, Table
from relief_core.drift.encoding import Encoded
from relief_core.drift.findings import REASSIGNMENT_SHARE, Judgement
from relief_core.drift.measures import Examination, Measures
from relief_core.drift.options import FEWEST_ROWS, DriftOptions
from relief_core.drift.pool import Pool, pool_rows
from relief_core.drift.reassignment import can_reach
from relief_core.drift.report import DriftReport, FeatureChange, Shift, Verdict
from relief_core.drift.units import Units, cut_units
from relief_core.errors import InputError
from relief_core.job.plan import plan
from relief_core.job.prepare import prepare
from relief_core.job.request import WeighRequest
from relief_core.job.steps import weigh
from relief_core.runtime.run import Run
from relief_core.stats.dependence import find_dependence


def check_drift(
    baseline: Table, window: Table, request: WeighRequest, options: DriftOptions, run: Run
) -> DriftReport:
    """How `window` differs from `baseline`.

    Raises InputError only if the baseline cannot be scored, whatever the window holds.
    """
    prepared = prepare(plan(baseline, request), run.part(0, 0.02))
    pool = pool_rows(baseline, prepared, window, request)
    if not pool.names:
        raise InputError(
            "Every column of the baseline was left out, so there is nothing to monitor. "
            "Name the columns to watch in `features`."
        )
    if pool.window_rows < options.min_rows or pool.baseline_rows < FEWEST_ROWS:
        return _too_few_rows(pool, options)

    weights, notes = _weigh_sides(pool, run.part(0.02, 0.3))
    pooled = prepare(plan(pool.table, pool.request), run.part(0.3, 0.35))
    dependence = find_dependence(pooled, [pool.split])
    random = np.random.default_rng(prepared.seed)
    units = cut_units(dependence, pool.split, random)
    examination = Examination(pool, pooled, units, options.alpha, random)
    measures, target = examination.measure(run.part(0.35, 1))

    testable = can_reach(units, options.alpha * REASSIGNMENT_SHARE)
    judgement = Judgement(pool, measures, weights, units.after, testable, options)
    findings = judgement.findings
    verdict: Verdict = "stable" if testable and weights is not None else "insufficient_data"
    if not testable:
        notes.append(_too_few_units(units, options))
    return DriftReport(
        verdict="drift" if findings else verdict,
        findings=findings,
        features=[] if weights is None else _features(pool, weights, judgement.p_values),
        shifts=_shifts(pool, measures, target),
        rank_agreement=None if weights is None else _rank_agreement(weights),
        baseline_rows=pool.baseline_rows,
        window_rows=pool.window_rows,
        notes=[*pool.notes, *dependence.notes, *notes],
    )


def _too_few_rows(pool: Pool, options: DriftOptions) -> DriftReport:
    message = (
        f"The window has {counted(pool.window_rows, 'row')} with a target, and `min_rows` asks "
        f"for {options.min_rows:,}. Add rows."
    )
    if pool.baseline_rows < FEWEST_ROWS:
        message = (
            f"The baseline has {pool.baseline_rows} rows with a target, and a check needs "
            f"{FEWEST_ROWS}. Replace it with a larger one."
        )
    return DriftReport(
        verdict="insufficient_data",
        findings=[],
        features=[],
        shifts=[],
        baseline_rows=pool.baseline_rows,
        window_rows=pool.window_rows,
        notes=[Note(code="too_few_rows", message=message), *pool.notes],
    )


def _too_few_units(units: Units, options: DriftOptions) -> Note:
    message = (
        f"The baseline holds {counted(units.before, 'independent group')} or stretches of rows and "
        f"the window {units.after:,}, too few for a test at an alpha of {options.alpha:g}. "
        "Add rows from other groups or times to the smaller of the two."
    )
    return Note(code="too_few_units", message=message)


def _weigh_sides(pool: Pool, run: Run) -> tuple[Floats | None, list[Note]]:
    """Each feature's weight in the baseline and in the window, or else why the window has none."""
    try:
        after = weigh(pool.window, pool.request, run.part(0, 0.5)).weights
    except InputError as error:
        message = f"The window cannot be weighed, so relevance was not compared. {error}"
        return None, [Note(code="window_not_weighed", message=message)]
    before = weigh(pool.baseline, pool.request, run.part(0.5, 1)).weights
    return np.column_stack([before, after])[pool.features], []


def _features(pool: Pool, weights: Floats, p_values: Floats) -> list[FeatureChange]:
    features = [
        FeatureChange(
            name=name, baseline_weight=before, weight=after, change=after - before, p_value=p_value
        )
        for name, (before, after), p_value in zip(
            pool.names, weights.tolist(), p_values.tolist(), strict=True
        )
    ]
    return sorted(features, key=lambda feature: (-feature.baseline_weight, feature.name))


def _shifts(pool: Pool, measures: Measures, target: Encoded) -> list[Shift]:
    names = [*pool.names, pool.request.target]
    distances = np.concatenate([measures["shift"], target.shift])
    p_values = np.concatenate([measures["shift_p"], target.shift_p])
    return [
        Shift(name=names[at], distance=float(distances[at]), p_value=float(p_values[at]))
        for at in np.argsort(-distances, kind="stable")[: np.count_nonzero(distances)].tolist()
    ]


def _rank_agreement(weights: Floats) -> float | None:
    if not np.ptp(weights, axis=0).all():
        return None
    return float(weightedtau(*weights.T).statistic)

"""Every test that one set of rows allows, against a reference."""

from dataclasses import dataclass, replace

import numpy as np

from relief_core.data.notes import Note, counted
from relief_core.data.table import Floats, Table
from relief_core.drift import shares
from relief_core.drift.degradation import SkillTest
from relief_core.drift.deviation import Deviation
from relief_core.drift.encoding import Encoded
from relief_core.drift.findings import Judgement
from relief_core.drift.measures import Examination
from relief_core.drift.options import DriftOptions
from relief_core.drift.pool import PooledRows
from relief_core.drift.reassignment import can_reach
from relief_core.drift.reference import Reference
from relief_core.drift.report import LABEL_FREE, Finding, FindingKind
from relief_core.drift.shifted import ShiftTest
from relief_core.drift.units import Units, cut_units, window_clusters
from relief_core.errors import InputError
from relief_core.job.steps import weigh
from relief_core.runtime.algebra import serial_algebra
from relief_core.runtime.run import Run
from relief_core.stats.dependence import find_dependence

# Predictions that have nothing to do with the target lose twice the skill. A window that would
# show neither that nor a drop of this size shows nothing.
LARGEST_DETECTABLE_DROP = 0.5


@dataclass(frozen=True)
class Battery:
    """`skill` is None unless the rows are labelled."""

    pool: PooledRows
    columns: Judgement
    shift: ShiftTest
    skill: SkillTest | None
    target: Encoded
    notes: list[Note]

    @property
    def findings(self) -> list[Finding]:
        """A column gets the first kind that fits, because a cause comes before its effects."""
        found = _label_free(self.pool, self.columns, self.shift)
        if self.skill:
            alerts_on = self.columns.options.alerts_on
            named = {finding.feature for finding in found if alerts_on(finding.kind)}
            relevance = [each for each in self.columns.findings if each.kind not in LABEL_FREE]
            if self.skill.relabelled and alerts_on("target_changed"):
                relevance = []
            found += [finding for finding in relevance if finding.feature not in named]
            found += self.skill.findings
        return found

    @property
    def judged_model(self) -> SkillTest | None:
        """The test of skill, if there was a model to judge."""
        test = self.skill
        return test if test and (test.predictions_drop or test.models.has_skill) else None

    @property
    def in_doubt(self) -> bool:
        """Whether the model seems to have failed, on too few rows to be sure."""
        return self.judged_model is not None and self.judged_model.drop.unconfirmed

    @property
    def conclusive(self) -> bool:
        """Whether the labels could have shown a change, so that no finding means `stable`."""
        relevance = self.columns.testable and self.columns.weights is not None
        if not self.judged_model:
            return relevance
        if self.in_doubt:
            return False
        drop = self.judged_model.drop
        # Once the window is as large as the baseline, waiting for more rows would add little.
        is_full = len(self.pool.window_rows) >= self.pool.split
        largest = max(2 * drop.baseline_skill, LARGEST_DETECTABLE_DROP)
        return drop.detectable <= largest or (relevance and is_full)

    def deviation(self, kind: FindingKind, feature: str | None) -> Deviation | None:
        """None if these rows say nothing about it. A column that is not watched has returned."""
        if kind in ("degraded", "target_changed"):
            if self.skill is None:
                return None
            return self.skill.deviation if kind == "degraded" else self.skill.target_deviation
        if feature not in self.pool.table.positions or feature is None:
            return Deviation(0)
        if kind == "column_absent":
            return Deviation(feature in self.pool.absent)
        if kind == "shifted":
            return self.shift.deviation(feature)
        if feature not in self.pool.names:
            return Deviation(0)
        return self.columns.deviation(kind, self.pool.names.index(feature))


@serial_algebra()
def run_battery(reference: Reference, window: Table, options: DriftOptions, run: Run) -> Battery:
    models, pool = reference.models, reference.pool(window)
    assert models is not None
    weights, notes = _weigh_sides(reference, pool, run.part(0, 0.15))
    prepared = pool.prepare(run.part(0.15, 0.2))
    dependence = find_dependence(prepared, [pool.split])
    random = np.random.default_rng(reference.seed)
    units = cut_units(dependence, pool.split, random)
    testable = can_reach(units, options.alpha * shares.REASSIGNMENT)
    with_relevance = weights is not None and (testable or options.threshold is not None)
    examination = Examination(pool, prepared, units, options.alpha, random, with_relevance)
    measures, target = examination.measure(run.part(0.2, 0.85))
    columns = Judgement(pool, measures, weights, units, testable, options)
    notes = [*dependence.notes, *notes, *([] if testable else [_too_few_units(units, options)])]

    clusters = window_clusters(dependence, pool.split)
    shift = ShiftTest(pool, models, options, len(np.unique(clusters)), run.part(0.85, 0.85))
    tests = Battery(pool, columns, shift, None, target, notes)
    broken = [str(finding.feature) for finding in _label_free(pool, columns, shift)]
    if not pool.labelled:
        return tests
    lost = [str(found.feature) for found in columns.findings if found.kind in ("lost", "reversed")]
    skill = SkillTest(pool, models, options, clusters, shift, broken, lost, run.part(0.85, 1))
    return replace(tests, skill=skill)


def _label_free(pool: PooledRows, columns: Judgement, shift: ShiftTest) -> list[Finding]:
    found = [finding for finding in columns.findings if finding.kind in LABEL_FREE]
    if (output := columns.options.prediction) in pool.absent:
        message = f"'{output}', the `prediction`, is not in the window, so it was not judged."
        found.append(Finding(kind="column_absent", feature=output, message=message))
    named = {finding.feature for finding in found}
    return found + [finding for finding in shift.findings if finding.feature not in named]


def _weigh_sides(
    reference: Reference, pool: PooledRows, run: Run
) -> tuple[Floats | None, list[Note]]:
    """Each feature's weight in the baseline and in the window, or else why the window has none."""
    if not pool.labelled or reference.weights is None:
        return None, []
    try:
        after = weigh(pool.table.take_rows(pool.window_rows), pool.request, run).weights
    except InputError as error:
        message = f"The window cannot be weighed, so relevance was not compared. {error}"
        return None, [Note(code="window_not_weighed", message=message)]
    return np.column_stack([reference.weights, after])[pool.features], []


def _too_few_units(units: Units, options: DriftOptions) -> Note:
    message = (
        f"The baseline holds {counted(units.before, 'independent group')} or stretches of rows and "
        f"the window {units.after:,}, too few to compare relevance or missing rates at an alpha of "
        f"{options.alpha:g}. Add rows from other groups or times to the smaller of the two."
    )
    return Note(code="too_few_units", message=message)

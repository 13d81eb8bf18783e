"""One drift check, from two tables to a report."""

from dataclasses import dataclass

import numpy as np

from relief_core.data.notes import Note, counted, notes_on
from relief_core.data.table import Floats, Table
from relief_core.drift import timeline
from relief_core.drift.alignment import passed_over
from relief_core.drift.battery import Battery, run_battery
from relief_core.drift.degradation import SkillTest
from relief_core.drift.deviation import Deviation
from relief_core.drift.histograms import histogram
from relief_core.drift.options import FEWEST_ROWS, DriftOptions
from relief_core.drift.reference import Reference
from relief_core.drift.report import (
    LABEL_FREE,
    DriftReport,
    FeatureChange,
    FindingKind,
    Shift,
    Skill,
)
from relief_core.job.request import WeighRequest
from relief_core.runtime.run import Run

MOST_HISTOGRAMS = 20


@dataclass(frozen=True)
class Checked:
    """A report, and the tests behind it: on the window's columns, and on the rows with labels."""

    report: DriftReport
    columns: Battery | None = None
    labels: Battery | None = None

    @property
    def used_labels(self) -> bool:
        """Whether the labelled rows have had their verdict."""
        if self.labels is None:
            return False
        return self.labels.conclusive or (
            self.report.verdict == "drift" and bool(self.labels.findings)
        )

    def deviation(self, kind: FindingKind, feature: str | None) -> Deviation | None:
        """None if this check says nothing about it."""
        tests = self.columns if kind in LABEL_FREE else self.labels
        return tests.deviation(kind, feature) if tests else None


def check_drift(
    baseline: Table, window: Table, request: WeighRequest, options: DriftOptions, run: Run
) -> DriftReport:
    """How `window` differs from `baseline`.

    Raises InputError only if the baseline cannot be scored, whatever the window holds.
    """
    reference = Reference.fit(baseline, request, options, run.part(0, 0.3))
    return check_window(reference, window, run.part(0.3, 1)).report


def check_window(
    reference: Reference, window: Table, run: Run, labelled: Table | None = None
) -> Checked:
    """`labelled` holds the rows whose labels to judge, where those are not just the window's."""
    options, has_label = reference.options, np.isfinite(reference.targets(window))
    unlabelled = int((~has_label).sum())
    is_whole = labelled is None and not unlabelled
    if labelled is None:
        labelled = window if is_whole else window.take_rows(np.flatnonzero(has_label))
    enough = [
        reference.models is not None and rows.n_rows >= options.min_rows
        for rows in (window, labelled)
    ]
    columns = labels = None
    if enough[0] and is_whole:
        columns = labels = run_battery(reference, window, options, run)
    else:
        if all(enough):  # Each battery spends a whole alpha.
            options = options.model_copy(update={"alpha": options.alpha / 2})
        if enough[0]:
            columns = run_battery(reference, window, options, run.part(0, 0.3))
        if enough[1]:
            labels = run_battery(reference, labelled, options, run.part(0.3, 1))

    findings = [
        found for found in (columns.findings if columns else ()) if found.kind in LABEL_FREE
    ]
    findings += [
        found for found in (labels.findings if labels else ()) if found.kind not in LABEL_FREE
    ]
    sources = {
        found.feature: tests
        for found in findings
        if found.feature and (tests := columns if found.kind in LABEL_FREE else labels)
    }
    drifted = any(options.alerts_on(finding.kind) for finding in findings)
    by_columns = columns is not None and columns is not labels and not (labels and labels.in_doubt)
    stable = bool(labels and labels.conclusive) or by_columns
    weights = labels.columns.weights if labels else None
    test = labels.judged_model if labels else None
    seconds = [timeline.times(rows, reference.time) for rows in (window, labelled)]
    start, end = timeline.span(np.concatenate(seconds)) or (None, None)
    report = DriftReport(
        verdict="drift" if drifted else "stable" if stable else "insufficient_data",
        findings=findings,
        features=[] if labels is None or weights is None else _features(labels, weights),
        shifts=_shifts(columns) if columns else [],
        rank_agreement=None if weights is None else _rank_agreement(weights),
        skill=_skill(test) if test else None,
        detectable_drop=test.drop.detectable if test else None,
        histograms=[
            histogram(tests.pool, name) for name, tests in list(sources.items())[:MOST_HISTOGRAMS]
        ],
        baseline_rows=reference.n_rows,
        window_rows=labelled.n_rows,
        labelled_rows=labelled.n_rows,
        unlabelled_rows=unlabelled,
        from_=start,
        to=end,
        notes=[
            *_notes_on_power(reference, labelled.n_rows, columns, labels, drifted),
            *_notes_on_rows(reference, window, labelled.n_rows),
            *(tests.notes if (tests := labels or columns) else ()),
        ],
    )
    run.report(1.0)
    return Checked(report, columns, labels)


def _notes_on_power(
    reference: Reference,
    labelled: int,
    columns: Battery | None,
    labels: Battery | None,
    found: bool,
) -> list[Note]:
    """What the rows were too few to show."""
    if reference.models is None:
        message = (
            f"The baseline has {reference.n_rows} rows with a target, and a check needs "
            f"{FEWEST_ROWS}. Replace it with a larger one."
        )
        return [Note(code="too_few_rows", message=message)]
    if labels is None:
        lack = (
            f"The window has {counted(labelled, 'row')} with a target, and `min_rows` asks for "
            f"{reference.options.min_rows:,}."
        )
        if columns is None:
            return [Note(code="too_few_rows", message=f"{lack} Add rows.")]
        message = f"{lack} So only the columns were checked, and not how they bear on the target."
        return [Note(code="labels_absent", message=message)]
    if found or not labels.judged_model:
        return []
    drop = labels.judged_model.drop
    if drop.unconfirmed:
        message = (
            f"Skill fell from {drop.baseline_skill:.2f} to {drop.window_skill:.2f}, but these "
            "rows are too few to tell a lasting change from a bad spell. Check more rows at once."
        )
        return [Note(code="unconfirmed_drop", message=message)]
    if drop.detectable <= drop.baseline_skill:
        return []
    message = (
        f"These rows would only show a drop in skill of about {drop.detectable:.2f}, and the "
        f"baseline's whole skill is {drop.baseline_skill:.2f}. Check more rows at once."
    )
    return [Note(code="low_power", message=message)]


def _notes_on_rows(reference: Reference, window: Table, labelled: int) -> list[Note]:
    known = {*reference.like.names, *reference.options.roles.values()}
    named = [reference.request.group, reference.options.time]
    lacking = [name for name in named if name and window.n_rows and name not in window.positions]
    notes = [*reference.notes, *passed_over([window], reference.like, known)]
    notes += notes_on(order_absent=(lacking, "The window lacks {}. Send it with every row."))
    if max(reference.n_rows, window.n_rows, labelled) > reference.most_rows:
        message = (
            f"The check, weights included, used a sample of at most {reference.most_rows:,} rows "
            "from each side."
        )
        notes.append(Note(code="sampled", message=message))
    return notes


def _skill(test: SkillTest) -> Skill:
    return Skill(
        baseline=test.drop.baseline_skill,
        window=test.drop.window_skill,
        model="prediction" if test.predictions_drop else "stand_in",
    )


def _features(tests: Battery, weights: Floats) -> list[FeatureChange]:
    features = [
        FeatureChange(
            name=name, baseline_weight=before, weight=after, change=after - before, p_value=p_value
        )
        for name, (before, after), p_value in zip(
            tests.pool.names, weights.tolist(), tests.columns.p_values.tolist(), strict=True
        )
    ]
    return sorted(features, key=lambda feature: (-feature.baseline_weight, feature.name))


def _shifts(tests: Battery) -> list[Shift]:
    pool, measures, target = tests.pool, tests.columns.measures, tests.target
    names = [*pool.names, pool.request.target]
    distances = np.concatenate([measures["shift"], target.shift * pool.labelled])
    p_values = np.concatenate([measures["shift_p"], target.shift_p])
    return [
        Shift(name=names[at], distance=float(distances[at]), p_value=float(p_values[at]))
        for at in np.argsort(-distances, kind="stable")[: np.count_nonzero(distances)].tolist()
    ]


def _rank_agreement(weights: Floats) -> float | None:
    from scipy.stats import weightedtau  # slow to load, and only workers come this far

    if not np.ptp(weights, axis=0).all():
        return None
    return float(weightedtau(*weights.T).statistic)

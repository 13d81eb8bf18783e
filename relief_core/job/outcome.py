"""The steps of a job, in order. HTTP and the selectors both come through here.

The analyses are imported where they are used, since scikit-learn takes a second to load.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from relief_core.data.notes import Note
from relief_core.data.table import Table
from relief_core.job.analyses.options import Comparison, Stability, Validation, options_of
from relief_core.job.analyses.results import ComparisonResult, StabilityResult, ValidationResult
from relief_core.job.analyses.stability import measure_stability
from relief_core.job.analyses.study import Study
from relief_core.job.decision import Choice, Findings, choose, examine
from relief_core.job.request import ScoreRequest
from relief_core.runtime.run import Run
from relief_core.selection.rules import Selection

Step: TypeAlias = Literal[
    "weights", "significance", "validation", "selection", "stability", "comparison"
]


@dataclass(frozen=True)
class Outcome:
    findings: Findings
    selection: Selection
    choice: Choice
    validation: ValidationResult | None = None
    stability: StabilityResult | None = None
    comparison: ComparisonResult | None = None

    @property
    def notes(self) -> list[Note]:
        significance = self.findings.significance
        notes = [*self.findings.weighing.notes, *(significance.notes if significance else ())]
        if not len(self.choice.selected):
            message = f"The rule `{self.selection.rule}` selected no feature."
            if self.selection.rule in ("significant", "cross_validated"):
                message += " None stands out from noise: the order of the weights may be chance."
            notes.append(Note(code="nothing_selected", message=message))
        return notes


def solve(
    table: Table, request: ScoreRequest, run_of: Callable[[Step], Run], labels: Table | None = None
) -> Outcome:
    test_run = run_of("significance") if request.significance else None
    findings = examine(table, request, labels, run_of("weights"), test_run)
    selection = request.selection.resolved(request.default_rule)
    if request.validation or request.stability or request.comparison:
        return _analyse(table, request, findings, selection, run_of)
    choice = choose(selection, findings.evidence, table, run_of("selection"))
    return Outcome(findings, selection, choice)


def _analyse(
    table: Table,
    request: ScoreRequest,
    findings: Findings,
    selection: Selection,
    run_of: Callable[[Step], Run],
) -> Outcome:
    study, evidence = Study.of(findings, request, selection), findings.evidence
    validation = stability = comparison = None
    if request.validation:
        from relief_core.job.analyses.validation import validate

        validation = validate(
            study, options_of(request.validation, Validation), run_of("validation")
        )
        evidence = replace(evidence, validated_size=validation.best_size)
    choice = choose(selection, evidence, table, run_of("selection"))
    if validation and validation.lasso:
        from relief_core.job.analyses.lasso import unused_by_lasso

        pruned = unused_by_lasso(study, choice.selected, validation.random_state)
        validation = validation.model_copy(update={"pruned": study.names(pruned)})
        choice = choice.without(pruned)
    if request.stability:
        options = options_of(request.stability, Stability)
        stability = measure_stability(study, evidence, options, run_of("stability"))
    if request.comparison:
        from relief_core.job.analyses.comparison import compare

        seeded = options_of(request.comparison, Comparison)
        comparison = compare(study, evidence, choice.selected, seeded, run_of("comparison"))
    return Outcome(findings, selection, choice, validation, stability, comparison)

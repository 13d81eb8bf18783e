"""What a job found, in arrays. Selectors read them as they are, and HTTP as a `Ranking`."""

from dataclasses import dataclass

import numpy as np

from relief_core.data.notes import Note
from relief_core.data.table import Floats
from relief_core.job.analyses.results import ComparisonResult, StabilityResult, ValidationResult
from relief_core.job.request import ScoreRequest
from relief_core.job.result import Feature, Ranking, RedundantGroup, SignificanceSummary
from relief_core.job.weights import ColumnWeights
from relief_core.selection.choice import Choice
from relief_core.selection.explanation import Explanation
from relief_core.selection.gain import Gains
from relief_core.selection.rules import RankedFeatures, Selection, shares_of
from relief_core.stats.chances import FALSE_DISCOVERY_RATE
from relief_core.stats.dependence import Dependence
from relief_core.stats.pairs import PairScan
from relief_core.stats.significance import Significance


@dataclass(frozen=True)
class Scored:
    """The features before any is selected. `significance` is by table column, like the weights."""

    weighed: ColumnWeights
    dependence: Dependence
    pairs: PairScan
    significance: Significance | None
    gains: Gains | None
    ranked: RankedFeatures


@dataclass(frozen=True)
class Answer:
    scored: Scored
    explanation: Explanation | None
    selection: Selection
    choice: Choice
    validation: ValidationResult | None
    stability: StabilityResult | None
    comparison: ComparisonResult | None

    @property
    def notes(self) -> list[Note]:
        scored = self.scored
        leaks = self.explanation.notes if self.explanation else []
        notes = [*leaks, *scored.weighed.notes, *scored.dependence.notes, *scored.pairs.notes]
        notes += scored.significance.notes if scored.significance else ()
        if not len(self.choice.selected):
            message = f"The rule `{self.selection.rule}` selected no feature."
            if self.selection.rule in ("significant", "shortlist", "cross_validated"):
                message += (
                    " These rows cannot tell whether any matters."
                    if any(note.code == "unclear_features" for note in notes)
                    else " None stands out from noise: their order may be chance."
                )
            notes.append(Note(code="nothing_selected", message=message))
        return notes

    @property
    def gains(self) -> Floats:
        """By table column."""
        prepared, gains = self.scored.weighed.prepared, self.scored.gains
        return prepared.by_column(gains.gains if gains else np.zeros(0), 0.0)

    def to_ranking(self, request: ScoreRequest) -> Ranking:
        prepared = self.scored.weighed.prepared
        names, told = prepared.table.names, self.explanation
        return Ranking(
            target=request.target,
            task=prepared.target.task,
            algorithm=self.scored.weighed.algorithm,
            rows_used=prepared.target.n_rows,
            rank_by=request.order,
            shortlist=told.shortlist if told else None,
            explained=told.explained if told else None,
            selection=self.selection,
            selected=[names[position] for position in self.choice.selected.tolist()],
            features=self._features(),
            redundant_groups=[
                RedundantGroup(kept=kept, redundant=redundant)
                for kept, redundant in self.choice.groups(names).items()
            ],
            excluded=prepared.excluded,
            notes=self.notes,
            pairs=self.scored.pairs.reported,
            significance=self._summary(),
            validation=self.validation,
            stability=self.stability,
            comparison=self.comparison,
        )

    def _features(self) -> list[Feature]:
        ranked, significance = self.scored.ranked, self.scored.significance
        names = self.scored.weighed.prepared.table.names
        order, leader_of = ranked.positions, self.choice.redundant
        columns = {
            "name": [names[position] for position in order.tolist()],
            "type": np.where(ranked.categorical, "categorical", "numeric").tolist(),
            "weight": ranked.weights.tolist(),
            "rank": range(1, len(order) + 1),
            "share": shares_of(ranked.weights).tolist(),
            "selected": np.isin(order, self.choice.selected).tolist(),
            "dropped_in_round": [number or None for number in ranked.dropped_in.tolist()],
            "redundant_with": [
                names[leader_of[position]] if position in leader_of else None
                for position in order.tolist()
            ],
        }
        if told := self.explanation:
            stood_for = {other: name for name, others in told.stand_ins.items() for other in others}
            columns["gain"] = self.gains[order].tolist()
            columns["effect"] = [told.effects.get(names[position]) for position in order.tolist()]
            columns["stands_in_for"] = [
                stood_for.get(names[position]) for position in order.tolist()
            ]
        if significance:
            columns["z_score"] = significance.z_scores[order].tolist()
            columns["p_value"] = significance.p_values[order].tolist()
            columns["q_value"] = significance.q_values[order].tolist()
            columns["verdict"] = significance.verdicts[order].tolist()
            columns["evidence"] = significance.evidence[order].tolist()
        return [
            Feature.model_validate(dict(zip(columns, values, strict=True)))
            for values in zip(*columns.values(), strict=True)
        ]

    def _summary(self) -> SignificanceSummary | None:
        significance = self.scored.significance
        if significance is None:
            return None
        z_scores = significance.z_scores[significance.q_values <= FALSE_DISCOVERY_RATE]
        return SignificanceSummary(
            tested=len(self.scored.weighed.prepared.columns),
            significant=len(z_scores),
            z_cut=float(z_scores.min()) if len(z_scores) else None,
        )

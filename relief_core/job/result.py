"""The result of a job."""

from pydantic import Field, JsonValue

from relief_core.algorithms import AnyAlgorithm
from relief_core.data.model import Model, for_example
from relief_core.data.notes import Excluded, Note
from relief_core.data.table import ColumnType
from relief_core.job.analyses.results import ComparisonResult, StabilityResult, ValidationResult
from relief_core.preparation.target import Task
from relief_core.selection.effects import Effect
from relief_core.selection.ranking import RankBy
from relief_core.selection.rules import Selection
from relief_core.stats.pairs.grid import Pair
from relief_core.stats.significance import Evidence
from relief_core.stats.significance.verdicts import FeatureVerdict

_FEATURE: JsonValue = {
    "name": "tenure",
    "type": "numeric",
    "weight": 0.12,
    "rank": 1,
    "share": 1.0,
    "z_score": 3.7,
    "p_value": 0.0001,
    "q_value": 0.0001,
    "selected": True,
    "verdict": "related",
    "evidence": "values",
}


class Feature(Model):
    """One scored column."""

    model_config = for_example(_FEATURE)

    name: str
    """The column's name."""
    type: ColumnType
    """How it was scored. Categories weigh more than numbers, so compare them by `z_score`."""
    weight: float
    """How much more it differs between similar rows with different targets than between similar
    rows with the same target. Zero is not the noise floor."""
    rank: int
    """1 is best, by the job's `rank_by`. Equal scores rank by name."""
    share: float
    """Its share of the positive weights. Shares sum to 1, so they serve as probabilities."""
    z_score: float | None = None
    """How many standard deviations it stands above noise. Null without the test."""
    p_value: float | None = None
    """The chance that noise stands as high. Null without the test."""
    q_value: float | None = None
    """The lowest false discovery rate at which it is significant. Null without the test."""
    selected: bool
    """Whether the selection keeps it."""
    dropped_in_round: int | None = None
    """The round in which `turf` dropped it, counting from 1."""
    redundant_with: str | None = None
    """The better feature that `max_correlation` kept in its place."""
    gain: float | None = None
    """The share of the target's variation that it explains beyond the features above it: 0 past
    the shortlist. Features that only work together share equally. Null without a shortlist."""
    stands_in_for: str | None = None
    """The shortlisted feature of which it is all but a copy."""
    effect: Effect | None = None
    """Which way the target goes as it does. Given for the best features that have a clear one."""
    verdict: FeatureVerdict | None = None
    """`related` has a q-value of at most 0.05. Of the others, it is `noise` where the rows would
    have shown a moderate effect, and `unclear` where they cannot tell. Null without the test."""
    evidence: Evidence | None = None
    """Why it is `related`: its `values`, the `missingness` of its cells, a `pair` that it is in, or
    its effect among `neighbours`, which are alike in the other features. Otherwise null."""


class RedundantGroup(Model):
    """Features that say much the same."""

    model_config = for_example({"kept": "tenure", "redundant": ["months"]})

    kept: str
    """The best of them, which is selected."""
    redundant: list[str]
    """The others, best first, which the rule alone would have selected too."""


class SignificanceSummary(Model):
    """What the significance test found. How it treated the rows is among the notes."""

    model_config = for_example({"tested": 19, "significant": 1, "z_cut": 3.7})

    tested: int
    """The number of features tested: all that are not constant."""
    significant: int
    """How many have a q-value of at most 0.05."""
    z_cut: float | None
    """The lowest `z_score` among those. Null if there are none."""


class Ranking(Model):
    """The features, best first, with the selection and every parameter as it was resolved."""

    model_config = for_example(
        {
            "target": "churn",
            "task": "classification",
            "algorithm": {"name": "relieff", "n_neighbors": 10},
            "rows_used": 7043,
            "selection": {"rule": "significant", "value": 0.05},
            "selected": ["tenure"],
            "features": [_FEATURE],
            "redundant_groups": [],
            "excluded": [{"name": "customerID", "reason": "identifier"}],
            "notes": [],
        }
    )

    target: str
    """The column that the features were scored against."""
    task: Task
    """Whether the target was taken as classes or as numbers."""
    algorithm: AnyAlgorithm
    """The algorithm that ran, with all its parameters."""
    rows_used: int
    """The rows that were scored: those that have a target."""
    rank_by: RankBy = "weight"
    """What orders `features`."""
    shortlist: list[str] | None = None
    """The fewest features that predict about as well as any number. Empty for noise. Null unless
    the job ranks by gain or selects by the rule `shortlist`."""
    explained: float | None = None
    """The share of the target's variation that the shortlist explains, beyond any covariates, on
    rows that did not choose it."""
    selection: Selection
    """The rule that chose the features."""
    selected: list[str]
    """The features it chose, best first. Empty when nothing stands out."""
    features: list[Feature]
    """The scored columns, best first."""
    redundant_groups: list[RedundantGroup]
    """The groups that `max_correlation` found."""
    excluded: list[Excluded]
    """The columns that were not scored, and why."""
    notes: list[Note]
    """What was done to the data, and what to beware of."""
    pairs: list[Pair] = Field(default=[])
    """Up to 100 pairs that say more together than apart, best first. Their q-values are at
    most 0.05."""
    significance: SignificanceSummary | None = None
    """Null if the test was turned off."""
    validation: ValidationResult | None = None
    """Null unless the job asked for it."""
    stability: StabilityResult | None = None
    """Null unless the job asked for it."""
    comparison: ComparisonResult | None = None
    """Null unless the job asked for it."""

    def selecting(self, selection: Selection, selected: list[str]) -> "Ranking":
        """This ranking under another selection, without the redundancy that its own found."""
        kept = set(selected)
        features = [
            feature.model_copy(update={"selected": feature.name in kept, "redundant_with": None})
            for feature in self.features
        ]
        changed = {"selection": selection, "selected": selected, "redundant_groups": []}
        return self.model_copy(update={"features": features, **changed})

    def top(self, count: int) -> "Ranking":
        """This ranking with only the best `count` in each list of features; `selected` is whole."""
        shortened: dict[str, object] = {"features": self.features[:count]}
        for name, analysis in (("stability", self.stability), ("comparison", self.comparison)):
            if analysis:
                shortened[name] = analysis.model_copy(
                    update={"features": analysis.features[:count]}
                )
        return self.model_copy(update=shortened)

"""What each analysis reports."""

from typing import Literal

from pydantic import JsonValue

from relief_core.data.model import Model, for_example
from relief_core.job.analyses.options import Comparison, Stability, Validation

_SCORE: JsonValue = {"n_features": 3.0, "mean": 0.94, "standard_error": 0.01}
_STANDING: JsonValue = {"score": 0.08, "rank": 1}
_STEADY: JsonValue = {
    "name": "speed",
    "weight_mean": 0.08,
    "weight_sd": 0.007,
    "rank_mean": 1.4,
    "rank_sd": 0.5,
    "selected_share": 1.0,
}
_COMPARED: JsonValue = {
    "name": "speed",
    "relief": _STANDING,
    "correlation": {"score": 0.02, "rank": 5},
    "mutual_information": {"score": 0.002, "rank": 4},
    "lasso": {"score": 0.0, "rank": 7},
    "forest": {"score": 0.21, "rank": 3},
}


class Score(Model):
    """How well a model predicted rows that neither it nor the ranking had seen."""

    model_config = for_example(_SCORE)

    n_features: float
    """How many features the model was given, on average over the folds."""
    mean: float
    """The score of the predictions of all folds together."""
    standard_error: float
    """Its standard error."""


class ValidationResult(Validation):
    """Cross-validated scores, with the options as they were resolved."""

    model_config = for_example(
        {
            "metric": "balanced_accuracy",
            "chance": 0.5,
            "rows_used": 600,
            "curve": [_SCORE],
            "best_size": 3,
            "all_features": _SCORE,
            "selection": _SCORE,
            "soft_weighted": _SCORE,
            "pruned": [],
        }
    )

    metric: Literal["balanced_accuracy", "r2"]
    """What the scores measure. Higher is better."""
    chance: float
    """The score of a model that knows nothing."""
    rows_used: int
    """The rows that took part: a sample, where the table is large."""
    curve: list[Score]
    """The score with the best 1, 2, ... features."""
    best_size: int
    """The fewest features that score within one standard error of the best point of the curve,
    or 0 if the curve is no better than chance. The rule `cross_validated` keeps this many."""
    all_features: Score
    """The score with every feature."""
    selection: Score
    """The score with the job's selection rule, applied inside each fold."""
    soft_weighted: Score
    """The score with every feature, each scaled by 0.5 to 1.5 according to its weight."""
    pruned: list[str]
    """The features that the Lasso pass took out of the selection."""


class FeatureStability(Model):
    """One feature over the subsamples."""

    model_config = for_example(_STEADY)

    name: str
    """The column's name."""
    weight_mean: float
    """Its mean weight."""
    weight_sd: float
    """The standard deviation of its weight."""
    rank_mean: float
    """Its mean rank."""
    rank_sd: float
    """The standard deviation of its rank."""
    selected_share: float
    """The share of the subsamples in which the job's rule selected it."""


class StabilityResult(Stability):
    """How the result varies over subsamples of the rows."""

    model_config = for_example({"subsamples": 20, "fraction": 0.5, "features": [_STEADY]})

    features: list[FeatureStability]
    """In the order of the ranking."""


class Standing(Model):
    """One feature by one method."""

    model_config = for_example(_STANDING)

    score: float
    """The method's own measure. Higher is better."""
    rank: int
    """1 is best. Features with equal scores all take the last of their places."""


class FeatureComparison(Model):
    """One feature by every method."""

    model_config = for_example(_COMPARED)

    name: str
    """The column's name."""
    relief: Standing
    """Its weight, and its rank in this job."""
    correlation: Standing
    """By association with the target, from 0 to 1."""
    mutual_information: Standing
    """By mutual information with the target, in nats."""
    lasso: Standing
    """By the size of its standardised Lasso coefficients."""
    forest: Standing
    """By a random forest's impurity importance."""


class ComparisonResult(Comparison):
    """The ranking beside those of four common methods."""

    model_config = for_example(
        {"rows_used": 600, "features": [_COMPARED], "only_relief": [], "interactions": ["speed"]}
    )

    rows_used: int
    """The rows that the other methods saw: a sample, where the table is large."""
    features: list[FeatureComparison]
    """In the order of the ranking."""
    only_relief: list[str]
    """Selected features that no other method found."""
    interactions: list[str]
    """Selected features that correlation, mutual information and Lasso all missed, whatever the
    forest found. They probably matter in combination with others."""

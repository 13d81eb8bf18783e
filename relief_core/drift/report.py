"""The result of a drift check."""

from datetime import datetime
from typing import Literal, TypeAlias

from pydantic import ConfigDict, Field

from relief_core.data.model import Model, for_example
from relief_core.data.notes import Note

Verdict: TypeAlias = Literal["stable", "drift", "insufficient_data"]
FindingKind: TypeAlias = Literal[
    "degraded",
    "shifted",
    "target_changed",
    "gained",
    "lost",
    "reversed",
    "constant",
    "missing_rate",
    "column_absent",
]
LABEL_FREE: tuple[FindingKind, ...] = ("column_absent", "constant", "missing_rate", "shifted")


class Finding(Model):
    """One change that is worth an alarm."""

    kind: FindingKind
    """Predictions `degraded`, a column that matters `shifted` to where the baseline has few rows,
    the `target_changed`, relevance `gained` or `lost`, a relationship `reversed`, a column gone
    `constant`, a changed `missing_rate`, or a `column_absent` from the window."""
    feature: str | None
    """The column's name. For `degraded` it is the likeliest cause, or null."""
    message: str
    """What changed, in words."""


class Skill(Model):
    """How well a model predicts: 1 is perfect, and 0 is no better than the baseline's average."""

    model_config = for_example({"baseline": 0.62, "window": 0.58, "model": "stand_in"})

    baseline: float
    """On the baseline's rows, each predicted without itself."""
    window: float
    """On the window's labelled rows. Below 0 if the model misleads."""
    model: Literal["prediction", "stand_in"]
    """The `prediction` column, or else a nearest-neighbour model built on the baseline."""


class Histogram(Model):
    """A column's values in the baseline and in the window."""

    model_config = for_example(
        {"name": "x1", "bins": ["0 to 4", "5 to 9"], "baseline": [0.9, 0.1], "window": [0.2, 0.8]}
    )

    name: str
    """The column's name."""
    bins: list[str]
    """Ranges of unequal width in rising order, or the commonest categories and `other`. The last
    is `missing` if any cell is."""
    baseline: list[float]
    """The share of the baseline's rows in each bin."""
    window: list[float]
    """The share of the window's rows in each bin."""


class FeatureChange(Model):
    """One feature's weight before and now."""

    name: str
    """The column's name."""
    baseline_weight: float
    """Its weight in the baseline."""
    weight: float
    """Its weight in the window: 0 if it is absent, empty or constant there."""
    change: float
    """`weight` minus `baseline_weight`."""
    p_value: float
    """The chance without drift of its most striking change of any kind. It allows for all the
    features and kinds, so it compares directly with `alpha`."""


class Shift(Model):
    """A change in a column's own distribution. Only a `shifted` finding raises an alarm."""

    model_config = for_example({"name": "x7", "distance": 0.38, "p_value": 0.0005})

    name: str
    """The column's name, which may be the target's."""
    distance: float
    """From 0 (alike) to 1 (no overlap): the Kolmogorov-Smirnov distance for numbers, the total
    variation distance for categories."""
    p_value: float
    """The chance of so large a shift if the column has not moved, allowing for all features."""


class Span(Model):
    """When some rows happened."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    from_: datetime | None = Field(
        default=None, validation_alias="from", serialization_alias="from"
    )
    """When the first row happened, if `time` holds dates."""
    to: datetime | None = None
    """When the last row happened."""


class Measurements(Span):
    """What a check adds to its verdict and findings."""

    skill: Skill | None = None
    """Null without labels, or if the baseline teaches nothing."""
    detectable_drop: float | None = None
    """The smallest loss of skill that a window of this size would probably have shown."""
    histograms: list[Histogram] = Field(default=[])
    """For the columns that the findings name, up to 20."""
    labelled_rows: int | None = None
    """The rows that have a target, including those whose label came late."""
    unlabelled_rows: int | None = None
    """The rows that have none. Only their columns were checked."""


class DriftReport(Measurements):
    """How a window of rows differs from the baseline."""

    model_config = for_example(
        {
            "verdict": "drift",
            "findings": [
                {
                    "kind": "lost",
                    "feature": "x1",
                    "message": "'x1' matters less: its weight went from 0.03 to 0.001.",
                }
            ],
            "features": [
                {
                    "name": "x1",
                    "baseline_weight": 0.03,
                    "weight": 0.001,
                    "change": -0.029,
                    "p_value": 0.001,
                }
            ],
            "shifts": [{"name": "x7", "distance": 0.38, "p_value": 0.0005}],
            "rank_agreement": 0.62,
            "skill": {"baseline": 0.62, "window": 0.58, "model": "stand_in"},
            "detectable_drop": 0.18,
            "baseline_rows": 500,
            "window_rows": 500,
            "notes": [],
        }
    )

    verdict: Verdict
    """`drift` if there is a finding of a kind in `alert_on`. `insufficient_data` if the rows could
    show nothing: the notes say why, and more rows may cure it."""
    findings: list[Finding]
    """What changed, with at most one finding for each column besides `degraded`."""
    features: list[FeatureChange]
    """The baseline's features, best in the baseline first. Empty if the window has no weights."""
    shifts: list[Shift]
    """The columns whose own distribution moved, furthest first."""
    rank_agreement: float | None = None
    """Kendall's tau between the two rankings, weighted towards their top: 1 is the same order,
    -1 the opposite. Null if either has no order."""
    baseline_rows: int
    """The baseline's rows that have a target."""
    window_rows: int
    """The window's rows that have a target."""
    notes: list[Note]
    """What was done to the rows, and what to beware of."""

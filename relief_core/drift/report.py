"""The result of a drift check."""

from typing import Literal, TypeAlias

from relief_core.data.model import Model, for_example
from relief_core.data.notes import Note

Verdict: TypeAlias = Literal["stable", "drift", "insufficient_data"]
FindingKind: TypeAlias = Literal[
    "gained", "lost", "reversed", "constant", "missing_rate", "column_absent"
]


class Finding(Model):
    """One change that is worth an alarm."""

    kind: FindingKind
    """Relevance `gained` or `lost`, a relationship `reversed`, a column gone `constant`, a changed
    `missing_rate`, or a `column_absent` from the window."""
    feature: str
    """The column's name."""
    message: str
    """What changed, in words."""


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
    """A change in a column's own distribution. It is information and raises no alarm."""

    model_config = for_example({"name": "x7", "distance": 0.38, "p_value": 0.0005})

    name: str
    """The column's name, which may be the target's."""
    distance: float
    """From 0 (alike) to 1 (no overlap): the Kolmogorov-Smirnov distance for numbers, the total
    variation distance for categories."""
    p_value: float
    """The chance of so large a shift if the column has not moved, allowing for all features."""


class DriftReport(Model):
    """How a window of labelled rows differs from the baseline."""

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
            "baseline_rows": 500,
            "window_rows": 500,
            "notes": [],
        }
    )

    verdict: Verdict
    """`drift` if there is a finding. `insufficient_data` if the rows allow no test: the notes say
    why, and more rows may cure it."""
    findings: list[Finding]
    """What changed, at most one finding for each feature."""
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

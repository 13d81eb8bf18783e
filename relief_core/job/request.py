"""Everything that a job can ask about a table."""

from typing import Self

from pydantic import Field, model_validator

from relief_core.algorithms import AnyAlgorithm, Auto
from relief_core.data.model import Model, for_example
from relief_core.job.analyses.options import Comparison, Stability, Validation
from relief_core.preparation.target import Task
from relief_core.selection.rules import Rule, Selection, missing_evidence


class WeighRequest(Model):
    target: str = Field(examples=["churn"])
    """The column to explain."""
    task: Task | None = None
    """By default the algorithm decides, or else the target's values."""
    features: list[str] | None = Field(default=None, min_length=1)
    """The columns to score. By default, all but the target, the group and identifiers."""
    exclude: list[str] = Field(default=[])
    """Columns to leave out."""
    categorical: list[str] = Field(default=[])
    """Columns whose numbers are codes, so that any two different values are equally far apart."""
    group: str | None = None
    """A column that says which rows belong together, such as a machine or a patient."""
    min_variance: float | None = Field(default=None, ge=0)
    """Leave out columns that vary less: by their variance if numeric, else by the chance that two
    rows differ."""
    algorithm: AnyAlgorithm = Auto(name="auto")
    """The algorithm and its parameters."""


class ScoreRequest(WeighRequest):
    """What to weigh, which features to keep, and which analyses to add."""

    model_config = for_example({"target": "churn", "selection": {"rule": "top_k", "value": 10}})

    selection: Selection = Selection()
    """Which features to keep. By default the significant ones."""
    significance: bool = True
    """Test each feature against noise, which gives its `z_score`, `p_value` and `q_value`."""
    validation: Validation | bool = False
    """Cross-validate a model on the best features. `true` takes the default options."""
    stability: Stability | bool = False
    """Repeat the scoring on subsamples of the rows. `true` takes the default options."""
    comparison: Comparison | bool = False
    """Rank the features by four other methods too. `true` takes the default options."""

    @model_validator(mode="after")
    def _check_rule(self) -> Self:
        rule = self.selection.rule
        if (
            (rule == "significant" and not self.significance)
            or (rule == "cross_validated" and not self.validation)
            or (rule == "survivors" and self.algorithm.name != "turf")
        ):
            raise missing_evidence(rule)
        return self

    @property
    def default_rule(self) -> Rule:
        if self.significance:
            return "significant"
        return "survivors" if self.algorithm.name == "turf" else "by_width"

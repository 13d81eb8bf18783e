"""Everything that a job can ask about a table."""

from typing import Self

from pydantic import model_validator

from relief_core.data.model import for_example
from relief_core.job.analyses.options import Comparison, Stability, Validation
from relief_core.job.question import WeighRequest
from relief_core.selection.rules import Rule, Selection, missing_evidence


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

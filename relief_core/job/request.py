"""Everything that a job can ask about a table."""

from typing import Literal, Self

from pydantic import Field, model_validator

from relief_core.algorithms import AnyAlgorithm, Auto
from relief_core.data.model import Model, for_example
from relief_core.errors import InputError
from relief_core.job.analyses.options import Comparison, Stability, Validation
from relief_core.preparation.target import Task
from relief_core.selection.ranking import RankBy
from relief_core.selection.rules import Rule, Selection, missing_evidence
from relief_core.stats.pairs import Scope


class WeighRequest(Model):
    target: str = Field(examples=["churn"])
    """The column to explain."""
    task: Task | None = None
    """By default the algorithm decides, or else the target's values."""
    features: list[str] | None = Field(default=None, min_length=1)
    """The columns to score. By default, all but identifiers and those with another role."""
    exclude: list[str] = Field(default=[])
    """Columns to leave out."""
    categorical: list[str] = Field(default=[])
    """Columns whose numbers are codes, so that any two different values are equally far apart."""
    group: str | None = None
    """A column that says which rows belong together, such as a machine or a patient."""
    time: str | None = None
    """A column of dates or numbers that orders the rows, or with `group` the rows of each group.
    It is scored only if it is in `features`. By default, the file's order is examined."""
    covariates: list[str] = Field(default=[])
    """Columns to hold fixed, such as age or site. They are not scored."""
    independent_rows: bool = False
    """Take the rows to be independent, and search for neither time order nor groups."""
    min_variance: float | None = Field(default=None, ge=0)
    """Leave out columns that vary less: by their variance if numeric, else by the chance that two
    rows differ."""
    algorithm: AnyAlgorithm = Auto(name="auto")
    """The algorithm and its parameters."""

    @property
    def blanks_codes(self) -> bool:
        """Whether a code such as -999 is missing. A wrapper or its base may say to keep it."""
        return self.algorithm.outliers == self.algorithm.rule.outliers == "clip"

    @model_validator(mode="after")
    def _check_independence(self) -> Self:
        if self.independent_rows and (self.group is not None or self.time is not None):
            raise InputError(
                "`independent_rows` says that no rows belong together, while `group` and `time` "
                "say which do. Give one or the other."
            )
        return self


class ScoreRequest(WeighRequest):
    """What to weigh, which features to keep, and which analyses to add."""

    model_config = for_example({"target": "churn", "selection": {"rule": "top_k", "value": 10}})

    rank_by: RankBy | None = None
    """`gain` ranks a feature by what it adds to those above it, and gives the shortlist and the
    effects. The default is `gain` for the algorithm `auto`, and `weight` where one is named."""
    selection: Selection = Selection()
    """Which features to keep. By default the significant ones."""
    significance: bool = True
    """Test each feature against noise, which gives its `z_score`, `p_value` and `q_value`."""
    pairs: Literal["auto", "all", False] | None = None
    """Scan for pairs of features that say more together than apart. `auto` scans them all, up to
    the cost of 1,600 rows of 10,000 features; `all` has no such limit. The default is `auto`, or
    `false` where a named algorithm runs without the test."""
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
        if self.rank_by == "z_score" and not self.significance:
            raise InputError("`rank_by` is `z_score`, which needs `significance` on.")
        return self

    @property
    def order(self) -> RankBy:
        return self.rank_by or ("gain" if self.algorithm.name == "auto" else "weight")

    @property
    def needs_gain(self) -> bool:
        return self.order == "gain" or self.selection.rule == "shortlist"

    @property
    def pair_scope(self) -> Scope | None:
        if self.pairs is None:
            return "auto" if self.significance or self.algorithm.name == "auto" else None
        return self.pairs or None

    @property
    def needs_dependence(self) -> bool:
        """Bare weights are the same whether or not rows belong together."""
        analyses = self.validation or self.stability or self.comparison
        return bool(self.significance or self.pair_scope or self.needs_gain or analyses)

    @property
    def default_rule(self) -> Rule:
        if self.significance:
            return "significant"
        return "survivors" if self.algorithm.name == "turf" else "by_width"

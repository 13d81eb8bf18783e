"""What to weigh, against what, and how."""

from pydantic import Field

from relief_core.algorithms import AnyAlgorithm, Auto
from relief_core.data.model import Model
from relief_core.preparation.target import Task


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

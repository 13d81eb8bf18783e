"""How strict a drift check is."""

from pydantic import Field

from relief_core.data.model import Model, for_example
from relief_core.drift.report import FindingKind

FEWEST_ROWS = 20


class DriftOptions(Model):
    """How strict a drift check is."""

    model_config = for_example({"alpha": 0.01, "min_rows": 100})

    alpha: float = Field(default=0.01, ge=0.0001, le=0.5)
    """The chance of a false alarm in one check, over all features and kinds of finding."""
    min_change: float = Field(default=0.25, ge=0, le=1)
    """The smallest change worth an alarm, as a share of the baseline's skill, of the window's rows
    that have shifted, or of a feature's relevance or missing rate. It keeps huge windows from
    alarming over trifles."""
    threshold: float | None = Field(default=None, gt=0)
    """Call a relevant feature `gained` or `lost` whenever its weight changes by this much, in
    place of the test. `alpha` and `min_change` then do not apply to those two kinds."""
    min_rows: int = Field(default=100, ge=FEWEST_ROWS)
    """A window with fewer rows gets the verdict `insufficient_data`. With fewer labelled rows, only
    its columns are checked."""
    alert_on: list[FindingKind] | None = None
    """The kinds of finding that make the verdict `drift` and open an alert. By default all. The
    others are still listed."""
    row_id: str | None = None
    """The column that identifies a row, so that its label can come later."""
    time: str | None = None
    """The column that says when a row happened. Checks and alerts then speak in that time."""
    prediction: str | None = None
    """A column with a model's output, to be judged against the target: numbers, classes, or the
    chance of one of two classes. The baseline needs it too, for rows it was not trained on."""

    def alerts_on(self, kind: FindingKind) -> bool:
        return self.alert_on is None or kind in self.alert_on

    @property
    def roles(self) -> dict[str, str]:
        """The columns that are never features, by the option that names them."""
        named = {"row_id": self.row_id, "time": self.time, "prediction": self.prediction}
        return {role: name for role, name in named.items() if name is not None}

"""How strict a drift check is."""

from pydantic import Field

from relief_core.data.model import Model, for_example

FEWEST_ROWS = 20


class DriftOptions(Model):
    """How strict a drift check is."""

    model_config = for_example({"alpha": 0.01, "min_rows": 100})

    alpha: float = Field(default=0.01, ge=0.0001, le=0.5)
    """The chance of a false alarm in one check, over all features and kinds of finding."""
    min_change: float = Field(default=0.25, ge=0, le=1)
    """The smallest change worth an alarm, as a share of the feature's relevance or missing rate on
    the side where that is larger. It keeps huge windows from alarming over trifles."""
    threshold: float | None = Field(default=None, gt=0)
    """Call a relevant feature `gained` or `lost` whenever its weight changes by this much, in
    place of the test. `alpha` and `min_change` then do not apply to those two kinds."""
    min_rows: int = Field(default=100, ge=FEWEST_ROWS)
    """A window with fewer labelled rows gets the verdict `insufficient_data`."""

"""The options that every algorithm takes."""

from typing import Annotated, Literal

from pydantic import Field

from relief_core.data.model import Model

RowCount = Annotated[int, Field(ge=1)]
RowFraction = Annotated[float, Field(gt=0, le=1)]
Multiplier = Annotated[float, Field(ge=0, le=1e6)]


class Options(Model):
    missing: Literal["skip", "weka", "impute"] = "skip"
    """`skip` compares rows on the features both have, `weka` assumes a missing cell is far from
    everything, and `impute` fills in the median or mode."""
    max_missing: float = Field(default=1.0, ge=0, le=1)
    """Leave out columns with a larger share of missing cells."""
    outliers: Literal["clip", "keep"] = "clip"
    """`clip` pulls in outliers, such as -9999, which would flatten the rest of their column."""
    scaling: Literal["range", "zscore", "quantile"] = "range"
    """Numeric differences are measured in ranges, in standard deviations or in ranks."""
    metric: Literal["manhattan", "euclidean", "cosine"] = "manhattan"
    """The distance that chooses neighbours."""
    diff: Literal["absolute", "squared"] = "absolute"
    """Whether a weight adds up differences or their squares."""
    numeric_share: float | None = Field(default=None, ge=0, le=1)
    """The share of the distance that numeric features carry. By default all count equally."""
    class_weight: Literal["prior", "balanced"] = "prior"
    """With `balanced`, every class counts equally, as target rows and as misses."""
    sample: RowCount | RowFraction | Literal["auto"] | None = None
    """Score a stratified count or fraction of the rows; neighbours still come from all rows.
    `auto` doubles the sample until the weights have converged. By default, all rows."""
    random_state: int = Field(default=0, ge=0, le=2**32 - 1)
    """The seed of every random choice."""
    multipliers: dict[str, Multiplier] | None = None
    """Expert factors by feature name, applied to the final weights."""

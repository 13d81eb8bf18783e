# Written by scripts/stubs from the algorithms and the job's request. Do not edit.

from collections.abc import Mapping
from typing import Any, Literal, TypedDict, Unpack

from pydantic import BaseModel

from relief_core.estimators.selectors import Selector
from relief_core.job.arguments import AlgorithmLike, ColumnsLike
from relief_core.selection.rules import Rule

__all__ = [
    "SURF",
    "SWRF",
    "VLS",
    "Auto",
    "BinnedReliefF",
    "Iterative",
    "MuRelief",
    "MultiSURF",
    "MultiSURFstar",
    "MultiSWRF",
    "MultiSWRFDB",
    "MultiSWRFDBstar",
    "MultiSWRFstar",
    "RReliefF",
    "Relief",
    "ReliefF",
    "SURFstar",
    "SWRFstar",
    "TuRF",
]

class _SharedArguments(TypedDict, total=False):
    missing: Literal["skip", "weka", "impute"] | None
    max_missing: float | None
    outliers: Literal["clip", "keep"] | None
    scaling: Literal["range", "zscore", "quantile"] | None
    metric: Literal["manhattan", "euclidean", "cosine"] | None
    diff: Literal["absolute", "squared"] | None
    numeric_share: float | None
    class_weight: Literal["prior", "balanced"] | None
    sample: int | float | Literal["auto"] | None
    random_state: int | None
    multipliers: Mapping[str, float] | None
    n_features_to_select: int | float | None
    task: Literal["classification", "regression"] | None
    features: ColumnsLike | None
    exclude: ColumnsLike | None
    categorical: ColumnsLike | None
    time: str | None
    covariates: ColumnsLike | None
    independent_rows: bool | None
    min_variance: float | None
    rank_by: Literal["gain", "weight", "z_score"] | None
    selection: Rule | BaseModel | Mapping[str, Any] | None
    pairs: Literal["auto", "all", False] | None
    validation: BaseModel | Mapping[str, Any] | bool | None
    stability: BaseModel | Mapping[str, Any] | bool | None
    comparison: BaseModel | Mapping[str, Any] | bool | None
    significance: bool | None
    n_jobs: int | None

class _Shared(Selector):
    """The parameters of every selector."""

    missing: Literal["skip", "weka", "impute"] | None
    """`skip` compares rows on the features both have, `weka` assumes a missing cell is far from
    everything, and `impute` fills in the median or mode."""
    max_missing: float | None
    """Leave out columns with a larger share of missing cells. Must be at least 0 and at most 1."""
    outliers: Literal["clip", "keep"] | None
    """`clip` pulls in outliers, such as -9999, which would flatten the rest of their column."""
    scaling: Literal["range", "zscore", "quantile"] | None
    """Numeric differences are measured in ranges, in standard deviations or in ranks."""
    metric: Literal["manhattan", "euclidean", "cosine"] | None
    """The distance that chooses neighbours."""
    diff: Literal["absolute", "squared"] | None
    """Whether a weight adds up differences or their squares."""
    numeric_share: float | None
    """The share of the distance that numeric features carry. By default all count equally. Must be
    at least 0 and at most 1."""
    class_weight: Literal["prior", "balanced"] | None
    """With `balanced`, every class counts equally, as target rows and as misses."""
    sample: int | float | Literal["auto"] | None
    """Score a stratified count or fraction of the rows; neighbours still come from all rows. `auto`
    doubles the sample until the weights have converged. By default, all rows."""
    random_state: int | None
    """The seed of every random choice. Must be at least 0 and at most 4,294,967,295."""
    multipliers: Mapping[str, float] | None
    """Expert factors by feature name, applied to the final weights."""
    n_features_to_select: int | float | None
    """Keep this many of the best features, or this share of them if it is a float."""
    task: Literal["classification", "regression"] | None
    """By default the algorithm decides, or else the target's values."""
    features: ColumnsLike | None
    """The columns to score. By default, all but identifiers and those with another role."""
    exclude: ColumnsLike | None
    """Columns to leave out."""
    categorical: ColumnsLike | None
    """Columns whose numbers are codes, so that any two different values are equally far apart."""
    time: str | None
    """A column of dates or numbers that orders the rows, or with `group` the rows of each group. It
    is scored only if it is in `features`. By default, the file's order is examined."""
    covariates: ColumnsLike | None
    """Columns to hold fixed, such as age or site. They are not scored."""
    independent_rows: bool | None
    """Take the rows to be independent, and search for neither time order nor groups."""
    min_variance: float | None
    """Leave out columns that vary less: by their variance if numeric, else by the chance that two
    rows differ. Must be at least 0."""
    rank_by: Literal["gain", "weight", "z_score"] | None
    """`gain` ranks a feature by what it adds to those above it, and gives the shortlist and the
    effects. The default is `gain` for the algorithm `auto`, and `weight` where one is named."""
    selection: Rule | BaseModel | Mapping[str, Any] | None
    """Which features to keep. By default the significant ones."""
    pairs: Literal["auto", "all", False] | None
    """Scan for pairs of features that say more together than apart. `auto` scans them all, up to
    the cost of 1,600 rows of 10,000 features; `all` has no such limit. The default is `auto`, or
    `false` where a named algorithm runs without the test."""
    validation: BaseModel | Mapping[str, Any] | bool | None
    """Cross-validate a model on the best features. `true` takes the default options."""
    stability: BaseModel | Mapping[str, Any] | bool | None
    """Repeat the scoring on subsamples of the rows. `true` takes the default options."""
    comparison: BaseModel | Mapping[str, Any] | bool | None
    """Rank the features by four other methods too. `true` takes the default options."""
    significance: bool | None
    """Test each feature against noise. By default, unless `n_features_to_select` is set."""
    n_jobs: int | None
    """The number of threads. By default all cores; -2 is all but one."""

class Auto(_Shared):
    """`relieff` for a class target and `rrelieff` for a numeric one."""

    n_neighbors: int | None
    """How many neighbours to take from each pool of rows. A smaller pool is used whole. Must be at
    least 1 and at most 1,000,000,000."""
    sigma: float | None
    """Gives rank r, from 0, the weight exp(-(r / sigma)^2). By default all count equally. Must be
    at least 0.001."""
    def __init__(
        self,
        *,
        n_neighbors: int | None = 10,
        sigma: float | None = None,
        **shared: Unpack[_SharedArguments],
    ) -> None: ...

class Relief(_Shared):
    """The original algorithm: one nearest hit, and one nearest miss from each other class."""
    def __init__(self, **shared: Unpack[_SharedArguments]) -> None: ...

class ReliefF(_Shared):
    """Rewards features that differ among the nearest rows of other classes but not of one's own."""

    n_neighbors: int | None
    """How many neighbours to take from each pool of rows. A smaller pool is used whole. Must be at
    least 1 and at most 1,000,000,000."""
    sigma: float | None
    """Gives rank r, from 0, the weight exp(-(r / sigma)^2). By default all count equally. Must be
    at least 0.001."""
    def __init__(
        self,
        *,
        n_neighbors: int | None = 10,
        sigma: float | None = None,
        **shared: Unpack[_SharedArguments],
    ) -> None: ...

class RReliefF(_Shared):
    """Rewards features that differ between neighbours just when their numeric targets do."""

    n_neighbors: int | None
    """How many neighbours to take from each pool of rows. A smaller pool is used whole. Must be at
    least 1 and at most 1,000,000,000."""
    sigma: float | None
    """Gives rank r, from 0, the weight exp(-(r / sigma)^2). By default all count equally. Must be
    at least 0.001."""
    def __init__(
        self,
        *,
        n_neighbors: int | None = 10,
        sigma: float | None = None,
        **shared: Unpack[_SharedArguments],
    ) -> None: ...

class BinnedReliefF(_Shared):
    """`relieff` on a numeric target cut into bins, where distant bins count for more."""

    n_neighbors: int | None
    """How many neighbours to take from each pool of rows. A smaller pool is used whole. Must be at
    least 1 and at most 1,000,000,000."""
    sigma: float | None
    """Gives rank r, from 0, the weight exp(-(r / sigma)^2). By default all count equally. Must be
    at least 0.001."""
    bins: int | None
    """How many bins to cut the target into. Empty ones are dropped. Must be at least 2 and at most
    1,000."""
    binning: Literal["quantile", "width"] | None
    """Bins with equal numbers of rows, or of equal width."""
    def __init__(
        self,
        *,
        n_neighbors: int | None = 10,
        sigma: float | None = None,
        bins: int | None = 5,
        binning: Literal["quantile", "width"] | None = "quantile",
        **shared: Unpack[_SharedArguments],
    ) -> None: ...

class SURF(_Shared):
    """Neighbours are all rows nearer than the mean distance between rows."""
    def __init__(self, **shared: Unpack[_SharedArguments]) -> None: ...

class SURFstar(_Shared):
    """`surf`, less the same score over far rows. Sees pure interactions, and little else."""
    def __init__(self, **shared: Unpack[_SharedArguments]) -> None: ...

class MultiSURF(_Shared):
    """Neighbours are the rows half a standard deviation nearer than each row's mean distance."""
    def __init__(self, **shared: Unpack[_SharedArguments]) -> None: ...

class MultiSURFstar(_Shared):
    """`multisurf`, less the same score over far rows. Sees pure interactions, and little else."""
    def __init__(self, **shared: Unpack[_SharedArguments]) -> None: ...

class SWRF(_Shared):
    """`surf`, in which a neighbour counts for more the nearer it is."""
    def __init__(self, **shared: Unpack[_SharedArguments]) -> None: ...

class SWRFstar(_Shared):
    """`swrf` with far rows too, which count for more the farther they are."""
    def __init__(self, **shared: Unpack[_SharedArguments]) -> None: ...

class MultiSWRF(_Shared):
    """`swrf` with each row's own mean distance as its radius."""
    def __init__(self, **shared: Unpack[_SharedArguments]) -> None: ...

class MultiSWRFstar(_Shared):
    """`multiswrf` with far rows too, which count for more the farther they are."""
    def __init__(self, **shared: Unpack[_SharedArguments]) -> None: ...

class MultiSWRFDB(_Shared):
    """`multiswrf` with the dead band of `multisurf`: rows near the mean distance do not count."""
    def __init__(self, **shared: Unpack[_SharedArguments]) -> None: ...

class MultiSWRFDBstar(_Shared):
    """`multiswrfdb` with far rows too, which count for more the farther they are."""
    def __init__(self, **shared: Unpack[_SharedArguments]) -> None: ...

class MuRelief(_Shared):
    """`relieff` on the hits and misses whose distance is farthest from their group's mean."""

    n_neighbors: int | None
    """How many neighbours to take from each pool of rows. A smaller pool is used whole. Must be at
    least 1 and at most 1,000,000,000."""
    def __init__(
        self, *, n_neighbors: int | None = 10, **shared: Unpack[_SharedArguments]
    ) -> None: ...

class TuRF(_Shared):
    """Drops the worst features and scores again, so that noise stops blurring the distances."""

    base: AlgorithmLike | None
    """The algorithm that scores each round. An option may be set here or on the wrapper."""
    drop: float | None
    """The share of the remaining features that each round removes; at least one goes. Must be above
    0 and below 1."""
    keep: int | None
    """How many features survive. Must be at least 1."""
    def __init__(
        self,
        base: AlgorithmLike | None = None,
        *,
        drop: float | None = 0.5,
        keep: int | None = 10,
        **shared: Unpack[_SharedArguments],
    ) -> None: ...

class VLS(_Shared):
    """Scores random subsets of the features; each feature keeps its best weight."""

    base: AlgorithmLike | None
    """The algorithm that scores each round. An option may be set here or on the wrapper."""
    subset_size: int | None
    """Features in each subset. By default a quarter of them, and at least 5. Must be at least 1."""
    n_subsets: int | None
    """How many subsets to score. More are added if these would not cover every feature. Must be at
    least 1 and at most 1,000,000."""
    def __init__(
        self,
        base: AlgorithmLike | None = None,
        *,
        subset_size: int | None = None,
        n_subsets: int | None = 40,
        **shared: Unpack[_SharedArguments],
    ) -> None: ...

class Iterative(_Shared):
    """Feeds the weights back into the distance until they settle."""

    base: AlgorithmLike | None
    """The algorithm that scores each round. An option may be set here or on the wrapper."""
    max_iter: int | None
    """The most rounds of scoring, the first included. Must be at least 1 and at most 1,000."""
    tolerance: float | None
    """Stop once no weight moves this much in a round. Must be at least 0."""
    def __init__(
        self,
        base: AlgorithmLike | None = None,
        *,
        max_iter: int | None = 10,
        tolerance: float | None = 0.001,
        **shared: Unpack[_SharedArguments],
    ) -> None: ...

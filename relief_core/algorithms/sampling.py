"""Which rows serve as target rows, and how much each one stands for."""

from collections.abc import Callable

import numpy as np

from relief_core.data.notes import Note
from relief_core.data.sampling import draw_rows, proportional_quotas
from relief_core.data.table import Floats, Indices
from relief_core.engine.options import Options
from relief_core.engine.search import TargetRows
from relief_core.preparation.target import Target
from relief_core.runtime.run import Run

REGRESSION_STRATA = 10
FIRST_AUTO_SIZE = 1_000
TYPICAL_AUTO_SIZE = 64_000
# `auto` stops when doubling the sample moves no weight by more than the larger of these.
SETTLED_SHARE_OF_BEST = 0.02
SETTLED_CHANGE = 2e-4


def sample_size(options: Options, n_rows: int) -> int:
    """How many rows are scored; for `auto`, a guess."""
    match options.sample:
        case None:
            return n_rows
        case "auto":
            return min(TYPICAL_AUTO_SIZE, n_rows)
        case int(count):
            return min(count, n_rows)
        case fraction:
            return max(1, round(float(fraction) * n_rows))


def draw(target: Target, size: int, seed: int) -> TargetRows:
    """`size` rows, from each stratum in proportion. A stratum too small for a row still gets one.

    A larger sample with the same seed all but contains a smaller one.
    """
    if size >= target.n_rows:
        return TargetRows(np.arange(target.n_rows), np.full(target.n_rows, 1 / target.n_rows))
    strata = _strata(target, size)
    sizes = np.bincount(strata)
    quotas = proportional_quotas(sizes, size)
    rows = draw_rows(strata, quotas, np.random.default_rng(seed))
    return TargetRows(rows, np.repeat(sizes / quotas / target.n_rows, quotas))


def _strata(target: Target, size: int) -> Indices:
    if target.task == "classification":
        return target.classes
    count = min(REGRESSION_STRATA, size)
    edges = np.quantile(target.values, np.arange(1, count) / count)
    return np.unique(np.searchsorted(edges, target.values), return_inverse=True)[1]


def estimate(
    score: Callable[[TargetRows, Run], Floats], target: Target, options: Options, run: Run
) -> tuple[Floats, list[Note]]:
    """The weights from the rows that `options.sample` asks for, with a note if that is not all."""
    if options.sample == "auto":
        weights, sample = _until_settled(score, target, options.random_state, run)
    else:
        sample = draw(target, sample_size(options, target.n_rows), options.random_state)
        weights = score(sample, run)
    if len(sample.rows) == target.n_rows:
        return weights, []
    message = (
        f"The weights are a mean over {len(sample.rows):,} of the {target.n_rows:,} rows. "
        "Their neighbours came from all rows."
    )
    return weights, [Note(code="sampled", message=message)]


def _until_settled(
    score: Callable[[TargetRows, Run], Floats], target: Target, seed: int, run: Run
) -> tuple[Floats, TargetRows]:
    size, done, previous = FIRST_AUTO_SIZE, 0.0, np.array(np.inf)
    while True:
        # Past half the rows, the exact answer is nearly as cheap.
        sample = draw(target, size if 2 * size <= target.n_rows else target.n_rows, seed)
        reached = len(sample.rows) / target.n_rows
        weights = score(sample, run.part(done, reached))
        allowed = max(SETTLED_SHARE_OF_BEST * abs(weights).max(), SETTLED_CHANGE)
        if reached == 1 or abs(weights - previous).max() <= allowed:
            return weights, sample
        size, done, previous = 2 * size, reached, weights

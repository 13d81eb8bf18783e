"""Outliers, such as -9999 for "no reading", which would flatten the rest of their column.

An outlier lies more than ten spans outside the 5%..95% span of its column's distinct
values. It becomes the nearest value that is no outlier.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from relief_core.data.notes import Note, counted, listed
from relief_core.data.table import Flags, Floats
from relief_core.preparation.histograms import Histograms, histograms
from relief_core.preparation.profile import Columns, sorted_columns, strips
from relief_core.preparation.target import Target
from relief_core.runtime.run import Run

TAIL = 0.05
SPANS = 10
RARE_SHARE = 0.01
OUTLYING_TARGET_SHARE = 0.005
GLANCE_STEPS = (5, 2)


def clip_columns(columns: Columns, notes: list[Note], run: Run) -> Columns:
    """The columns with `low` and `high` drawn in to leave out outliers. Adds a note if any."""
    table = columns.table
    # Whole numbers this close together hold no outlier, which spares genotypes the sorting.
    suspects = np.flatnonzero(
        ~columns.categorical & ~(columns.whole & (columns.high < columns.low + SPANS))
    )
    low, high = columns.low.copy(), columns.high.copy()

    def clip(strip: slice) -> None:
        chosen = suspects[strip]
        for step in () if sparse.issparse(table.values) else GLANCE_STEPS:
            if len(chosen):
                glance = sorted_columns(table, slice(None, None, step), columns.positions[chosen])
                chosen = chosen[~_surely_clean(glance, table.n_rows, low[chosen], high[chosen])]
        if len(chosen):
            low[chosen], high[chosen] = _inlier_extremes(histograms(columns, chosen))

    run.each(clip, strips(table, len(suspects)))
    if names := columns.names((low != columns.low) | (high != columns.high)):
        message = (
            f"Outliers became the nearest ordinary value in {listed(names)}. "
            "Set `outliers` to `keep` to score them as they are."
        )
        notes.append(Note(code="outliers_clipped", message=message))
    return replace(columns, low=low, high=high)


def clip_target(target: Target, notes: list[Note]) -> Target:
    """Clips a few outliers. More than a few are the signal, as with insurance claims."""
    if target.task == "classification":
        return target
    values, counts = np.unique(target.values, return_counts=True)
    low, high = _inlier_extremes(Histograms(np.array([0, len(values)]), values, counts))
    clipped = target.values.clip(low, high)
    count = int((clipped != target.values).sum())
    if not 0 < count <= max(1, OUTLYING_TARGET_SHARE * target.n_rows):
        return target
    message = (
        f"In the target, {counted(count, 'outlier')} became the nearest ordinary value. "
        "Set `outliers` to `keep` to prevent that."
    )
    notes.append(Note(code="outliers_clipped", message=message))
    return replace(target, values=clipped)


def _fences(start: Floats, end: Floats) -> tuple[Floats, Floats]:
    """Of a span, where the outliers begin. One that overflows has none."""
    with np.errstate(over="ignore", invalid="ignore"):
        reach = SPANS * (end - start)
        return start - reach, end + reach


def _inlier_extremes(found: Histograms) -> tuple[Floats, Floats]:
    """Each column's lowest and highest value that is no outlier."""
    values, first, last = found.values, found.starts[:-1], found.sizes - 1
    rare = RARE_SHARE * found.reduce(np.add, found.counts)

    def at(position: Floats) -> Floats:
        share, below = np.modf(position.clip(0, last))
        lower = first + below.astype(np.intp)
        return np.asarray(values[lower] * (1 - share) + values[lower + (share > 0)] * share)

    # Among few distinct values a lone -9999 would stretch its own span, so rare ends stay out.
    start = at(np.maximum(TAIL * last, found.counts[first] <= rare))
    end = at(last - np.maximum(TAIL * last, found.counts[first + last] <= rare))
    low, high = _fences(start, end)
    too_low = found.reduce(np.add, (values < found.spread(low)) * 1) * (start < end)
    too_high = found.reduce(np.add, (values > found.spread(high)) * 1) * (start < end)
    return values[first + too_low], values[first + last - too_high]


def _surely_clean(glances: Floats, n_rows: int, low: Floats, high: Floats) -> Flags:
    """Proves from some of its rows, sorted, that a column has no outlier, to save sorting it all.

    Fewer than `tail` distinct values lie outside each end of the span, so the `tail`-th distinct
    values of any subset lie within it. Each repeated or missing value may put those one further in.
    """
    size, each = glances.shape[1], np.arange(len(glances))
    wasted = ~np.isfinite(glances)
    wasted[:, 1:] |= glances[:, 1:] == glances[:, :-1]
    tail = int(TAIL * n_rows) + 1 + (wasted.sum(axis=1) if wasted.any() else 0 * each)
    enough, tail = size > 2 * tail, np.minimum(tail, size - 1)
    lowest, highest = _fences(glances[each, tail], glances[each, size - 1 - tail])
    return np.asarray(enough & (lowest <= low) & (high <= highest))

"""Outliers, such as -9999 for "no reading", which would flatten the rest of their column.

An outlier lies more than ten spans outside the 5%..95% span of its column's distinct
values. It becomes the nearest value that is no outlier.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from relief_core.data.notes import Note, counted, listed
from relief_core.data.table import Flags, Floats, Indices
from relief_core.preparation.profile import EVERY_ROW, Columns, read, strips
from relief_core.preparation.target import Target
from relief_core.runtime.compiling import inline, kernel
from relief_core.runtime.run import Run

TAIL = 0.05
SPANS = 10
RARE_SHARE = 0.01
OUTLYING_TARGET_SHARE = 0.005
GLANCE_STEP = 5


def clip_columns(columns: Columns, notes: list[Note], run: Run) -> Columns:
    """The columns with `low` and `high` drawn in to leave out outliers. Adds a note if any."""
    table = columns.table
    # Whole numbers this close together hold no outlier, which spares genotypes the sorting.
    suspects = np.flatnonzero(
        ~columns.categorical & ~(columns.whole & (columns.high < columns.low + SPANS))
    )
    low, high = columns.low.copy(), columns.high.copy()

    def sorted_columns(chosen: Indices, rows: slice) -> Floats:
        cells = read(table, rows, columns.positions[chosen]).T.copy()
        cells.sort()
        return cells

    def clip(strip: slice) -> None:
        chosen = suspects[strip]
        if not sparse.issparse(table.values):
            glance = sorted_columns(chosen, slice(None, None, GLANCE_STEP))
            chosen = chosen[~_surely_clean(glance, table.n_rows, low[chosen], high[chosen])]
        if len(chosen):
            low[chosen], high[chosen] = _inlier_extremes(
                sorted_columns(chosen, EVERY_ROW), table.n_rows
            )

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
    low, high = _inlier_extremes(np.sort(target.values)[None], target.n_rows)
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


@inline
def _distinct(column: Floats) -> tuple[int, int, int, int]:
    """Moves a sorted column's distinct finite values to its front.

    Returns their number, and how many cells are known, lowest and highest.
    """
    count = known = lowest = highest = 0
    previous = np.nan
    for value in column:
        if abs(value) < np.inf:
            is_new = value != previous
            column[count] = previous = value
            count += is_new
            known += 1
            lowest += count == 1
            highest = 1 if is_new else highest + 1
    return count, known, lowest, highest


@inline
def _interpolated(values: Floats, place: float) -> float:
    below = int(place)
    share = place - below
    return float(values[below] * (1 - share) + values[below + (share > 0)] * share)


@kernel
def _inlier_extremes(columns: Floats, n_rows: int) -> tuple[Floats, Floats]:
    """The lowest and highest value that is no outlier, for each sorted column (a row here).

    A column shorter than `n_rows` has left out zeros.
    """
    low, high = np.empty(len(columns)), np.empty(len(columns))
    for index in range(len(columns)):
        values = columns[index]
        count, known, lowest, highest = _distinct(values)
        first, last, zeros = 0, count - 1, n_rows - len(values)
        known += zeros
        lowest, highest = lowest + zeros * (values[0] == 0), highest + zeros * (values[last] == 0)
        # Among few distinct values a lone -9999 would stretch its own span, so rare ends stay out.
        start = _interpolated(values, max(TAIL * last, 1.0 * (lowest <= RARE_SHARE * known)))
        end = _interpolated(values, last - max(TAIL * last, 1.0 * (highest <= RARE_SHARE * known)))
        reach = SPANS * (end - start)
        while reach > 0 and values[first] < start - reach:
            first += 1
        while reach > 0 and values[last] > end + reach:
            last -= 1
        low[index], high[index] = values[first], values[last]
    return low, high


@kernel
def _surely_clean(glances: Floats, n_rows: int, low: Floats, high: Floats) -> Flags:
    """Proves from some of its rows that a column has no outlier, to save sorting it all.

    Fewer than `tail` distinct values lie outside each end of the span, so the `tail`-th distinct
    values of any subset lie within it.
    """
    clean = np.zeros(len(glances), np.bool_)
    tail = int(TAIL * n_rows) + 1
    for index in range(len(glances)):
        values = glances[index]
        count = _distinct(values)[0]
        if count > 2 * tail:
            start, end = values[tail], values[count - 1 - tail]
            reach = SPANS * (end - start)
            clean[index] = start - reach <= low[index] and high[index] <= end + reach
    return clean

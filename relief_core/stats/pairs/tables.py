"""The table of a pair: a cell for every two bins, with the sums that its test needs."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from relief_core.data.table import Flags, Floats, Indices, ratio
from relief_core.runtime.compiling import kernel
from relief_core.stats.levels import MISSING


@dataclass(frozen=True)
class Tables:
    """Each array is tables by cells, row by row. `values` has one more axis, for the two features.

    `sums` and `squares` are those of the response, and `values` the mean of each cell's bins.
    `levelling` has one number a table: the sum of squares of what `tabulate` took out of `sums`.
    """

    side: int
    counts: Floats
    sums: Floats
    squares: Floats
    values: Floats
    levelling: Floats

    def select(self, chosen: Flags | Indices) -> "Tables":
        arrays = self.counts, self.sums, self.squares, self.values, self.levelling
        return Tables(self.side, *(array[chosen] for array in arrays))


def tabulate(codes: Any, values: Floats, responses: Floats, tests: Indices, side: int) -> Tables:
    """Each row of `tests` names two rows of `codes` and `values`, and one of `responses`.

    Rows that lack either feature are left out. Where the features are correlated, one's values
    within a bin differ from cell to cell, so even a straight line would leave a pattern in the
    table. The slope within each bin's cells measures that, and it is taken out of the sums.
    """
    totals = np.zeros((len(tests), side, side, 9))
    _add_up(codes, values, responses, tests, totals)
    counts, sums, squares = totals[..., 0], totals[..., 1], totals[..., 2]
    levelled, means = sums.copy(), []
    for first, axis in ((3, 2), (6, 1)):
        x, xx, xy = (totals[..., first + term] for term in range(3))
        spread = (xx - x * ratio(x, counts)).sum(axis, keepdims=True)
        along = (xy - x * ratio(sums, counts)).sum(axis, keepdims=True)
        mean = ratio(x.sum(axis, keepdims=True), counts.sum(axis, keepdims=True))
        drift = x - counts * mean
        # Counting the spread between cells keeps a slope from few rows from being carried far.
        spread += ratio(drift**2, counts).sum(axis, keepdims=True) / (
            1 + counts.mean((1, 2), keepdims=True)
        )
        levelled -= along / (spread + 1e-9) * drift
        means.append(np.broadcast_to(mean, counts.shape))
    levelling = ratio((levelled - sums) ** 2, counts).sum(axis=(1, 2))
    squares = squares + ratio(levelled**2 - sums**2, counts)
    counts, sums, squares = (each.reshape(len(tests), -1) for each in (counts, levelled, squares))
    return Tables(
        side, counts, sums, squares, np.stack(means, -1).reshape(len(tests), -1, 2), levelling
    )


@kernel
def _add_up(codes: Any, values: Floats, responses: Floats, tests: Indices, totals: Floats) -> None:
    for test in range(len(tests)):
        first, second, response = tests[test]
        for row in range(codes.shape[1]):
            down, across = codes[first, row], codes[second, row]
            if down != MISSING and across != MISSING:
                a, b, y = values[first, row], values[second, row], responses[response, row]
                terms = 1.0, y, y * y, a, a * a, a * y, b, b * b, b * y
                for term in range(9):
                    totals[test, down, across, term] += terms[term]

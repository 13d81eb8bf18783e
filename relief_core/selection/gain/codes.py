"""Features as the whole numbers that `engine.capped` measures."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from relief_core.data.coding import common_levels, rank_cells
from relief_core.data.table import Flags, Floats, Indices
from relief_core.engine.capped import FULL_DIFF, LARGEST_TOTAL, TILE
from relief_core.runtime.compiling import kernel

MOST_CATEGORIES = LARGEST_TOTAL // FULL_DIFF - 1
# This share of a column at each end does not stretch its range.
TAIL = 0.01


@dataclass(frozen=True)
class Codes:
    """`codes` and the scaled `values` are features by rows.

    A missing cell is 0. Numbers run from one `FULL_DIFF` to two, and categories are its multiples.
    """

    codes: NDArray[np.uint16]
    values: Floats
    categorical: Flags

    @classmethod
    def of(cls, cells: Floats, categorical: Flags) -> Self:
        """`cells` is rows by features, as a space scales them."""
        values = np.ascontiguousarray(cells.T)
        for f in np.flatnonzero(categorical & (values >= MOST_CATEGORIES).any(axis=1)):
            levels = common_levels(values[f], MOST_CATEGORIES)
            values[f] = np.where(levels < 0, np.nan, levels)
        codes = np.empty(values.shape, np.uint16)
        codes[categorical] = np.nan_to_num(values[categorical] + 1) * FULL_DIFF
        numbers = values[~categorical]
        codes[~categorical] = _code_numbers(numbers, rank_cells(numbers))
        return cls(codes, values, categorical)

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: Indices) -> Self:
        return type(self)(self.codes.take(rows, 1), self.values.take(rows, 1), self.categorical)

    def tiles(self, features: list[int]) -> Any:
        n_rows = self.codes.shape[1]
        count = -(-n_rows // TILE)
        padded = np.zeros((len(features), count * TILE), np.uint16)
        padded[:, :n_rows] = self.codes[features]
        return padded.reshape(len(features), count, TILE).swapaxes(0, 1).copy()


@kernel
def _code_numbers(values: Floats, ranks: Floats) -> NDArray[np.uint16]:
    """Half by value, which keeps gaps and tails apart, and half by rank, which spreads a crowd."""
    codes = np.zeros(values.shape, np.uint16)
    for f in range(len(values)):
        low, high, first, last = np.inf, -np.inf, np.inf, -np.inf
        for row, rank in enumerate(ranks[f]):
            first, last = rank if rank < first else first, rank if rank > last else last
            low = values[f, row] if rank >= TAIL and values[f, row] < low else low
            high = values[f, row] if rank <= 1 - TAIL and values[f, row] > high else high
        for row, rank in enumerate(ranks[f]):
            if rank == rank:
                by_rank = (rank - first) / max(last - first, 1e-9)
                by_value = (values[f, row] - low) / (high - low) if high > low else by_rank
                blend = (by_rank + min(max(by_value, 0.0), 1.0)) / 2
                # A half must round the same way in any unit.
                codes[f, row] = FULL_DIFF * (1 + blend) + 0.500001
    return codes

"""How strongly columns go together.

One formula serves every pair of types. A numeric column becomes its standardised ranks, and a
categorical one a standardised indicator for each level. The summed squares of the products
between two such blocks are Spearman's correlation, the correlation ratio or Cramér's V, squared,
so that whole blocks of columns are compared in one matrix product.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from relief_core.data.coding import common_levels, rank_cells
from relief_core.data.table import Flags, Floats, Indices

MAX_LEVELS = 32
_MIN_SHARED_ROWS = 5


@dataclass(frozen=True)
class Profiles:
    """Some columns, ready to be compared. Missing cells are 0 throughout."""

    parts: NDArray[np.float32]
    """The columns' blocks, one row for each rank vector or indicator."""
    starts: Indices
    """The first row of each column's block."""
    energy: NDArray[np.float32]
    """For each column and cell, the sum of squares over its block."""
    known: NDArray[np.float32]
    freedom: Indices
    """1 for a numeric column; for a categorical one, its levels less 1."""

    @classmethod
    def of(cls, cells: Floats, categorical: Flags) -> Self:
        blocks = [
            _indicators(column) if is_categorical else _ranks(column)
            for column, is_categorical in zip(cells.T, categorical, strict=True)
        ]
        sizes = np.array([len(block) for block in blocks])
        parts = np.concatenate(blocks, dtype=np.float32)
        starts = np.cumsum(sizes) - sizes
        known = (~np.isnan(cells.T)).astype(np.float32)
        return cls(
            parts, starts, np.add.reduceat(parts**2, starts), known, np.maximum(sizes - 1, 1)
        )

    def association(self, other: "Profiles") -> Floats:
        """From 0 to 1 for each pair, over the rows that have both, less what chance would give."""
        products = np.square(self.parts @ other.parts.T, dtype=np.float64)
        shared = np.add.reduceat(np.add.reduceat(products, self.starts), other.starts, axis=1)
        energy = (self.energy @ other.known.T) * (self.known @ other.energy.T)
        rows = self.known @ other.known.T
        freedom = np.maximum.outer(self.freedom, other.freedom)
        comparable = (energy > 0) & (rows >= freedom + _MIN_SHARED_ROWS - 1)
        with np.errstate(divide="ignore", invalid="ignore"):
            chance = freedom / (rows - 1)
            squared = (shared * freedom / energy - chance) / (1 - chance)
        return np.asarray(np.sqrt(np.where(comparable, squared, 0).clip(0, 1)))


def _ranks(column: Floats) -> Floats:
    """Ranks, so that one outlier can neither make two columns alike nor hide that they are."""
    centred = rank_cells(column) - 0.5
    known = ~np.isnan(centred)
    spread = centred[known].std() if known.any() else 0.0
    return np.nan_to_num(centred / (spread or np.inf))[None]


def _indicators(column: Floats) -> Floats:
    codes = common_levels(column, MAX_LEVELS)
    known = codes >= 0
    if not known.any():
        return np.zeros((1, len(column)))
    shares = (np.bincount(codes[known]) / known.sum())[:, None]
    is_level = np.equal.outer(np.arange(len(shares)), codes)
    return np.where(known, (is_level - shares) / np.sqrt(shares), 0)

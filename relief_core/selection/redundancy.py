"""How strongly columns go together, and which of the selected ones repeat a better one.

One formula serves every pair of types. A numeric column becomes its standardised ranks, and a
categorical one a standardised indicator for each level. The summed squares of the products
between two such blocks are Spearman's correlation, the correlation ratio or Cramér's V, squared,
so that whole blocks of columns are compared in one matrix product.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from relief_core.data.table import Flags, Floats, Indices, Table
from relief_core.runtime.run import Run

MAX_LEVELS = 32
_MAX_ROWS = 20_000
_MIN_SHARED_ROWS = 5
_BLOCK = 256


def common_levels(column: Floats) -> Indices:
    """Codes from 0, commonest level first. Rare levels share the last, and missing cells get -1."""
    known = ~np.isnan(column)
    _, first_seen, inverse, counts = np.unique(
        column[known], return_index=True, return_inverse=True, return_counts=True
    )
    # Ties go by first appearance, so that two copies of a column merge the same levels.
    places = np.argsort(np.lexsort((first_seen, -counts)))
    codes = np.full(len(column), -1)
    codes[known] = np.minimum(places, MAX_LEVELS - 1)[inverse]
    return codes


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


def find_leaders(
    table: Table, positions: Indices, categorical: Flags, max_correlation: float, run: Run
) -> Indices:
    """For each column, best first: the place of the kept column that it repeats, or its own.

    A column is compared with kept columns only. So a chain of near copies cannot remove one that
    has little in common with what stands in for it.
    """
    rows = _sample_rows(table.n_rows)
    leaders = np.arange(len(positions))
    kept: list[tuple[Indices, Profiles]] = []
    for start in range(0, len(positions), _BLOCK):
        places = np.arange(start, min(start + _BLOCK, len(positions)))
        cells = table.take_columns(positions[places]).take_rows(rows).dense(places - start)
        block = Profiles.of(cells, categorical[places])
        for earlier_places, earlier in [*kept, (places, block)]:
            close = earlier.association(block) > max_correlation
            _follow(leaders, earlier_places, places, close)
        kept.append((places, block))
        run.report((places[-1] + 1) ** 2 / len(positions) ** 2)
    return leaders


def _follow(leaders: Indices, earlier: Indices, later: Indices, close: Flags) -> None:
    close = close & np.less.outer(earlier, later)
    for row in np.flatnonzero(close.any(axis=1)):
        if leaders[earlier[row]] == earlier[row]:
            leaders[later[close[row] & (leaders[later] == later)]] = earlier[row]


def _sample_rows(n_rows: int) -> Indices:
    if n_rows <= _MAX_ROWS:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, _MAX_ROWS, replace=False))


def _ranks(column: Floats) -> Floats:
    """Ranks, so that one wild cell can neither make two columns alike nor hide that they are."""
    known = ~np.isnan(column)
    _, inverse, counts = np.unique(column[known], return_inverse=True, return_counts=True)
    block = np.zeros((1, len(column)))
    if len(counts) > 1:
        centred = (np.cumsum(counts) - counts / 2 - known.sum() / 2)[inverse]
        block[0, known] = centred / centred.std()
    return block


def _indicators(column: Floats) -> Floats:
    codes = common_levels(column)
    known = codes >= 0
    if not known.any():
        return np.zeros((1, len(column)))
    shares = (np.bincount(codes[known]) / known.sum())[:, None]
    is_level = np.equal.outer(np.arange(len(shares)), codes)
    return np.where(known, (is_level - shares) / np.sqrt(shares), 0)

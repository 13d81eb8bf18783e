"""Columns as the complete, standardised matrix that ordinary models need."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from relief_core.data.coding import common_levels
from relief_core.data.table import Flags, Floats, Indices, Table
from relief_core.job.analyses.study import Study
from relief_core.preparation.outliers import clip_columns
from relief_core.preparation.profile import profile
from relief_core.runtime.run import Run
from relief_core.stats.association import MAX_LEVELS


@dataclass(frozen=True)
class Design:
    """`owners` holds the table position of the feature that each column of `matrix` encodes."""

    matrix: NDArray[np.float32]
    owners: Indices

    def of(self, positions: Indices) -> NDArray[np.float32]:
        return self.matrix[:, np.isin(self.owners, positions)]

    def per_feature(self, values: Floats, positions: Indices) -> Floats:
        """Adds up, for each of these features, a value given for each column."""
        return np.asarray(np.bincount(self.owners, values), dtype=np.float64)[positions]


def encode(study: Study, positions: Indices, training: Indices) -> Design:
    """Every row, clipped, imputed and scaled by what the `training` rows alone show."""
    positions = np.sort(positions)
    numeric = positions[~study.categorical[positions]]
    blocks: list[Floats | Flags] = []
    if len(numeric):
        blocks.append(_standardised(study.table.dense(numeric), training))
    owners = [numeric]
    for position in positions[study.categorical[positions]].tolist():
        blocks.append(one_hot(common_levels(study.table.column(position), MAX_LEVELS)))
        owners.append(np.full(blocks[-1].shape[1], position))
    return Design(np.concatenate(blocks, axis=1, dtype=np.float32), np.concatenate(owners))


def one_hot(codes: Indices) -> Flags:
    return np.equal.outer(codes, np.arange(max(codes.max(), 0) + 1))


def _standardised(cells: Floats, training: Indices) -> Floats:
    """Works in place."""
    low, high = _clipping_range(cells[training])
    varies = low < high
    low, high = np.where(varies, low, 0), np.where(varies, high, 0)
    # Halves, whose difference cannot overflow. A column that does not vary becomes 0.
    np.clip(cells, low, high, out=cells)
    cells /= 2
    cells -= low / 2
    cells /= np.where(varies, high / 2 - low / 2, 1)
    cells[:, ~varies] = 0
    incomplete = np.isnan(cells).any(axis=0)
    if incomplete.any():
        medians = np.nanmedian(cells[np.ix_(training, incomplete)], axis=0)
        cells[:, incomplete] = np.where(
            np.isnan(cells[:, incomplete]), medians, cells[:, incomplete]
        )
    seen = cells[training]
    cells -= seen.mean(axis=0)
    cells /= np.where(varies, seen.std(axis=0), 1)
    return cells


def _clipping_range(cells: Floats) -> tuple[Floats, Floats]:
    """Each column's extremes, outliers aside. An empty column's low is above its high."""
    width, run = cells.shape[1], Run(threads=1)
    table = Table([""] * width, cells)
    columns = profile(table, np.arange(width), np.zeros(width, dtype=np.bool_), run)
    varies = columns.low < columns.high
    clipped = clip_columns(columns.select(varies), [], run)
    low, high = columns.low.copy(), columns.high.copy()
    low[varies], high[varies] = clipped.low, clipped.high
    return low, high

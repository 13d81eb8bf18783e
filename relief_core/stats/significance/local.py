"""Tests whether a feature goes with the target among rows that are alike in the other features.

This is Relief's question, and it finds interactions. Each row meets only rows before it, so that
under the null its contribution has mean 0 whatever came earlier. The sum is then a martingale,
whose variance is the sum of squares: that holds for skewed features and within dependent units.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_ndtr

from relief_core.data.table import Flags, Floats, Indices
from relief_core.engine.capped import FULL_DIFF, TILE
from relief_core.preparation.prepared import Prepared
from relief_core.runtime.run import Run
from relief_core.stats.covariates import adjustment, responses
from relief_core.stats.levels import Levels, cut_numbers, cut_target, each_strip
from relief_core.stats.sample import TestedRows
from relief_core.stats.significance.neighbours import LANES, CodedRows, contributions

# Ranks are stretched so that a number varies a distance about as much as a category does.
STRETCH = 1.5
BLOCK_ROWS = 256
MOST_BETWEEN_BLOCKS = 0.6
# From this factor on, the target has a long memory too.
SHARED_MEMORY = 4


@dataclass(frozen=True)
class _LevelCodes:
    """What a `CodedRows` holds for each cell, by column and level."""

    codes: NDArray[np.int16]
    offsets: NDArray[np.float32]
    variances: NDArray[np.float32]


def local_test(prepared: Prepared, sample: TestedRows, factors: Floats, run: Run) -> Floats:
    """Each feature's log p-value. `factors` are those that the marginal test found."""
    grid = _grid(prepared, sample, run.part(0, 0.1))
    independent, n_rows = sample.independent, len(sample.rows)
    blocks = [(first, min(first + BLOCK_ROWS, n_rows)) for first in range(0, n_rows, BLOCK_ROWS)]
    terms = np.zeros((n_rows, grid.cells.shape[1]), dtype=np.float32)
    sums = run.part(0.1, 1).map(lambda rows: contributions(grid, independent, *rows, terms), blocks)
    variance = np.sum(list(sums), axis=0)
    total = terms.sum(axis=0, dtype=np.float64)
    shuffled = total / np.sqrt(np.maximum(variance, 1e-12))
    by_unit = len(sample.unit_starts) < n_rows
    z_scores = _studentised(np.add.reduceat(terms, sample.unit_starts) if by_unit else terms, total)
    z_scores, shuffled = z_scores[: len(factors)], shuffled[: len(factors)]
    if sample.grouped:
        # A few groups prove little, but they matter only where feature and target follow them.
        # Both rows of a pair may be dependent, so the factor applies to the deviation.
        z_scores = np.maximum(z_scores, _studentised(terms, total)[: len(factors)] / factors)
    log_p: Floats = log_ndtr(-np.minimum(z_scores, shuffled))
    if sample.ordered and not sample.grouped:
        log_p[
            _outlasts_blocks(grid.cells[:, : len(factors)], sample) & (factors > SHARED_MEMORY)
        ] = 0
    return log_p


def _outlasts_blocks(cells: NDArray[np.float32], sample: TestedRows) -> Flags:
    """Earlier blocks of time are not independent of a feature that hardly moves within one."""
    centred = cells - cells.mean(axis=0, dtype=np.float64)
    sizes = np.diff(sample.unit_starts, append=len(cells))
    between = (np.add.reduceat(centred, sample.unit_starts) ** 2 / sizes[:, None]).sum(axis=0)
    return np.asarray(between > MOST_BETWEEN_BLOCKS * (centred**2).sum(axis=0))


def _studentised(terms: NDArray[np.float32], total: Floats) -> Floats:
    """Student's t for the mean of each column, as a normal score."""
    squares = np.einsum("uf,uf->f", terms, terms, dtype=np.float64)
    explained = np.minimum(total**2 / np.maximum(len(terms) * squares, 1e-12), 1 - 1e-9)
    return np.asarray(np.sign(total) * np.sqrt(max(len(terms) - 1.5, 0) * -np.log1p(-explained)))


def _grid(prepared: Prepared, sample: TestedRows, run: Run) -> CodedRows:
    count, n_rows = prepared.space.n_features, len(sample.rows)
    cells, offsets, variances = np.zeros((3, n_rows, -(-count // LANES) * LANES), dtype=np.float32)
    columns = np.zeros((count, -(-n_rows // TILE) * TILE), dtype=np.uint16)

    def fill(features: Indices, levels: Levels) -> None:
        found = _coded(levels)
        # Missing cells lie at 0, a full diff from every level.
        columns[features, :n_rows] = levels.by_row(found.codes + FULL_DIFF, 0)
        offsets[:, features] = levels.by_row(found.offsets, np.nan).T
        variances[:, features] = levels.by_row(found.variances, 0).T

    each_strip(prepared.space, sample.rows, run, fill)
    cells[:, :count] = columns[:, :n_rows].T
    tiles = np.ascontiguousarray(columns.reshape(count, -1, TILE).swapaxes(0, 1))
    return CodedRows(cells, tiles, offsets, variances, *_labels(prepared, sample.rows))


def _labels(prepared: Prepared, rows: Indices) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """Each row's level of the target, and the centred diff between any two levels."""
    if fixed := adjustment(prepared, rows):
        # A residual's spread may still follow the covariates. A product of two has mean 0 anyway.
        residuals = fixed.residuals(responses(prepared, rows, most=1)[0][0])
        span = np.ptp(residuals) or 1
        target = cut_numbers((residuals - residuals.min()) / span)
        assert target.means is not None
        means = (target.means + residuals.min() / span).astype(np.float32)
        return target.codes[0], -FULL_DIFF * means.T * means
    target = cut_target(prepared.target, rows)
    labels = _coded(target)
    apart = np.minimum(np.abs(labels.codes.T - labels.codes), FULL_DIFF)
    return target.codes[0], apart - labels.offsets - labels.offsets.T


def _coded(levels: Levels) -> _LevelCodes:
    """A level's offset is its mean diff to all rows, less half the mean of all diffs."""
    shares = levels.shares

    def mean(values: Floats) -> Floats:
        return np.asarray((values * shares).sum(axis=1, keepdims=True))

    if levels.means is None:
        codes = np.broadcast_to(np.arange(shares.shape[1]) * FULL_DIFF, shares.shape)
        typical = FULL_DIFF * (1 - shares)
        squares = FULL_DIFF**2 * (shares - 2 * shares**2 + mean(shares**2))
    else:
        codes = np.rint(levels.ranks * STRETCH * FULL_DIFF)
        diffs = np.minimum(np.abs(codes[:, :, None] - codes[:, None, :]), FULL_DIFF)
        typical = (diffs @ shares[:, :, None])[:, :, 0]
        squares = ((diffs - typical[:, None, :]) ** 2 @ shares[:, :, None])[:, :, 0]
    offsets, variances = typical - mean(typical) / 2, squares - (typical - mean(typical)) ** 2
    return _LevelCodes(
        codes.astype(np.int16), offsets.astype(np.float32), variances.astype(np.float32)
    )

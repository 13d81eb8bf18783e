"""Cuts every feature into the few bins that the table of a pair has room for."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from relief_core.data.table import Indices
from relief_core.engine.space import Space
from relief_core.runtime.run import Run
from relief_core.stats.levels import MISSING, Levels, each_strip

MOST_BINS = 8
# Both have an edge at the median. Six have edges at the thirds too, where the screen cuts.
FEW_ROWS, BINS_OF_FEW_ROWS, BINS = 300, 4, 6


@dataclass(frozen=True)
class Bins:
    """`codes` is features by rows, and `counts` features by bins, with the empty ones last.

    The bins of a number rise. Those of a category run from the commonest, and the last may pool.
    """

    codes: NDArray[np.uint8]
    counts: Indices

    @property
    def widths(self) -> Indices:
        return np.asarray(np.count_nonzero(self.counts, axis=1))


def cut_bins(space: Space, rows: Indices, run: Run) -> Bins:
    codes = np.empty((space.n_features, len(rows)), np.uint8)
    counts = np.empty((space.n_features, MOST_BINS), np.intp)
    n_bins = BINS_OF_FEW_ROWS if len(rows) < FEW_ROWS else BINS

    def cut(features: Indices, levels: Levels) -> None:
        bins = _by_frequency(levels) if levels.means is None else _by_rank(levels, n_bins)
        codes[features] = levels.by_row(bins.astype(np.uint8), MISSING)
        members = bins[:, :, None] == np.arange(MOST_BINS)
        counts[features] = (levels.counts[:, None] @ members)[:, 0]

    each_strip(space, rows, run, cut)
    return Bins(codes, counts)


def _by_frequency(levels: Levels) -> Indices:
    positions = np.argsort(-levels.counts, axis=1, kind="stable").argsort(axis=1)
    return np.asarray(np.minimum(positions, MOST_BINS - 1))


def _by_rank(levels: Levels, n_bins: int) -> Indices:
    """A number with few values has a bin for each."""
    present = levels.counts > 0
    own = present.cumsum(axis=1)
    wanted = np.where(own[:, -1:] <= MOST_BINS, own, 1 + (levels.ranks * n_bins).astype(np.intp))
    reached = np.maximum.accumulate(wanted * present, axis=1)
    return np.asarray(np.maximum((np.diff(reached, prepend=0) > 0).cumsum(axis=1) - 1, 0))

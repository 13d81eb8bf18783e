"""Scales every feature so that its difference between two rows is min(|a - b|, 1).

Numbers then run from 0 to 1, categories are whole numbers from 0, and a missing cell is NaN.
"""

from typing import Any

import numpy as np
from scipy import sparse

from relief_core.data.coding import mid_ranks
from relief_core.data.table import Floats, Indices
from relief_core.engine.dense import DenseSpace, allocate_cells
from relief_core.engine.options import Options
from relief_core.engine.space import Features, Space
from relief_core.engine.sparse import SparseSpace
from relief_core.preparation.profile import (
    EVERY_ROW,
    Columns,
    Patch,
    patches,
    read,
    stored_positions,
)
from relief_core.runtime.compiling import kernel
from relief_core.runtime.run import Run

LARGEST_OWN_CODE = 2**15


def scale(columns: Columns, options: Options, run: Run) -> Space:
    scaler = _Scaler(columns, options)
    features = scaler.describe()
    table, pieces = columns.table, patches(columns.table, len(columns))

    if not sparse.issparse(table.values) or not pieces:
        cells = allocate_cells(table.n_rows, features)

        def scale_patch(patch: Patch) -> None:
            rows, strip = patch
            raw = read(table, rows, columns.positions[strip])
            scaler.apply(raw, strip, cells, rows.start, strip.start)

        run.each(scale_patch, pieces)
        return DenseSpace(features, options, cells)

    # Scaling moves zero, so each cell is stored as its offset from where zero went.
    origin = np.empty((1, len(columns)))
    scaler.apply(np.zeros_like(origin), slice(0, len(columns)), origin, 0, 0)

    def sparse_strip(patch: Patch) -> Any:
        positions = columns.positions[patch[1]]
        raw, stored = read(table, EVERY_ROW, positions), table.values[:, positions]
        scaled = np.empty_like(raw)
        scaler.apply(raw, patch[1], scaled, 0, 0)
        offsets = (scaled - origin[:, patch[1]])[stored_positions(stored)]
        strip = sparse.csc_array((offsets, stored.indices, stored.indptr), stored.shape)
        strip.eliminate_zeros()
        return strip

    offsets = sparse.hstack(list(run.map(sparse_strip, pieces)), format="csr")
    return SparseSpace(features, options, offsets, origin[0])


class _Scaler:
    """A straight line for most columns, and a look-up for ranks and for awkward category codes."""

    def __init__(self, columns: Columns, options: Options) -> None:
        self.columns, self.options = columns, options
        # Halves, whose difference cannot overflow.
        self.half_range = columns.high / 2 - columns.low / 2
        self.half_unit = np.where(columns.categorical, 0.5, self.half_range)
        own_codes = columns.whole & (self.half_range < LARGEST_OWN_CODE / 2)
        self.looked_up = np.where(columns.categorical, ~own_codes, options.scaling == "quantile")
        self.lookups = {f: self._lookup(f) for f in np.flatnonzero(self.looked_up).tolist()}
        self.incomplete = columns.known < columns.table.n_rows
        self.fill = np.full(len(columns), np.nan)
        if options.missing == "impute":
            for f in np.flatnonzero(self.incomplete).tolist():
                self.fill[f] = self._typical(f)

    def _lookup(self, f: int) -> tuple[Floats, Floats]:
        """A column's distinct values, and what each becomes. Equal values share their mean rank."""
        distinct, counts = np.unique(self.columns.values(f), return_counts=True)
        if self.columns.categorical[f]:
            return distinct, np.arange(len(distinct), dtype=np.float64)
        ranks = mid_ranks(counts)
        return distinct, (ranks - ranks[0]) / (ranks[-1] - ranks[0])

    def _scaled_values(self, f: int) -> Floats:
        values = self.columns.values(f)
        if f in self.lookups:
            return np.interp(values, *self.lookups[f])
        scaled: Floats = (values / 2 - self.columns.low[f] / 2) / self.half_unit[f]
        return scaled

    def _typical(self, f: int) -> float:
        """The median, or the commonest category; of several, the one whose label sorts first."""
        values = self._scaled_values(f)
        if not self.columns.categorical[f]:
            return float(np.median(values))
        codes, counts = np.unique(values, return_counts=True)
        return float(codes[counts.argmax()])

    def apply(self, raw: Floats, strip: slice, out: Any, top: int, left: int) -> None:
        """Scales the cells of the columns in `strip` into `out`, from row `top`, column `left`."""
        low, high = self.columns.low[strip], self.columns.high[strip]
        _stretch(raw, low, high, self.half_unit[strip], self.fill[strip], out, top, left)
        for f in np.flatnonzero(self.looked_up[strip]).tolist():
            known = np.flatnonzero(np.isfinite(raw[:, f]))
            out[top + known, left + f] = np.interp(raw[known, f], *self.lookups[strip.start + f])

    def describe(self) -> Features:
        columns, options, count = self.columns, self.options, len(self.columns)
        on_grid = columns.whole & ~self.looked_up & (self.half_range < LARGEST_OWN_CODE / 2)
        # A median can fall between two steps.
        on_grid &= columns.categorical | np.isnan(self.fill)
        steps: Indices = (2 * np.where(on_grid, self.half_range, 0)).astype(np.intp)
        unit, centre, unknown = np.ones(count), np.zeros(count), np.full(count, np.nan)
        if options.scaling == "zscore":
            for f in np.flatnonzero(~columns.categorical).tolist():
                values = self._scaled_values(f)
                unit[f], centre[f] = 1 / values.std(), values.mean()
        if options.missing == "weka":
            for f in np.flatnonzero(columns.categorical & self.incomplete).tolist():
                unknown[f] = 1 - 1 / len(np.unique(columns.values(f)))
        incomplete = self.incomplete & (options.missing != "impute")
        return Features(columns.categorical, incomplete, steps, unit, centre, unknown)


@kernel
def _stretch(
    raw: Floats,
    low: Floats,
    high: Floats,
    half_unit: Floats,
    fill: Floats,
    out: Any,
    top: int,
    left: int,
) -> None:
    for row in range(len(raw)):
        cells, scaled = raw[row], out[top + row, left:]
        for f in range(len(cells)):
            value = (min(max(cells[f], low[f]), high[f]) / 2 - low[f] / 2) / half_unit[f]
            scaled[f] = value if abs(cells[f]) < np.inf else fill[f]

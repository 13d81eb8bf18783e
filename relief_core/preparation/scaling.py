"""Scales every feature so that its difference between two rows is min(|a - b|, 1).

Numbers then run from 0 to 1, categories are whole numbers from 0, and a missing cell is NaN.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import uintp
from scipy import sparse

from relief_core.data.packed import PackedMatrix
from relief_core.data.table import Floats, Indices, Table
from relief_core.engine.dense import DenseSpace, allocate_cells
from relief_core.engine.difference import MISSING_BYTE, holds_integers
from relief_core.engine.lanes import where
from relief_core.engine.options import Options
from relief_core.engine.space import Features, Space
from relief_core.engine.sparse import SparseSpace
from relief_core.preparation.histograms import Histograms, histograms
from relief_core.preparation.profile import Columns, Patch, patches, read, strips
from relief_core.runtime.compiling import kernel
from relief_core.runtime.run import Run

LARGEST_OWN_CODE = 2**15


class _Lines(NamedTuple):
    """Per column: a cell within `low` and `high` becomes (cell x `shrink` - `origin`) / `unit`, and
    a missing one `fill`. `shrink` keeps the largest numbers' difference from overflowing."""

    low: Floats
    high: Floats
    origin: Floats
    shrink: Floats
    unit: Floats
    fill: Floats

    def select(self, chosen: Indices | slice) -> "_Lines":
        return _Lines._make(values[chosen] for values in self)


def cell_bytes(table: Table, positions: Indices, options: Options) -> int:
    """What a scaled cell of these columns will take, from the table's type alone."""
    values = table.values
    if isinstance(values, PackedMatrix) and (values.slots[positions] < 0).all():
        values = values.codes
    is_bytes = isinstance(values, np.ndarray) and values.itemsize == 1
    return 1 if is_bytes and options.scaling != "quantile" else 8


def scale(columns: Columns, options: Options, run: Run) -> Space:
    scaler, table = _Scaler(columns, options, run), columns.table
    if sparse.issparse(table.values) and len(columns):
        # Scaling moves zero, so each cell is stored as its offset from where zero went.
        cells, each = table.values[:, columns.positions].astype(np.float64), np.arange(len(columns))
        owners, origin = each.repeat(np.diff(cells.indptr)), scaler.line(np.zeros(len(each)), each)
        cells.data = scaler.line(cells.data, owners) - origin[owners]
        cells.eliminate_zeros()
        return SparseSpace(scaler.features, options, sparse.csr_array(cells), origin)

    space = DenseSpace(scaler.features, options, allocate_cells(table.n_rows, scaler.features))
    lines, sizes = scaler.lines, space.cell_sizes
    if space.holds_bytes:
        fill = np.nan_to_num(lines.fill / sizes, nan=MISSING_BYTE)
        lines = lines._replace(unit=lines.unit * sizes, fill=fill)

    def scale_patch(patch: Patch) -> None:
        rows, strip = patch
        raw = scaler.looked_up(read(table, rows, columns.positions[strip]), strip)
        _stretch(raw, lines.select(strip), space.cells, rows.start, strip.start)

    run.each(scale_patch, patches(table, len(columns)) if len(columns) else [])
    return space


class _Scaler:
    """A straight line for every column, after a look-up for ranks and awkward category codes."""

    def __init__(self, columns: Columns, options: Options, run: Run) -> None:
        self.columns, self.options = columns, options
        categorical, count = columns.categorical, len(columns)
        shrink = np.where(np.maximum(-columns.low, columns.high) > 1e300, 0.5, 1)
        span = columns.high * shrink - columns.low * shrink
        on_grid = columns.whole & (span < LARGEST_OWN_CODE)
        self.looks_up = looks_up = np.where(categorical, ~on_grid, options.scaling == "quantile")
        low, high = np.where(looks_up, 0, columns.low), np.where(looks_up, np.inf, columns.high)
        shrink[looks_up], unit = 1, np.where(categorical | looks_up, 1, span)
        self.lines = _Lines(low, high, low * shrink, shrink, unit, np.full(count, np.nan))

        incomplete = columns.known < columns.table.n_rows
        steps = np.where(on_grid & ~looks_up, span, 0).astype(np.intp)
        unit, centre, unknown = np.ones(count), np.zeros(count), np.full(count, np.nan)
        stays_incomplete = incomplete & (options.missing != "impute")
        self.features = Features(categorical, stays_incomplete, steps, unit, centre, unknown)

        needs_values = looks_up | (~categorical & (options.scaling == "zscore"))
        if options.missing != "skip":
            needs_values |= incomplete & (categorical | (options.missing == "impute"))
        chosen, self.sizes = np.flatnonzero(needs_values), np.zeros(count, np.intp)
        tables = run.map(
            lambda strip: self._study(chosen[strip]), strips(columns.table, len(chosen))
        )
        self.keys, self.results = np.concatenate([np.empty((2, 0)), *tables], axis=1)
        self.starts = self.sizes.cumsum() - self.sizes

    def _study(self, chosen: Indices) -> Floats:
        """Notes all that rests on these columns' values. Returns their look-up tables."""
        found, features, options = histograms(self.columns, chosen), self.features, self.options
        categorical, looks_up = features.categorical[chosen], self.looks_up[chosen]
        _, _, origin, shrink, unit, _ = self.lines.select(chosen)
        scaled = found.values * found.spread(shrink) - found.spread(origin)
        scaled /= found.spread(unit)
        if (listed := found.spread(looks_up)).any():
            np.copyto(scaled, _codes_or_ranks(found, categorical), where=listed)
            self.sizes[chosen] = found.sizes * looks_up
            features.steps[chosen] += (found.sizes - 1) * (looks_up & categorical)
        if options.scaling == "zscore":
            numbers, mean = ~categorical, found.mean(np.where(found.spread(categorical), 0, scaled))
            variance = found.mean((scaled - found.spread(mean)) ** 2)
            features.unit[chosen[numbers]], features.centre[chosen] = (
                variance[numbers] ** -0.5,
                mean,
            )
        if options.missing == "weka":
            features.unknown[chosen[categorical]] = 1 - 1 / found.sizes[categorical]
        if options.missing == "impute":
            fill = np.where(categorical, found.mode(scaled), found.median(scaled))
            self.lines.fill[chosen] = fill
            # A median can fall halfway between two steps.
            is_between = abs(fill * features.steps[chosen] % 1 - 0.5) < 0.25
            features.steps[chosen[is_between & ~categorical]] *= 2
        return np.stack([found.values[listed], scaled[listed]])

    def looked_up(self, raw: Floats, chosen: Indices | slice) -> Floats:
        if self.looks_up[chosen].any():
            raw = raw.copy()
            _look_up(raw, self.starts[chosen], self.sizes[chosen], self.keys, self.results)
        return raw

    def line(self, values: Floats, chosen: Indices) -> Floats:
        """Scales one value of each of the `chosen` columns."""
        scaled = np.empty((1, len(values)))
        _stretch(self.looked_up(values[None], chosen), self.lines.select(chosen), scaled, 0, 0)
        return np.asarray(scaled[0])


def _codes_or_ranks(found: Histograms, categorical: Any) -> Floats:
    """Categories count up from 0. Equal numbers share their mean rank, scaled to 0..1."""
    steps = np.where(found.spread(categorical), 1, found.counts)
    ranks = steps.cumsum() - steps / 2
    first, last = ranks[found.starts[:-1]], ranks[found.starts[1:] - 1]
    return np.asarray(
        (ranks - found.spread(first)) / found.spread(np.where(categorical, 1, last - first))
    )


@kernel
def _look_up(cells: Floats, starts: Indices, sizes: Indices, keys: Floats, results: Floats) -> None:
    """Replaces each known cell with the result of the last key that is not above it."""
    for f in range(cells.shape[1]):
        for row in range(len(cells) if sizes[f] else 0):
            cell, at, size = cells[row, f], starts[f], sizes[f]
            while size > 1:
                half = size >> 1
                at, size = at + half * (keys[uintp(at + half)] <= cell), size - half
            cells[row, f] = results[uintp(at)] if abs(cell) < np.inf else np.nan


@kernel
def _stretch(raw: Floats, lines: _Lines, out: Any, top: int, left: int) -> None:
    low, high, origin, shrink, unit, fill = lines
    for row in range(len(raw)):
        cells, scaled = raw[row], out[top + row, left:]
        for f in range(len(cells)):
            cell = min(max(cells[f], low[f]), high[f])
            value = (cell * shrink[f] - origin[f]) / unit[f]
            value = where(abs(cells[f]) < np.inf, value, fill[f])
            scaled[f] = np.int32(value + 0.5) if holds_integers(out) else value

"""A space whose cells are one row-major matrix."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy import uintp

from relief_core.data.table import Flags, Floats, Indices
from relief_core.engine.difference import (
    Geometry,
    difference,
    distance_from,
    distance_terms,
    plain_difference,
    row_distance,
)
from relief_core.engine.duplicates import Fingerprints, cell_hash
from relief_core.engine.lanes import aligned, like, load, store, where, zeros
from relief_core.engine.options import Options
from relief_core.engine.space import PADDING, Features, Pairs, Space
from relief_core.runtime.compiling import inline, kernel

WIDE, MIDDLE, NARROW, SLIM = 64, 32, 16, 8
# float32 sums move to float64 this often, before their rounding can add up.
RUN = 64
FEWEST_SIDEWAYS_TARGETS = 4
# float32 saves nothing on a small table.
SINGLE_PRECISION_CELLS = 2**16


def _padded(shape: tuple[int, int], dtype: Any) -> Any:
    size = shape[0] * shape[1]
    flat = aligned((size + PADDING,), dtype)
    flat[size:] = 0
    return flat[:size].reshape(shape)


def _padded_copy(cells: Any, dtype: Any) -> Any:
    copy = _padded(cells.shape, dtype)
    copy[:] = cells
    return copy


def allocate_cells(n_rows: int, features: Features) -> Any:
    """float32 for a large table that it holds exactly, as with genotypes; else float64."""
    steps = features.steps
    large = n_rows * len(steps) >= SINGLE_PRECISION_CELLS
    single = (
        large and ((steps > 0) & (features.categorical | (steps <= 2)) & ~features.incomplete).all()
    )
    return _padded((n_rows, len(steps)), np.float32 if single else np.float64)


@dataclass(frozen=True)
class DenseSpace(Space):
    @classmethod
    def of(cls, cells: Any, categorical: Flags) -> Self:
        """Complete cells that are already scaled: numbers from 0 to 1, and categories from 0."""
        none = np.zeros(len(categorical))
        steps = np.where(categorical, cells.max(axis=0, initial=1), 0).astype(np.intp)
        features = Features(categorical, none > 0, steps, none + 1, none, none + np.nan)
        return cls(features, Options(), _padded_copy(cells, np.float64))

    def emphasised(self, emphasis: Floats) -> Self:
        # Weights that feed back into distances must not carry float32 rounding.
        cells = self.cells
        precise = cells if cells.dtype == np.float64 else _padded_copy(cells, np.float64)
        return replace(self, cells=precise, emphasis=emphasis)

    @property
    def sums_in_float32(self) -> bool:
        magnified = self.options.scaling == "zscore" or self.emphasis is not None
        return not (magnified or self.geometry.squares or self.features.incomplete.any())

    def dense(self, rows: Indices) -> Floats:
        return np.asarray(self.cells[rows], np.float64)

    def take(self, rows: Indices) -> Self:
        cells = _padded((len(rows), self.n_features), self.cells.dtype)
        return replace(self, cells=self.cells.take(rows, axis=0, out=cells, mode="clip"))

    def select(self, features: Indices) -> Self:
        if len(features) == self.n_features:
            return self
        cells = _padded((self.n_rows, len(features)), self.cells.dtype)
        self.cells.take(features, axis=1, out=cells, mode="clip")
        return replace(self, features=self.features.select(features), cells=cells)

    def distances(self, rows: Indices, others: Indices) -> Floats:
        distances = np.empty((len(rows), len(others)))
        _fill_distances(self.dense(rows), self.cells, others, self.geometry, distances)
        return distances

    def _fingerprints(self) -> Fingerprints:
        return _hash_rows(self.cells)

    def _add_differences(self, pairs: Pairs, factors: Floats, as_means: bool) -> Floats:
        sums = np.zeros((2, self.n_features + PADDING))
        _add_strips(self.cells, pairs, factors, as_means, self.geometry, sums)
        return sums[:, : self.n_features]


@kernel
def _hash_rows(cells: Any) -> Fingerprints:
    hashes = np.empty(len(cells), np.uint64)
    for row in range(len(cells)):
        total = np.uint64(0)
        for f in range(cells.shape[1]):
            total += cell_hash(cells[row, f], f)
        hashes[row] = total
    return hashes


@kernel
def _fill_distances(
    targets: Floats, cells: Any, others: Indices, geometry: Geometry, out: Floats
) -> None:
    """Turns a few other rows sideways, so that each lane follows one of them."""
    if len(targets) < FEWEST_SIDEWAYS_TARGETS:
        for column, other in enumerate(others):
            for q in range(len(targets)):
                out[q, column] = row_distance(targets[q], cells[other], geometry)
        return
    sideways, totals = np.zeros((cells.shape[1], NARROW)), np.empty((3, NARROW))
    for first in range(0, len(others), NARROW):
        count = min(NARROW, len(others) - first)
        for lane in range(count):
            for f in range(cells.shape[1]):
                sideways[f, lane] = cells[others[first + lane], f]
        for q in range(len(targets)):
            total = left = right = zeros(out, NARROW)
            for f in range(cells.shape[1]):
                terms = distance_terms(
                    targets[q, f], load(sideways, f * NARROW, NARROW), f, geometry
                )
                total, left, right = total + terms[0], left + terms[1], right + terms[2]
            store(totals, 0, total)
            store(totals, NARROW, left)
            store(totals, 2 * NARROW, right)
            for lane in range(count):
                out[q, first + lane] = distance_from(
                    totals[0, lane], totals[1, lane], totals[2, lane], geometry.metric
                )


@kernel
def _add_strips(
    cells: Any, pairs: Pairs, factors: Floats, as_means: bool, geometry: Geometry, sums: Floats
) -> None:
    """A strip of features at a time, which stays in cache while every group visits it."""
    width, f = len(geometry.share), 0
    if geometry.skips_missing or geometry.guesses_missing or geometry.squares:
        for f in range(0, width, MIDDLE):
            _add_any_strip(cells, f, zeros(cells, MIDDLE), pairs, factors, as_means, geometry, sums)
        return
    # With nothing missing, a group's known weight is the same for every feature.
    scales, longest, known = np.empty(len(factors)), 0, 0.0
    for group, factor in enumerate(factors):
        weight = 0.0
        for pair in range(uintp(pairs.starts[group]), uintp(pairs.starts[group + 1])):
            weight += pairs.weights[pair]
        scales[group] = factor / weight if as_means and weight else factor
        longest = max(longest, pairs.starts[group + 1] - pairs.starts[group])
        known += factor * weight
    turns = longest // (2 * RUN) + 1
    while f < width:
        if width - f > MIDDLE:
            _add_plain_strip(cells, f, zeros(cells, WIDE), pairs, scales, turns, sums)
            f += WIDE
        elif width - f > SLIM:
            _add_plain_strip(cells, f, zeros(cells, NARROW), pairs, scales, turns, sums)
            f += NARROW
        else:
            _add_plain_strip(cells, f, zeros(cells, SLIM), pairs, scales, turns, sums)
            f += SLIM
    for f in range(width):
        sums[1, f] = known


@inline
def _add_plain_strip(
    cells: Any, f: int, zero: Any, pairs: Pairs, scales: Floats, turns: int, sums: Floats
) -> None:
    """Long groups take turns, a share of each at a time, and so read the same rows together."""
    width, total = cells.shape[1], zeros(sums, zero)
    for turn in range(turns):
        for group in range(uintp(len(scales))):
            first, stop = pairs.starts[group], pairs.starts[group + uintp(1)]
            if turns > 1:
                step = (stop - first + turns - 1) // turns
                first, stop = min(first + turn * step, stop), min(first + (turn + 1) * step, stop)
            own, run = load(cells, pairs.targets[group] * width + f, zero), zero
            # Two sums, so that no addition waits for the one before.
            second = _term(cells, f, own, pairs, first) if (stop - first) % 2 else zero
            while stop - first > 1:
                run += _term(cells, f, own, pairs, stop - 1)
                second += _term(cells, f, own, pairs, stop - 2)
                stop -= 2
            total += like(sums, run + second) * scales[group]
    store(sums, f, total)


@inline
def _term(cells: Any, f: int, own: Any, pairs: Pairs, pair: int) -> Any:
    other = load(cells, pairs.neighbours[uintp(pair)] * cells.shape[1] + f, own)
    return plain_difference(own, other) * pairs.weights[uintp(pair)]


@inline
def _add_any_strip(
    cells: Any,
    f: int,
    zero: Any,
    pairs: Pairs,
    factors: Floats,
    as_means: bool,
    geometry: Geometry,
    sums: Floats,
) -> None:
    width, unknown = cells.shape[1], like(cells, load(geometry.unknown, f, zero))
    for group in range(len(factors)):
        own, stop = load(cells, pairs.targets[group] * width + f, zero), pairs.starts[group + 1]
        total = known = zeros(sums, zero)
        for first in range(pairs.starts[group], stop, RUN):
            run = known_run = zero
            for pair in range(uintp(first), uintp(min(first + RUN, stop))):
                other = load(cells, pairs.neighbours[pair] * width + f, zero)
                diff = difference(own, other, unknown, geometry.guesses_missing)
                diff, weight = diff * diff if geometry.squares else diff, pairs.weights[pair]
                run = where(diff == diff, run + diff * weight, run)
                known_run = where(diff == diff, known_run + weight, known_run)
            total, known = total + run, known + known_run
        if as_means:
            total = where(known > 0.0, total / known, 0.0)
        for at, added in ((f, total), (sums.shape[1] + f, known)):
            store(sums, at, load(sums, at, zero) + added * factors[group])

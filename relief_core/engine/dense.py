"""A space whose cells are one row-major matrix."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from relief_core.engine.compiling import inline, kernel
from relief_core.engine.difference import (
    Geometry,
    difference,
    distance_from,
    distance_terms,
    plain_difference,
)
from relief_core.engine.lanes import load, store, where, zeros
from relief_core.engine.space import PADDING, Features, Pairs, Space
from relief_core.engine.twins import Fingerprints, cell_hash
from relief_core.table import Floats, Indices

WIDE, NARROW = 64, 16
# float32 sums move to float64 this often, before their rounding can add up.
RUN = 32
# Below this size float32 saves nothing. A second copy of a table above that costs too much memory.
SINGLE_PRECISION_CELLS = 2**16
LARGEST_COPIED_CELLS = 2**25


def _padded(shape: tuple[int, int], dtype: Any) -> Any:
    size = shape[0] * shape[1]
    flat = np.empty(size + PADDING, dtype)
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
    single = large and ((steps > 0) & (features.categorical | (steps <= 2)) & ~features.gappy).all()
    return _padded((n_rows, len(steps)), np.float32 if single else np.float64)


@dataclass(frozen=True)
class DenseSpace(Space):
    def emphasised(self, emphasis: Floats) -> Self:
        # Weights that feed back into distances must not carry float32 rounding.
        cells = self.cells
        precise = cells if cells.dtype == np.float64 else _padded_copy(cells, np.float64)
        return replace(self, cells=precise, emphasis=emphasis)

    def rounded(self) -> Self:
        """In float32, where that is faster and moves no sum by 1e-7. Not for distances."""
        harmless = self.options.scaling != "zscore" and self.emphasis is None
        worthwhile = SINGLE_PRECISION_CELLS <= self.cells.size <= LARGEST_COPIED_CELLS
        if harmless and worthwhile and self.cells.dtype == np.float64:
            return replace(self, cells=_padded_copy(self.cells, np.float32))
        return self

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
    f = 0
    while f < cells.shape[1]:
        if cells.shape[1] - f > 2 * NARROW:
            _add_strip(cells, f, zeros(cells, WIDE), pairs, factors, as_means, geometry, sums)
            f += WIDE
        else:
            _add_strip(cells, f, zeros(cells, NARROW), pairs, factors, as_means, geometry, sums)
            f += NARROW


@inline
def _add_strip(
    cells: Any,
    f: int,
    zero: Any,
    pairs: Pairs,
    factors: Floats,
    as_means: bool,
    geometry: Geometry,
    sums: Floats,
) -> None:
    width = cells.shape[1]
    plain = not (geometry.skips_gaps or geometry.guesses_gaps or geometry.squares)
    unknown = zero + load(geometry.unknown, f, zero)
    for group in range(len(pairs.targets)):
        own = load(cells, pairs.targets[group] * width + f, zero)
        stop = pairs.starts[group + 1]
        total = known = zeros(sums, zero)
        always_known = 0.0
        for first in range(pairs.starts[group], stop, RUN):
            run = known_run = zero
            for pair in range(np.uintp(first), np.uintp(min(first + RUN, stop))):
                other, worth = (
                    load(cells, pairs.neighbours[pair] * width + f, zero),
                    pairs.worth[pair],
                )
                if plain:
                    run += plain_difference(own, other) * worth
                    always_known += worth
                else:
                    diff = difference(own, other, unknown, geometry.guesses_gaps)
                    diff = diff * diff if geometry.squares else diff
                    run += where(diff == diff, diff, 0.0) * worth
                    known_run += where(diff == diff, zero + worth, 0.0)
            total += run
            if not plain:
                known += known_run
        if not as_means:
            at = sums.shape[1] + f
            store(sums, at, load(sums, at, zero) + (known + always_known) * factors[group])
        elif not plain:
            total = where(known > 0.0, total / known, 0.0)
        elif always_known > 0:
            total *= 1 / always_known
        store(sums, f, load(sums, f, zero) + total * factors[group])

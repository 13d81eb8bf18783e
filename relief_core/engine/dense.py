"""A space whose cells are one row-major matrix: of float64, or of bytes that count steps."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from relief_core.data.table import Flags, Floats, Indices, ratio
from relief_core.engine.difference import (
    MISSING_BYTE,
    Geometry,
    row_distance,
)
from relief_core.engine.duplicates import Fingerprints, cell_hash, have_repeats
from relief_core.engine.lanes import aligned
from relief_core.engine.options import Options
from relief_core.engine.space import Features, Pairs, Space, padded, padded_copy
from relief_core.engine.sums import (
    CHUNK,
    STRIP,
    STRIP_BYTES,
    Stretches,
    add_all_pairs,
    add_complete,
    add_known,
)
from relief_core.runtime.compiling import kernel

# A small table gains nothing from bytes, and would compile more kernels.
FEWEST_BYTE_CELLS = 2**16
# Rows that differ in a few measurements, or in more features of any kind, need no more hashed.
TELLING_MEASUREMENTS, TELLING_FEATURES = 8, 128
# The rows of a stretch of this many neighbours fit this much cache.
STRETCH_PAIRS, CACHED_BYTES = 512, 2**18


def allocate_cells(n_rows: int, features: Features) -> Any:
    """Bytes for a large table that they hold exactly, as with genotypes; else float64."""
    steps = features.steps
    fits = n_rows * len(steps) >= FEWEST_BYTE_CELLS and ((steps > 0) & (steps < MISSING_BYTE)).all()
    return padded((n_rows, len(steps)), np.uint8 if fits else np.float64)


@dataclass(frozen=True)
class DenseSpace(Space):
    @classmethod
    def of(cls, cells: Any, categorical: Flags) -> Self:
        """Complete cells that are already scaled: numbers from 0 to 1, and categories from 0."""
        none = np.zeros(len(categorical))
        steps = np.where(categorical, cells.max(axis=0, initial=1), 0).astype(np.intp)
        features = Features(categorical, none > 0, steps, none + 1, none, none + np.nan)
        return cls(features, Options(), padded_copy(cells, np.float64))

    @property
    def holds_bytes(self) -> bool:
        return bool(self.cells.dtype == np.uint8)

    @cached_property
    def cell_sizes(self) -> Floats:
        """What a stored 1 is on each feature's scale."""
        features = self.features
        steps = np.where(features.categorical | (not self.holds_bytes), 1, features.steps)
        return np.asarray(padded_copy(1 / steps, np.float64))

    @property
    def sums_in_float32(self) -> bool:
        magnified = self.options.scaling == "zscore" or self.emphasis is not None
        return not (magnified or self.geometry.squares or self.features.incomplete.any())

    def is_missing(self, cells: Any) -> Flags:
        return np.asarray(cells == MISSING_BYTE if self.holds_bytes else np.isnan(cells))

    def dense(self, rows: Indices) -> Floats:
        cells = self.cells[rows]
        if not self.holds_bytes:
            return np.asarray(cells)
        values: Floats = cells * self.cell_sizes
        if self.features.incomplete.any():
            np.copyto(values, np.nan, where=self.is_missing(cells))
        return values

    def take(self, rows: Indices) -> Self:
        cells = padded((len(rows), self.n_features), self.cells.dtype)
        return replace(self, cells=self.cells.take(rows, axis=0, out=cells, mode="clip"))

    def select(self, features: Indices) -> Self:
        if len(features) == self.n_features:
            return self
        cells = padded((self.n_rows, len(features)), self.cells.dtype)
        self.cells.take(features, axis=1, out=cells, mode="clip")
        return replace(self, features=self.features.select(features), cells=cells)

    def distances(self, rows: Indices, others: Indices) -> Floats:
        found = self.paired_distances(rows.repeat(len(others)), np.tile(others, len(rows)))
        return found.reshape(len(rows), len(others))

    def paired_distances(self, rows: Indices, others: Indices) -> Floats:
        """From each of `rows` to the one of `others` beside it."""
        distances = np.empty(len(rows))
        _fill_distances(self.cells, self.cell_sizes, rows, others, self.geometry, distances)
        return distances

    def _may_have_duplicates(self) -> bool:
        telling = np.flatnonzero(self.features.steps == 0)[:TELLING_MEASUREMENTS]
        if len(telling) < TELLING_MEASUREMENTS:
            telling = np.arange(0, self.n_features, max(1, self.n_features // TELLING_FEATURES))
        return 2 * len(telling) > self.n_features or have_repeats(
            _hashes(self.cells.take(telling, axis=1))
        )

    def _fingerprints(self) -> Fingerprints:
        return _hashes(self.cells)

    def differences_by_row(self, rows: Indices, others: Indices, weights: Any) -> Floats:
        """For each row and feature, the sum of float32 `weights[row, other]` x diff.

        Only if it `sums_in_float32`.
        """
        sums = np.zeros((len(rows), self.n_features + STRIP))
        strips = aligned((CHUNK + len(rows), STRIP), np.float32)
        categorical = self.features.categorical
        add_all_pairs(self.cells, self.cell_sizes, categorical, rows, others, weights, strips, sums)
        return sums[:, :-STRIP]

    def plain_differences(self, rows: Indices, pairs: Pairs, factors: Floats) -> Floats:
        """Per feature, the sum of factor x weight x |diff|, in the precision of the weights.

        No cell may be missing. `pairs` holds positions in `rows`.
        """
        dtype, sums = pairs.weights.dtype, padded((self.n_features,), np.float64)
        n_strips = CACHED_BYTES // (len(rows) * STRIP_BYTES)
        strips = aligned((max(n_strips, 1), len(rows), STRIP_BYTES // dtype.itemsize), dtype)
        stretches = Stretches(pairs.targets, pairs.starts[:-1], pairs.starts[1:], factors)
        if len(pairs.neighbours) > STRETCH_PAIRS * len(factors) and not n_strips:
            stretches = _by_neighbours(stretches, pairs.neighbours)
        add_complete(self.cells, self.cell_sizes, rows, strips, stretches, *pairs[2:], sums)
        return np.asarray(sums)

    def _add_differences(self, pairs: Pairs, factors: Floats, as_means: bool) -> Floats:
        targets, starts, neighbours, weights = pairs
        geometry, sums = self.geometry, np.zeros((2, self.n_features + STRIP))
        if len(neighbours) > self.n_rows:
            rows = np.arange(self.n_rows)
        else:
            rows = np.concatenate([targets, neighbours])
            targets, neighbours = np.arange(len(targets)), np.arange(len(targets), len(rows))
        # Weights that feed back into distances must not carry float32 rounding, and tiny neighbour
        # weights would vanish.
        is_float32 = (
            self.holds_bytes
            and self.emphasis is None
            and not ((weights > 0) & (weights < 1e-30)).any()
        )
        dtype = np.float32 if is_float32 else np.float64
        listed = Pairs(targets, starts, neighbours, weights.astype(dtype, copy=False))
        if geometry.skips_missing or geometry.guesses_missing or geometry.squares:
            strip = aligned((len(rows), STRIP), dtype)
            add_known(
                self.cells, self.cell_sizes, rows, strip, listed, factors, sums, as_means, geometry
            )
        else:
            totals = pairs.totals(weights)
            scales = ratio(factors, totals) if as_means else factors
            sums[0, :-STRIP], sums[1] = (
                self.plain_differences(rows, listed, scales),
                (factors * totals).sum(),
            )
        return sums[:, :-STRIP]


def _by_neighbours(whole: Stretches, neighbours: Indices) -> Stretches:
    """Cuts long, rising lists short, and puts those that read the same rows together."""
    counts = -((whole.starts - whole.stops) // STRETCH_PAIRS)
    owners = np.arange(len(counts)).repeat(counts)
    starts = (
        whole.starts[owners]
        + (np.arange(len(owners)) - owners.searchsorted(owners)) * STRETCH_PAIRS
    )
    order = neighbours[starts].argsort(kind="stable")
    starts, owners = starts[order], owners[order]
    stops = np.minimum(starts + STRETCH_PAIRS, whole.stops[owners])
    return Stretches(whole.targets[owners], starts, stops, whole.factors[owners])


def _hashes(cells: Any) -> Fingerprints:
    _hash_rows(cells, hashes := np.empty(len(cells), np.uint64))
    return hashes


@kernel
def _hash_rows(cells: Any, hashes: Fingerprints) -> None:
    for row in range(len(cells)):
        total = np.uint64(0)
        for f in range(cells.shape[1]):
            total += cell_hash(np.float64(cells[row, f]), f)
        hashes[row] = total


@kernel
def _fill_distances(
    cells: Any, sizes: Floats, rows: Indices, others: Indices, geometry: Geometry, out: Floats
) -> None:
    for at in range(len(out)):
        out[at] = row_distance(cells, sizes, rows[at], others[at], geometry)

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
    WIDE_STRIP,
    Marked,
    add_complete,
    add_known,
    add_marked,
)
from relief_core.runtime.compiling import kernel

# A small table gains nothing from bytes, and would compile more kernels.
FEWEST_BYTE_CELLS = 2**16
# Rows that differ in a few measurements, or in more features of any kind, need no more hashed.
TELLING_MEASUREMENTS, TELLING_FEATURES = 8, 128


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

    def marked_differences(
        self, others: Indices, marked: Marked, factors: Floats, by_group: bool = False
    ) -> Floats:
        """Per feature, the sum of factor x float32 weight x diff; `by_group`, each group's own.

        Only if it `sums_in_float32`.
        """
        sums = np.zeros((len(factors) if by_group else 1, self.n_features + WIDE_STRIP))
        strips = aligned((CHUNK + len(factors), WIDE_STRIP), np.float32)
        categorical = self.features.categorical
        add_marked(self.cells, self.cell_sizes, categorical, others, marked, factors, strips, sums)
        return sums[:, :-WIDE_STRIP] if by_group else sums[0, :-WIDE_STRIP]

    def _add_differences(self, pairs: Pairs, factors: Floats, as_means: bool) -> Floats:
        geometry, sums = self.geometry, np.zeros((2, self.n_features + WIDE_STRIP))
        is_plain = not (geometry.skips_missing or geometry.guesses_missing or geometry.squares)
        rows, listed = pairs.targets[:0], pairs
        if self.holds_bytes or not is_plain:
            rows, listed = self._for_strips(pairs)
        width = STRIP_BYTES // listed.weights.itemsize if is_plain else STRIP
        strip = aligned((len(rows), width), listed.weights.dtype)
        arguments = self.cells, self.cell_sizes, rows, strip, listed
        if not is_plain:
            add_known(*arguments, factors, sums, as_means, geometry)
        elif as_means:
            add_complete(*arguments, ratio(factors, pairs.totals), sums[0])
        else:
            add_complete(*arguments, factors, sums[0])
            sums[1] = (factors * pairs.totals).sum()
        return sums[:, : self.n_features]

    def _for_strips(self, pairs: Pairs) -> tuple[Indices, Pairs]:
        """The rows to copy, and the pairs as positions among them, in the type of the sums."""
        targets, starts, neighbours, weights = pairs
        if len(neighbours) > self.n_rows:
            rows = np.arange(self.n_rows)
        else:
            rows = np.concatenate([targets, neighbours])
            targets, neighbours = np.arange(len(targets)), np.arange(len(targets), len(rows))
        # Weights that feed back into distances must not carry float32 rounding, and tiny neighbour
        # weights would vanish.
        if (
            self.holds_bytes
            and self.emphasis is None
            and not ((weights > 0) & (weights < 1e-30)).any()
        ):
            weights = weights.astype(np.float32)
        return rows, Pairs(targets, starts, neighbours, weights)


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

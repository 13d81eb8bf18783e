"""Spells a dense space's distance as a sum of `sections`, and holds the points' tiles for each."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from relief_core.data.table import Flags, Floats, Indices
from relief_core.engine import sections
from relief_core.engine.dense import DenseSpace
from relief_core.engine.difference import COSINE, EUCLIDEAN, MANHATTAN, NOTHING, distance_from
from relief_core.engine.lanes import aligned, where
from relief_core.engine.sections import COARSE, EXACT, Precision, Section
from relief_core.engine.space import Space
from relief_core.engine.tiles import TILE, turn_sideways
from relief_core.runtime.compiling import kernel
from relief_core.runtime.run import Run

CELLS_PER_TASK = 2**17
MOST_PACKED_LEVELS = 8
FEWEST_PACKED_FEATURES = 32
# Past this width, adding runs in float32 would cost more precision than the codes do.
MOST_FLOAT32_FEATURES = 2**13
FLOAT32_ERROR = 2.0**-24


@dataclass
class _Sum:
    """Some sections, and what each of the two rows adds on its own."""

    sections: list[Section]
    by_row: Floats
    # The root of their product divides it, as a cosine's two lengths do.
    divisors: list["_Sum"] = field(default_factory=list)
    tiles: list[Any] = field(default_factory=list)

    def fill(self, rows: Indices, n_features: int, dtype: Any, run: Run) -> None:
        n_tiles, step = math.ceil(len(rows) / TILE), max(1, CELLS_PER_TASK // TILE // n_features)
        self.by_row = self.by_row.astype(dtype)
        # The last point fills its tile.
        rows = rows.take(np.arange(n_tiles * TILE), mode="clip")
        self.by_point = self.by_row[rows]
        weights = [section.weights for section in self.sections]
        self.tiles = [aligned((n_tiles, *each.shape, TILE), each.dtype) for each in weights]

        def fill_some(first: int) -> None:
            some = rows[first * TILE : (first + step) * TILE]
            for section, tiles in zip(self.sections, self.tiles, strict=True):
                codes = section.encode(some).reshape(len(some), -1)
                turn_sideways(codes, tiles[first:].reshape(n_tiles - first, -1, TILE))

        run.each(fill_some, range(0, n_tiles, step))
        for divisor in self.divisors:
            divisor.fill(rows, n_features, dtype, run)

    def measure(self, rows: Indices, tiles: slice, out: Any) -> None:
        start = self.by_row[rows], self.by_point[tiles.start * TILE :]
        for section, codes in zip(self.sections, self.tiles, strict=True):
            queries = (section.encode_target or section.encode)(rows)
            section.scan(codes[tiles], queries, section.weights, section.scale, start, out)
            start = start[0][:0], start[1]
        if self.divisors:
            squares = aligned((2, *out.shape), out.dtype)
            for divisor, part in zip(self.divisors, squares, strict=True):
                divisor.measure(rows, tiles, part)
            _to_angles(out.reshape(-1), *squares.reshape(2, -1))


class Coding:
    """A distance is `total`, over the share `known` to both rows. It is off by at most `slack`."""

    def __init__(self, space: DenseSpace, rows: Indices, total: _Sum, run: Run) -> None:
        self.space, self.rows, self.total = space, rows, total
        geometry, width = space.geometry, space.n_features
        self.takes_root = geometry.metric == EUCLIDEAN
        types = {each.weights.dtype.name for each in total.sections}
        has_floats = "float32" in types
        rounds = has_floats or any(each.rounding[0] for each in total.sections)
        narrow = rounds and width <= MOST_FLOAT32_FEATURES and not types & {"int32", "float64"}
        self.dtype = np.dtype(np.float32 if narrow else np.float64)
        self.known, least_known = None, width
        if geometry.skips_missing and not total.divisors:
            incomplete, share = np.flatnonzero(space.features.incomplete), geometry.share[0]
            complete = np.full(space.n_rows, (width - len(incomplete)) * share / 2)
            self.known = _Sum([sections.both_known(space, incomplete, share)], complete)
            self.known.fill(rows, width, self.dtype, run)
            if rounds:
                least_known -= min(
                    2 * int(_row_sums(space, np.isnan, np.ones(width)).max()), width - 1
                )
        additions = has_floats * COARSE.run
        additions += narrow * (4 + sum(len(each.weights) for each in total.sections))
        error = 2 * additions * FLOAT32_ERROR * float(geometry.unit.max())
        if total.divisors:
            error = 3 * additions * FLOAT32_ERROR  # Each sum's error is relative to the lengths.
        error += sum(each.error(least_known) for each in total.sections)
        self.slack = error * width / least_known
        total.fill(rows, space.n_features, self.dtype, run)
        self.n_tiles = len(total.tiles[0])
        self.bytes_per_point = sum(section.weights.nbytes for section in total.sections)

    def distances(self, rows: Indices, first: int = 0, count: int | None = None) -> Any:
        """From each row to the points of `count` tiles, or of all, from tile `first`."""
        tiles = slice(first, min(first + (count or self.n_tiles), self.n_tiles))
        out = aligned((len(rows), (tiles.stop - first) * TILE), self.dtype)
        self.total.measure(rows, tiles, out)
        if self.known:
            known = aligned(out.shape, self.dtype)
            self.known.measure(rows, tiles, known)
            _divide(out.reshape(-1), known.reshape(-1))
        return np.sqrt(out, out=out) if self.takes_root else out

    def all_distances(self, run: Run) -> Any:
        """Between all points, in half the time, as d(i, j) = d(j, i)."""
        out = np.empty((len(self.rows), self.n_tiles * TILE), self.dtype)

        def fill_band(tile: int) -> None:
            first, stop = tile * TILE, min((tile + 1) * TILE, len(out))
            out[first:stop, first:] = band = self.distances(self.rows[first:stop], tile)
            out[stop:, first:stop] = band[:, stop - first : len(out) - first].T

        run.each(fill_band, range(self.n_tiles))
        return out


def code_points(space: Space, rows: Indices, precision: Precision, run: Run) -> Coding | None:
    """Tiles of these rows, narrower than asked where that is exact. None if no tiles suit."""
    if not isinstance(space, DenseSpace):
        return None
    geometry = space.geometry
    if geometry.skips_missing and geometry.metric != COSINE and np.ptp(geometry.share):
        return None
    total = _TOTALS[geometry.metric](space, precision)
    return Coding(space, rows, total, run) if total else None


def _manhattan(space: DenseSpace, precision: Precision) -> _Sum:
    geometry, (categorical, incomplete, steps, *_) = space.geometry, space.features
    weights, found = geometry.weight, []
    few = (steps > 0) & (steps <= np.where(categorical, MOST_PACKED_LEVELS - 1, 2))

    def packable(chosen: Flags) -> bool:
        return chosen.sum() >= FEWEST_PACKED_FEATURES and not np.ptp(weights[chosen])

    def skip_missing(chosen: Flags, counted: float) -> None:
        if geometry.skips_missing and len(some := np.flatnonzero(chosen & incomplete)):
            found.append(sections.one_missing(space, some, -counted * weights[some[0]]))

    left = weights > 0
    packs = few & left & ~(incomplete & geometry.guesses_missing)
    if packable(chosen := packs & ~categorical):
        found.append(sections.genotypes(space, np.flatnonzero(chosen), weights[chosen][0]))
        left &= ~chosen
    if packable(chosen := packs & categorical):
        found.append(sections.few_levels(space, np.flatnonzero(chosen), weights[chosen][0]))
        skip_missing(chosen, 0.5)
        left &= ~chosen
    if len(some := np.flatnonzero(left & ~categorical)):
        found += sections.numbers(space, some, weights[some], precision)
    if len(some := np.flatnonzero(left & categorical)):
        found.append(sections.categories(space, some, weights[some], precision))
        skip_missing(left & categorical, 1.0)
    if not geometry.guesses_missing:
        return _Sum(found, np.zeros(space.n_rows))
    # Weka's guess for a number v is |v - 1/2| + 1/2. For a category it is u, which is what a
    # mismatch comes to with u / 2 for each missing cell and u / 2 - 1 if there is only one.
    guess = np.where(categorical, np.nan_to_num(space.features.unknown), 1.0)
    if len(some := np.flatnonzero(left & categorical & incomplete)):
        lone = sections.categories(space, some, (weights * (1 - guess / 2))[some], precision, True)
        found.append(replace(lone, scale=-lone.scale))
    return _Sum(found, _row_sums(space, np.isnan, weights * guess / 2))


def _euclidean(space: DenseSpace, precision: Precision) -> _Sum | None:
    geometry = space.geometry
    if geometry.guesses_missing:
        return None
    categorical = space.features.categorical & (not geometry.skips_missing)
    weights, found = geometry.share * geometry.unit**2, []
    if len(some := np.flatnonzero(~categorical)):
        found.append(sections.squares(space, some, weights[some], None, precision.distances))
    if len(some := np.flatnonzero(categorical & (weights > 0))):
        found.append(sections.categories(space, some, weights[some], EXACT))
    return _Sum(found, np.zeros(space.n_rows))


def _cosine(space: DenseSpace, precision: Precision) -> _Sum:
    """If complete, half the squared distance between rows of length 1.

    A row of no length is 1 from all.
    """
    geometry = space.geometry
    weights, features = geometry.share * geometry.unit**2, np.arange(space.n_features)
    if geometry.skips_missing:
        none = np.zeros(space.n_rows)
        products, *divisors = sections.cosine_sums(space, weights, precision.distances)
        return _Sum([products], none, [_Sum([divisor], none) for divisor in divisors])
    squared = _row_sums(space, lambda cells: (cells - geometry.centre) ** 2, weights)
    lengths = np.where(squared < NOTHING, np.inf, np.sqrt(2 * squared))
    found = sections.squares(space, features, weights, lengths, precision.distances)
    return _Sum([found], np.isinf(lengths) / 2)


_TOTALS: dict[int, Callable[[DenseSpace, Precision], _Sum | None]] = {
    MANHATTAN: _manhattan,
    EUCLIDEAN: _euclidean,
    COSINE: _cosine,
}


def _row_sums(space: DenseSpace, term: Callable[[Floats], Any], weights: Floats) -> Floats:
    n_blocks = min(space.n_rows, space.cells.size // CELLS_PER_TASK + 1)
    blocks = np.array_split(np.arange(space.n_rows), n_blocks)
    return np.concatenate([np.einsum("rf,f->r", term(space.dense(b)), weights) for b in blocks])


@kernel
def _divide(totals: Any, shares: Any) -> None:
    """Two rows with no feature in common are 1 apart."""
    one = totals.dtype.type(1)
    for at in range(len(totals)):
        totals[at] = where(shares[at] > 0, totals[at] / shares[at], one)


@kernel
def _to_angles(products: Any, first: Any, second: Any) -> None:
    for at in range(len(products)):
        products[at] = distance_from(products[at], first[at], second[at], COSINE)

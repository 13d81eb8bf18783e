"""Codes a dense space for the tile kernel, as narrowly as the search allows.

Few-valued features, such as genotypes, become bits, and small whole numbers become uint16. Both are
exact. Anything else is rounded to the `Precision` that the search asks for, with a known `slack`.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy import uintp

from relief_core.data.table import Floats, Indices
from relief_core.engine.dense import DenseSpace
from relief_core.engine.difference import MANHATTAN
from relief_core.engine.lanes import aligned
from relief_core.engine.space import Space
from relief_core.engine.tiles import TILE, Queries, Tiles, empty_tiles, fill_distances, fill_tiles
from relief_core.runtime.compiling import kernel
from relief_core.runtime.run import Run

# Divisible by most small numbers of steps, and 16 of them fit a uint16.
TOP_CODE = 4080
WORD_BITS = 16
LARGEST_WORD = 2**WORD_BITS - 1
MOST_PACKED_LEVELS = 8
FEWEST_PACKED_FEATURES = 24
# Two totals this large still add up exactly in float32.
FLOAT32_TOTAL = 2**23 - 1


class Precision(NamedTuple):
    """The dtypes of codes and of their totals, the largest code, and how many of those add up."""

    codes: Any
    totals: Any
    top: int
    run: int


def coarse(width: int) -> Precision:
    top = TOP_CODE * max(1, 16 // width)
    return Precision(np.uint16, np.float32, top, LARGEST_WORD // top)


def crowded(effective_width: float) -> Precision:
    """As fine as float32 totals allow, for neighbours that are very close.

    `effective_width` is the features' total weight over the heaviest's. The spare 1% is for codes
    that round up.
    """
    return Precision(np.uint32, np.float32, int(0.99 * FLOAT32_TOTAL / effective_width), 2**30)


FINE = Precision(np.uint32, np.float64, 2**28 - 1, 16)
EXACT = Precision(np.float64, np.float64, 1, 2**30)
BITS = Precision(np.uint16, np.float32, WORD_BITS, LARGEST_WORD // WORD_BITS)


class _Recipe(NamedTuple):
    """Channel c is feature `order[c]` times `factor[c]`, plus `rounding` before it is cut short."""

    order: Indices
    factor: Floats
    rounding: float
    reorders: bool = False


@dataclass(frozen=True)
class Coding:
    """A distance from `tiles` is within `slack` of the true one."""

    cells: Any
    recipe: _Recipe
    tiles: Tiles
    slack: float

    @property
    def streams(self) -> bool:
        """Whether float32 holds every total exactly, as the streaming search needs."""
        tiles = self.tiles
        incomplete_channels = tiles.codes.shape[1] - tiles.complete_end
        total = tiles.complete_share + tiles.incomplete_share * incomplete_channels
        return bool(tiles.sums.dtype == np.float32 and round(total) <= FLOAT32_TOTAL)

    def queries(self, rows: Indices) -> Queries:
        tiles = self.tiles
        codes = np.empty((len(rows), tiles.codes.shape[1]), tiles.codes.dtype)
        queries = Queries(codes, np.empty(len(rows), tiles.sums.dtype))
        if tiles.packed:
            _pack(self.cells, rows, self.recipe, queries)
        else:
            _encode(self.cells, rows, self.recipe, tiles, queries)
        return queries

    def fill(self, rows: Indices, run: Run) -> None:
        """Puts these rows into the tiles, in order."""

        def encoded(points: slice) -> Any:
            queries = self.queries(rows[points])
            self.tiles.sums[points.start : points.start + len(queries.sums)] = queries.sums
            return queries.codes

        fill_tiles(self.tiles.codes, encoded, run)

    def distances(self, rows: Indices) -> Floats:
        out = aligned((len(rows), len(self.tiles.sums)), np.float64)
        fill_distances(self.tiles, self.queries(rows), 0, out)
        return np.asarray(out)

    def tile_distances(self, rows: Indices, tile: int) -> Floats:
        """From each row to the points of one tile."""
        tiles, out = self.tiles, aligned((len(rows), TILE), np.float64)
        one = tiles._replace(codes=tiles.codes[tile : tile + 1], sums=tiles.sums[tile * TILE :])
        fill_distances(one, self.queries(rows), 0, out)
        return np.asarray(out)

    def all_distances(self, rows: Indices, run: Run) -> Floats:
        """Between the `rows` that fill the tiles, in half the time, as d(i, j) = d(j, i)."""
        out = aligned((len(rows), len(self.tiles.sums)), np.float64)

        def fill_band(tile: int) -> None:
            band, rest = slice(tile * TILE, (tile + 1) * TILE), slice((tile + 1) * TILE, len(rows))
            fill_distances(self.tiles, self.queries(rows[band]), tile, out[band])
            if rest.start < rest.stop:
                out[rest, band] = out[band, rest].T

        run.each(fill_band, range(len(self.tiles.codes)))
        return np.asarray(out)


def choose_coding(space: Space, n_points: int, precision: Precision) -> Coding | None:
    """Empty tiles, narrower than asked if that is exact. None if no tiles suit the space."""
    geometry, features = space.geometry, space.features
    if (
        not isinstance(space, DenseSpace)
        or geometry.metric != MANHATTAN
        or geometry.guesses_missing
    ):
        return None
    categorical, steps, width = features.categorical, features.steps, space.n_features
    weight = geometry.share * geometry.unit
    if geometry.skips_missing and np.ptp(geometry.share) > 0:
        return None
    if (categorical & (steps == 0)).any():
        return None
    heaviest = float(weight.max())
    on_grid = steps.all() and weight.min() == heaviest
    share = 1 / heaviest
    packable = on_grid and width >= FEWEST_PACKED_FEATURES and not geometry.skips_missing
    if packable and (steps <= np.where(categorical, MOST_PACKED_LEVELS - 1, 2)).all():
        return _packed_coding(space, n_points, share)

    exact = bool(on_grid and not (coarse(width).top % steps[~categorical]).any())
    precision = coarse(width) if exact else precision
    dtype, top = precision.codes, precision.top
    rounding = 0.0 if dtype == np.float64 else 0.5
    section = categorical + 2 * features.incomplete
    order = section.argsort(kind="stable")
    numbers_end, complete_end, incomplete_numbers_end, _ = (
        np.bincount(section, minlength=4).cumsum().tolist()
    )
    full_diff = (weight * (top / heaviest))[order]
    incomplete_share = top * share / width
    tiles = _numeric_tiles(n_points, width, precision)._replace(
        mismatch=(full_diff + rounding).astype(dtype),
        numbers_end=numbers_end,
        complete_end=complete_end,
        incomplete_numbers_end=incomplete_numbers_end,
        complete_share=incomplete_share * complete_end,
        incomplete_share=incomplete_share * geometry.skips_missing,
    )
    # Two codes are each off by at most a half, so a channel is off by at most 1.
    slack = 0.0 if exact else 2 * rounding / incomplete_share
    recipe = _Recipe(
        order, np.where(categorical[order], 1.0, full_diff), rounding, bool(section.any())
    )
    return Coding(space.cells, recipe, tiles, slack)


def _numeric_tiles(n_points: int, width: int, precision: Precision) -> Tiles:
    return Tiles(
        codes=empty_tiles(n_points, width, precision.codes),
        sums=empty_tiles(n_points, 1, precision.totals).ravel(),
        mismatch=np.zeros(width, precision.codes),
        numbers_end=width,
        complete_end=width,
        incomplete_numbers_end=width,
        packed=False,
        run=precision.run,
        complete_share=0.0,
        incomplete_share=0.0,
        missing=precision.codes(LARGEST_WORD if precision.codes is np.uint16 else 2**32 - 1),
    )


def _packed_coding(space: DenseSpace, n_points: int, share: float) -> Coding:
    """Two bits differ for each whole difference: a number fills 0 to 2, a category sets its own."""
    categorical, steps = space.features.categorical, space.features.steps
    bits = int(np.where(categorical, steps + 1, 2).max())
    words = math.ceil(space.n_features / (WORD_BITS // bits))
    tiles = _numeric_tiles(n_points, words, BITS)
    tiles = tiles._replace(packed=True, complete_share=2 * share)
    recipe = _Recipe(np.arange(WORD_BITS // bits) * bits, np.where(categorical, 1.0, 2.0), 0.0)
    return Coding(space.cells, recipe, tiles, 0.0)


@kernel
def _encode(cells: Any, rows: Indices, recipe: _Recipe, tiles: Tiles, out: Queries) -> None:
    for q, row in enumerate(rows):
        values, codes = cells[row], out.codes[q]
        for c in range(len(codes)):
            value = values[uintp(recipe.order[c]) if recipe.reorders else uintp(c)]
            codes[c] = (
                value * recipe.factor[c] + recipe.rounding if value == value else tiles.missing
            )
        total = 0.0
        for c in range(tiles.numbers_end):
            total += codes[c]
        out.sums[q] = total


@kernel
def _pack(cells: Any, rows: Indices, recipe: _Recipe, out: Queries) -> None:
    """`order` holds the bit at which each slot of a word starts. Slot s of word w is feature
    s x words + w, so that neighbouring features fill neighbouring words."""
    words = out.codes.shape[1]
    for q, row in enumerate(rows):
        codes, total = out.codes[q], 0
        codes[:] = 0
        for slot, shift in enumerate(recipe.order):
            values = cells[row, slot * words : (slot + 1) * words]
            factors = recipe.factor[slot * words :]
            for w in range(len(values)):
                level, is_number = np.int32(values[w] * factors[w]), factors[w] == 2
                codes[w] |= ((1 << level) - is_number) << shift
                total += int(level) if is_number else 1
        out.sums[q] = total

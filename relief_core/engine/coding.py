"""Codes a dense space for the tile kernel, as narrowly as the search allows.

- Bits: every feature takes a few equally spaced values, as genotypes do. Exact.
- uint16: exact for small whole numbers and categories. Otherwise rounded, with a known `slack`.
- float64: where rounding will not do.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy import uintp

from relief_core.engine.compiling import kernel
from relief_core.engine.dense import DenseSpace
from relief_core.engine.difference import MANHATTAN
from relief_core.engine.space import Space
from relief_core.engine.tiles import MISSING, TILE, Queries, Tiles, fill_distances
from relief_core.run import Run
from relief_core.table import Floats, Indices

# Divisible by most small numbers of steps, and 16 of them fit a uint16.
TOP_CODE = 4080
# Rounding adds up with the width, and distances spread only with its root. Past this, too many
# neighbours would be close calls. It also keeps every sum exact in float32.
MOST_ROUNDED_FEATURES = 1_500
FLOAT32_ERROR = 3e-7
WORD_BITS = 16
MOST_PACKED_LEVELS = 8
FEWEST_PACKED_FEATURES = 24
CELLS_PER_TASK = 2**18


class _Recipe(NamedTuple):
    """Channel c is feature `order[c]` times `factor[c]`, plus `rounding` before it is cut short."""

    order: Indices
    factor: Floats
    rounding: float


@dataclass(frozen=True)
class Coding:
    """A distance from `tiles` is within `slack` of the true one; in float64, equal if `exact`."""

    cells: Any
    recipe: _Recipe
    tiles: Tiles
    exact: bool
    slack: float

    @property
    def streams(self) -> bool:
        """Whether float32 holds every total exactly, as the streaming search needs."""
        tiles = self.tiles
        total = tiles.complete_share + tiles.gappy_share * tiles.codes.shape[1]
        return bool(tiles.codes.dtype == np.uint16 and total < 2**23)

    def queries(self, rows: Indices) -> Queries:
        tiles = self.tiles
        codes = np.empty((len(rows), tiles.codes.shape[1]), tiles.codes.dtype)
        queries = Queries(codes, np.empty(len(rows), tiles.sums.dtype))
        if tiles.packed:
            _pack(self.cells, rows, self.recipe, queries)
        else:
            _encode(self.cells, rows, self.recipe, tiles.numbers_end, queries)
        return queries

    def fill(self, rows: Indices, run: Run) -> None:
        """Puts these rows into the tiles, in order."""
        tiles, step = self.tiles, TILE * max(1, CELLS_PER_TASK // (TILE * self.cells.shape[1]))
        run.each(
            lambda start: _turn_sideways(self.queries(rows[start : start + step]), start, tiles),
            range(0, len(rows), step),
        )

    def distances(self, rows: Indices) -> Floats:
        out = aligned((len(rows), len(self.tiles.sums)), np.float64)
        fill_distances(self.tiles, self.queries(rows), out)
        return np.asarray(out)


def aligned(shape: tuple[int, ...], dtype: Any) -> Any:
    """An empty array that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + 64, np.uint8)
    start = -raw.__array_interface__["data"][0] % 64
    return raw[start : start + size].view(dtype).reshape(shape)


def choose_coding(space: Space, n_points: int, may_round: bool) -> Coding | None:
    """A coding with empty tiles, or None where only the general kernel knows the distance."""
    geometry, features = space.geometry, space.features
    if not isinstance(space, DenseSpace) or geometry.metric != MANHATTAN or geometry.guesses_gaps:
        return None
    categorical, steps, width = features.categorical, features.steps, space.n_features
    weight = geometry.share * geometry.unit
    if geometry.skips_gaps and np.ptp(geometry.share) > 0:
        return None
    if (categorical & (steps == 0)).any():
        return None
    heaviest = float(weight.max())
    on_grid = steps.all() and weight.min() == heaviest
    share = 1 / heaviest
    packable = on_grid and width >= FEWEST_PACKED_FEATURES and not geometry.skips_gaps
    if packable and (steps <= np.where(categorical, MOST_PACKED_LEVELS - 1, 2)).all():
        return _packed_coding(space, n_points, share)

    top = TOP_CODE * max(1, 16 // width)
    exact = bool(on_grid and not (top % steps[~categorical]).any())
    narrow = exact or (may_round and width <= MOST_ROUNDED_FEATURES)
    section = categorical + 2 * features.gappy
    order = section.argsort(kind="stable")
    numbers_end, complete_end, gappy_numbers_end, _ = (
        np.bincount(section, minlength=4).cumsum().tolist()
    )
    largest = top if narrow else 1.0
    worth = (weight * (largest / heaviest))[order]
    dtype, rounding = (np.uint16, 0.5) if narrow else (np.float64, 0.0)
    gappy_share = largest * share / width
    tiles = _empty_tiles(n_points, width, dtype)._replace(
        mismatch=(worth + rounding).astype(dtype),
        numbers_end=numbers_end,
        complete_end=complete_end,
        gappy_numbers_end=gappy_numbers_end,
        run=MISSING // top if narrow else width,
        complete_share=gappy_share * complete_end,
        gappy_share=gappy_share * geometry.skips_gaps,
    )
    # Two codes are each off by at most a half, so a channel is off by at most 1.
    slack = 0.0 if exact or not narrow else 1 / gappy_share
    if narrow and (slack or geometry.skips_gaps):
        slack += FLOAT32_ERROR * float(features.unit.max())
    recipe = _Recipe(order, np.where(categorical[order], 1.0, worth), rounding)
    return Coding(space.cells, recipe, tiles, exact or not narrow, slack)


def _empty_tiles(n_points: int, width: int, dtype: Any) -> Tiles:
    count = math.ceil(n_points / TILE)
    codes = aligned((count, width, TILE), dtype)
    sums = aligned((count * TILE,), np.float32 if dtype == np.uint16 else np.float64)
    codes[-1] = sums[-TILE:] = 0
    return Tiles(codes, sums, np.zeros(width, dtype), width, width, width, False, 1, 0.0, 0.0)


def _packed_coding(space: DenseSpace, n_points: int, share: float) -> Coding:
    """Two bits differ for each whole difference: a number fills 0 to 2, a category sets its own."""
    categorical, steps = space.features.categorical, space.features.steps
    bits = int(np.where(categorical, steps + 1, 2).max())
    words = math.ceil(space.n_features / (WORD_BITS // bits))
    tiles = _empty_tiles(n_points, words, np.uint16)
    tiles = tiles._replace(packed=True, run=MISSING // WORD_BITS, complete_share=2 * share)
    recipe = _Recipe(np.arange(WORD_BITS // bits) * bits, np.where(categorical, 1.0, 2.0), 0.0)
    return Coding(space.cells, recipe, tiles, True, 0.0)


@kernel
def _encode(cells: Any, rows: Indices, recipe: _Recipe, numbers_end: int, out: Queries) -> None:
    for q, row in enumerate(rows):
        values, codes = cells[row], out.codes[q]
        for c in range(len(codes)):
            value = values[uintp(recipe.order[c])]
            codes[c] = value * recipe.factor[c] + recipe.rounding if value == value else MISSING
        total = 0.0
        for c in range(numbers_end):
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


@kernel
def _turn_sideways(queries: Queries, first_point: int, tiles: Tiles) -> None:
    count, width = queries.codes.shape
    for first in range(0, count, TILE):
        tile, lanes = tiles.codes[(first_point + first) // TILE], min(TILE, count - first)
        for start in range(0, width, 32):
            for lane in range(lanes):
                codes = queries.codes[first + lane]
                for c in range(uintp(start), uintp(min(start + 32, width))):
                    tile[c, lane] = codes[c]
    for q in range(count):
        tiles.sums[first_point + q] = queries.sums[q]

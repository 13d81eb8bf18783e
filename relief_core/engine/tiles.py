"""The fast distance kernel: one target row against a tile of 64 points, one point in each lane.

It relies on |a - b| = a + b - 2 min(a, b). The sums of a and of b are known beforehand, which
leaves a minimum and an addition per feature. Codes are whole numbers or float64; `coding` chooses.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from numpy import uintp

from relief_core.data.table import Floats
from relief_core.engine.lanes import aligned, like, load, plus, shared_bits, store, where, zeros
from relief_core.runtime.compiling import inline, kernel
from relief_core.runtime.run import Run

TILE = 64
# A batch of target rows visits each stretch of a tile while it is in the first-level cache, and
# a slab of their own channels stays in the second while the tiles go by.
BATCH = 32
STRETCH_BYTES = 26 * 1024
SLAB = 1024
CELLS_PER_TASK = 2**18


class Tiles(NamedTuple):
    """`codes[tile, channel, lane]`. A channel is a feature or, if `packed`, 16 bits of several.

    Channels run: numbers, categories, then numbers and categories with missing cells.
    """

    codes: Any
    # Per point, the sum over the complete numeric channels.
    sums: Any
    # Per channel, what a different category adds.
    mismatch: Any
    numbers_end: int
    complete_end: int
    incomplete_numbers_end: int
    packed: bool
    # This many channels can be added before a code overflows.
    run: int
    # The shares of the distance, in code units: of all complete channels, and of one other.
    complete_share: float
    incomplete_share: float
    # The code of a missing cell, above all others.
    missing: Any
    one: float = 1.0


class Queries(NamedTuple):
    """Target rows, as `codes[row, channel]`."""

    codes: Any
    sums: Any


class QueryBatch(NamedTuple):
    """The queries from `first` to `stop`, whose 64 distances go to `at`, and then `step` apart."""

    first: int
    stop: int
    at: int
    step: int


def empty_tiles(n_points: int, width: int, dtype: Any) -> Any:
    tiles = aligned((math.ceil(n_points / TILE), width, TILE), dtype)
    tiles[-1] = 0
    return tiles


def fill_tiles(tiles: Any, rows_of: Callable[[slice], Any], run: Run) -> None:
    """`rows_of` gives a run of points as `[point, channel]`."""
    step = max(1, CELLS_PER_TASK // tiles[0].size)

    def fill(first: int) -> None:
        _turn_sideways(rows_of(slice(first * TILE, (first + step) * TILE)), tiles[first:])

    run.each(fill, range(0, len(tiles), step))


@kernel
def _turn_sideways(rows: Any, tiles: Any) -> None:
    count, width = rows.shape
    for first in range(0, count, TILE):
        tile = tiles[first // TILE]
        for start in range(0, width, 32):
            for lane in range(min(TILE, count - first)):
                row = rows[first + lane]
                for c in range(uintp(start), uintp(min(start + 32, width))):
                    tile[c, lane] = row[c]


@inline
def _channel(tiles: Tiles, tile: int, c: int) -> Any:
    return load(tiles.codes, (tile * tiles.codes.shape[1] + c) * TILE, TILE)


@inline
def overlap(tiles: Tiles, tile: int, query: Any, c: int, stop: int, total: Any) -> Any:
    """Adds the sum of min(a, b) over some numeric channels. For bits, that is a count of a & b."""
    while c < stop:
        part, end = zeros(tiles.codes, TILE), min(c + tiles.run, stop)
        while c < end and tiles.packed:
            part += shared_bits(_channel(tiles, tile, c), query[uintp(c)])
            c += 1
        while c < end:
            part = plus(part, min(_channel(tiles, tile, c), query[uintp(c)]), tiles.one)
            c += 1
        total += part
    return total


@inline
def _mismatches(tiles: Tiles, tile: int, query: Any, c: int, stop: int, total: Any) -> Any:
    while c < stop:
        part, end = zeros(tiles.codes, TILE), min(c + tiles.run, stop)
        while c < end:
            differs = _channel(tiles, tile, c) != query[uintp(c)]
            part = where(differs, part + tiles.mismatch[uintp(c)], part)
            c += 1
        total += part
    return total


@inline
def _mean_where_known(tiles: Tiles, tile: int, query: Any, total: Any) -> Any:
    """Adds the channels with missing cells, and divides by the share that both rows have."""
    zero, count, c = zeros(tiles.codes, TILE), zeros(total, TILE), tiles.complete_end
    while c < len(query):
        part, known, end = zero, zero, min(c + tiles.run, len(query))
        while c < end:
            a, b = query[uintp(c)], _channel(tiles, tile, c)
            if c < tiles.incomplete_numbers_end:
                diff = max(b, a) - min(b, a)
            else:
                diff = where(b != a, zero + tiles.mismatch[uintp(c)], zero)
            both = b < (0 if a == tiles.missing else tiles.missing)
            part, known = where(both, part + diff, part), where(both, known + 1, known)
            c += 1
        total += part
        count += known
    share = count * tiles.incomplete_share + tiles.complete_share
    return where(share > 0, total / share, 1.0)


@inline
def add_channels(
    tiles: Tiles, tile: int, queries: Queries, batch: QueryBatch, start: int, stop: int, out: Any
) -> None:
    """Takes the batch's distances through some complete channels. The first of all starts them,
    and the last finishes them."""
    width, stretch = tiles.codes.shape[1], STRETCH_BYTES // (TILE * tiles.codes.itemsize)
    while True:
        numeric = start < tiles.numbers_end
        end = min(start + stretch, stop, tiles.numbers_end if numeric else stop)
        scale = zeros(out, TILE) + (1 / tiles.complete_share if end == width else 1.0)
        for q in range(batch.first, batch.stop):
            query, slot = queries.codes[uintp(q)], batch.at + (q - batch.first) * batch.step
            if start:
                total = load(out, slot, TILE)
            else:
                total = like(out, load(tiles.sums, tile * TILE, TILE)) + queries.sums[uintp(q)]
            if numeric:
                total -= overlap(tiles, tile, query, start, end, zeros(out, TILE)) * 2
            else:
                total = _mismatches(tiles, tile, query, start, end, total)
            store(out, slot, total * scale)
        if end == stop:
            break
        start = end
    for q in range(batch.first, batch.stop if stop == tiles.complete_end < width else 0):
        slot = batch.at + (q - batch.first) * batch.step
        store(out, slot, _mean_where_known(tiles, tile, queries.codes[q], load(out, slot, TILE)))


@kernel
def fill_distances(tiles: Tiles, queries: Queries, first_tile: int, out: Floats) -> None:
    step = out.shape[1]
    for start in range(0, max(tiles.complete_end, 1), SLAB):
        stop = min(start + SLAB, tiles.complete_end)
        for tile in range(first_tile, len(tiles.codes)):
            for first in range(0, len(out), BATCH):
                batch = QueryBatch(
                    first, min(first + BATCH, len(out)), first * step + tile * TILE, step
                )
                add_channels(tiles, tile, queries, batch, start, stop, out)


@inline
def lanes_between(tile: int, start: int, stop: int) -> int:
    """The bits of the tile's lanes that hold the points from `start` to `stop`."""
    low, high = max(start - tile * TILE, 0), min(stop - tile * TILE, TILE)
    return 0 if high <= low else ((2 << (high - 1)) - 1) & (-1 << low)

"""The fast distance kernel: one target row against a tile of 64 points, one point in each lane.

It relies on |a - b| = a + b - 2 min(a, b). The sums of a and of b are known beforehand, which
leaves a minimum and an addition per feature. Codes are uint16 or float64; `coding` chooses.
"""

from typing import Any, NamedTuple

from numpy import intp, uintp

from relief_core.engine.compiling import inline, kernel
from relief_core.engine.lanes import load, shared_bits, store, where, zeros
from relief_core.table import Floats

TILE = 64
MISSING = 65535
# This many target rows visit each stretch of a tile while it is in the first-level cache.
BATCH = 64
STRETCH_BYTES = 16_384


class Tiles(NamedTuple):
    """`codes[tile, channel, lane]`. A channel is a feature or, if `packed`, 16 bits of several.

    Channels run: numbers, categories, then numbers with gaps and categories with gaps.
    """

    codes: Any
    # Per point, the sum over the complete numeric channels.
    sums: Any
    # Per channel, what a different category adds.
    mismatch: Any
    numbers_end: int
    complete_end: int
    gappy_numbers_end: int
    packed: bool
    # This many channels can be added before a uint16 overflows.
    run: int
    # The shares of the distance, in code units: of all complete channels, and of one with gaps.
    complete_share: float
    gappy_share: float


class Queries(NamedTuple):
    """Target rows, as `codes[row, channel]`."""

    codes: Any
    sums: Any


@inline
def overlap(tiles: Tiles, tile: int, query: Any, start: int, stop: int, total: Any) -> Any:
    """Adds the sum of min(a, b) over some numeric channels. For bits, that is a count of a & b."""
    base = tile * tiles.codes.shape[1]
    for first in range(start, stop, tiles.run):
        part = zeros(tiles.codes, TILE)
        channels = range(uintp(first), uintp(min(first + tiles.run, stop)))
        if tiles.packed:
            for c in channels:
                part += shared_bits(load(tiles.codes, (base + intp(c)) * TILE, TILE), query[c])
        else:
            for c in channels:
                part += min(load(tiles.codes, (base + intp(c)) * TILE, TILE), query[c])
        total += part
    return total


@inline
def _mismatches(tiles: Tiles, tile: int, query: Any, start: int, stop: int, total: Any) -> Any:
    base = tile * tiles.codes.shape[1]
    for first in range(start, stop, tiles.run):
        part = zeros(tiles.codes, TILE)
        for c in range(uintp(first), uintp(min(first + tiles.run, stop))):
            differs = load(tiles.codes, (base + intp(c)) * TILE, TILE) != query[c]
            part = where(differs, part + tiles.mismatch[c], part)
        total += part
    return total


@inline
def _mean_with_gaps(tiles: Tiles, tile: int, query: Any, total: Any) -> Any:
    """Adds the channels with gaps, and divides by the share that both rows have."""
    width = tiles.codes.shape[1]
    zero, count = zeros(tiles.codes, TILE), zeros(total, TILE)
    for first in range(tiles.complete_end, width, tiles.run):
        part = known = zero
        for c in range(uintp(first), uintp(min(first + tiles.run, width))):
            a, b = query[c], load(tiles.codes, (tile * width + intp(c)) * TILE, TILE)
            if intp(c) < tiles.gappy_numbers_end:
                diff = max(b, a) - min(b, a)
            else:
                diff = where(b != a, zero + tiles.mismatch[c], zero)
            both = b < (0 if a == MISSING else MISSING)
            part, known = where(both, part + diff, part), where(both, known + 1, known)
        total += part
        count += known
    share = count * tiles.gappy_share + tiles.complete_share
    return where(share > 0, total / share, 1.0)


@inline
def tile_distances(
    tiles: Tiles, tile: int, queries: Queries, first: int, stop: int, out: Any, at: int, step: int
) -> None:
    """Writes 64 distances for each query from `first` to `stop`: at `at`, then `step` apart."""
    stretch = STRETCH_BYTES // (TILE * tiles.codes.itemsize)
    for start in range(0, max(tiles.complete_end, 1), stretch):
        end = min(start + stretch, tiles.complete_end)
        for q in range(first, stop):
            query, slot = queries.codes[q], at + (q - first) * step
            if start:
                total = load(out, slot, TILE)
            else:
                total = zeros(out, TILE) + load(tiles.sums, tile * TILE, TILE) + queries.sums[q]
            shared = overlap(
                tiles, tile, query, start, min(end, tiles.numbers_end), zeros(out, TILE)
            )
            total -= shared * 2
            total = _mismatches(tiles, tile, query, max(start, tiles.numbers_end), end, total)
            if end == tiles.codes.shape[1]:
                total *= 1 / tiles.complete_share
            elif end == tiles.complete_end:
                total = _mean_with_gaps(tiles, tile, query, total)
            store(out, slot, total)


@kernel
def fill_distances(tiles: Tiles, queries: Queries, out: Floats) -> None:
    step = out.shape[1]
    for tile in range(len(tiles.codes)):
        for first in range(0, len(out), BATCH):
            stop = min(first + BATCH, len(out))
            tile_distances(tiles, tile, queries, first, stop, out, first * step + tile * TILE, step)


@inline
def lanes_between(tile: int, start: int, stop: int) -> int:
    """The bits of the tile's lanes that hold the points from `start` to `stop`."""
    low, high = max(start - tile * TILE, 0), min(stop - tile * TILE, TILE)
    return 0 if high <= low else ((2 << (high - 1)) - 1) & (-1 << low)

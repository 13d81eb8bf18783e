"""The fast distance kernels: one target row against a tile of 64 points, one point in each lane.

Codes are held as `tiles[tile, run, channel, lane]` and `queries[row, run, channel]`. A run is as
many channels as can be added without overflow, and its last channel holds their sum. Each formula
here adds up one run, and `_scan` makes a kernel of it. `coding` says which to combine.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import uintp

from relief_core.engine.lanes import (
    copy_transposed,
    keep_rolled,
    like,
    load,
    plus,
    registers,
    set_bits,
    store,
    where,
)
from relief_core.runtime.compiling import inline, kernel

TILE = 64
# This many target rows visit a run of a tile while it is in the first-level cache.
BATCH = 32
TILE_BYTES = 256
_INT32 = np.zeros(1, np.int32)


def _scan(formula: Callable[..., Any]) -> Callable[..., None]:
    add_run = inline(formula)

    def scan(tiles: Any, queries: Any, weights: Any, scale: float, start: Any, out: Any) -> None:
        """Adds `scale` x the formula to `out`. If `start` holds a value for
        each row and for each column, their sums replace what `out` held."""
        n_runs, length = tiles.shape[1:3]
        zero, lanes = registers(tiles, TILE_BYTES), min(TILE, TILE_BYTES // tiles.itemsize)
        for first in range(0, len(out), BATCH):
            for tile in range(len(tiles)):
                for run in range(n_runs):
                    codes, replaces = (tile * n_runs + run) * length * TILE, len(start[0]) > 0
                    for q in range(first, min(first + BATCH, len(out))):
                        query = queries[uintp(q), uintp(run)]
                        for lane in range(0, TILE, lanes):
                            part = add_run(tiles, codes + lane, query, weights[uintp(run)], zero)
                            at = q * out.shape[1] + tile * TILE + lane
                            if replaces and not run:
                                total = load(start[1], tile * TILE + lane, zero) + start[0][q]
                            else:
                                total = load(out, at, zero)
                            store(out, at, total + like(out, part) * scale)

    # The name keeps each formula's compiled code apart.
    scan.__qualname__ = formula.__name__
    return kernel(scan)


@_scan
def absolute_differences(tiles: Any, at: int, query: Any, ones: Any, total: Any) -> Any:
    """|a - b| = a + b - 2 min(a, b). The sums are known, which leaves two operations a channel."""
    last, one = len(query) - 1, ones[0]
    for c in range(last):
        keep_rolled()
        total = plus(total, min(load(tiles, at + c * TILE, total), query[uintp(c)]), one)
    return load(tiles, at + last * TILE, total) + query[uintp(last)] - total - total


@_scan
def mismatches(tiles: Any, at: int, query: Any, weights: Any, zero: Any) -> Any:
    """The channel's weight where a != b."""
    total = zero
    for c in range(len(query) - 1):
        keep_rolled()
        same = load(tiles, at + c * TILE, zero) == query[uintp(c)]
        total += where(same, zero, weights[uintp(c)])
    return total


@_scan
def squares(tiles: Any, at: int, query: Any, weights: Any, total: Any) -> Any:
    """(a - b)^2."""
    for c in range(len(query) - 1):
        keep_rolled()
        diff = query[uintp(c)] - load(tiles, at + c * TILE, total)
        total += diff * diff
    return total


@_scan
def known_squares(tiles: Any, at: int, query: Any, weights: Any, zero: Any) -> Any:
    """(a - b)^2 up to the channel's weight, and 0 for NaN."""
    total = zero
    for c in range(len(query) - 1):
        keep_rolled()
        diff = query[uintp(c)] - load(tiles, at + c * TILE, zero)
        total += min(max(zero, diff * diff), weights[uintp(c)])
    return total


@_scan
def products(tiles: Any, at: int, query: Any, weights: Any, total: Any) -> Any:
    for c in range(len(query) - 1):
        keep_rolled()
        total += load(tiles, at + c * TILE, total) * query[uintp(c)]
    return total


@_scan
def differing_bits(tiles: Any, at: int, query: Any, weights: Any, total: Any) -> Any:
    for c in range(len(query) - 1):
        keep_rolled()
        total += set_bits(load(tiles, at + c * TILE, total) ^ query[uintp(c)])
    return like(_INT32, total)


@_scan
def common_bits(tiles: Any, at: int, query: Any, weights: Any, total: Any) -> Any:
    for c in range(len(query) - 1):
        keep_rolled()
        total += set_bits(load(tiles, at + c * TILE, total) & query[uintp(c)])
    return like(_INT32, total)


@_scan
def known_differing_bits(tiles: Any, at: int, query: Any, weights: Any, total: Any) -> Any:
    """Words come in threes, of which the last says where the first two are known."""
    for c in range(0, len(query) - 1, 3):
        keep_rolled()
        known = load(tiles, at + (c + 2) * TILE, total) & query[uintp(c + 2)]
        total += set_bits((load(tiles, at + c * TILE, total) ^ query[uintp(c)]) & known)
        total += set_bits((load(tiles, at + (c + 1) * TILE, total) ^ query[uintp(c + 1)]) & known)
    return like(_INT32, total)


@kernel
def turn_sideways(rows: Any, tiles: Any) -> None:
    """From `rows[point, channel]` to `tiles[tile, channel, lane]`, in whole tiles."""
    width = rows.shape[1]
    whole = width - width % 8
    for first in range(0, len(rows), TILE):
        tile = tiles[first // TILE]
        for c in range(0, whole, 8):
            for lane in range(0, TILE, 8):
                keep_rolled()
                copy_transposed(rows, (first + lane) * width + c, tile, c * TILE + lane)
        for c in range(whole, width):
            for lane in range(TILE):
                keep_rolled()
                tile[c, lane] = rows[first + lane, c]


def as_bits(flags: Any) -> Any:
    """A word for each tile of points."""
    return np.packbits(np.pad(flags, (0, -len(flags) % TILE)), bitorder="little").view(np.intp)


@inline
def lanes_between(first: int, start: int, stop: int) -> int:
    """Of the 64 points from `first`, a bit for each of those from `start` to `stop`."""
    low, high = max(start - first, 0), min(stop - first, TILE)
    return 0 if high <= low else ((2 << (high - 1)) - 1) & (-1 << low)

"""Distances between whole-number codes whose diff is min(|a - b|, FULL_DIFF).

The cap lets a missing cell be a level of its own. It is why the kernels in `tiles` cannot serve.
"""

from typing import Any

import numpy as np
from numpy import uintp

from relief_core.engine.lanes import load, store, zeros
from relief_core.runtime.compiling import inline

TILE = 64
FULL_DIFF = 64
LARGEST_TOTAL = 2**16 - 1


@inline
def measure(tiles: Any, factors: Any, row: int, first: int, stop: int, distances: Any) -> None:
    """From `row` to all rows in some tiles. `factors` is None, or a uint16 for each feature."""
    count, own = tiles.shape[1], tiles[row // TILE, :, row % TILE]
    largest = 1
    if factors is not None:
        for factor in factors:
            largest = max(largest, int(factor))
    length = LARGEST_TOTAL // (FULL_DIFF * largest)
    for tile in range(first, stop):
        total = zeros(distances, TILE)
        for start in range(0, count, length):
            run = zeros(tiles, TILE)
            for f in range(uintp(start), uintp(min(start + length, count))):
                others = load(tiles, (tile * count + np.intp(f)) * TILE, TILE)
                diff = min(max(others, own[f]) - min(others, own[f]), FULL_DIFF)
                run += diff if factors is None else diff * factors[f]
            total += run
        store(distances, (tile - first) * TILE, total)

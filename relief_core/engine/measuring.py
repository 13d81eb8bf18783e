"""What the tree and the screen share: byte codes rule points out, and the rest are measured."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy import uintp

from relief_core.data.table import Floats, Indices
from relief_core.engine.dense import DenseSpace
from relief_core.engine.difference import Geometry
from relief_core.engine.lanes import byte_differences, keep_rolled, load, where
from relief_core.engine.points import Points
from relief_core.engine.tiles import TILE
from relief_core.runtime.compiling import inline

WORD = 8
TOP_CODE = 255
HALF = TILE // 2


class Exact(NamedTuple):
    """All that it takes to measure a row against a point."""

    cells: Any
    sizes: Floats
    geometry: Geometry
    point_rows: Indices

    @classmethod
    def of(cls, space: DenseSpace, points: Points) -> Self:
        return cls(space.cells, space.cell_sizes, space.geometry, points.rows)


@inline
def code_distances(tiles: Any, at: int, words: Any, known: Any, is_complete: bool) -> Any:
    """From one row's codes to those of half a tile. A tile is words by lanes."""
    codes = load(tiles, at, HALF)
    total = byte_differences(codes if is_complete else codes & known[0], words[0])
    for w in range(uintp(1), uintp(len(words))):
        keep_rolled()
        codes = load(tiles, at + np.intp(w) * TILE, HALF)
        total += byte_differences(codes if is_complete else codes & known[w], words[w])
    return total


@inline
def insert(ordered: Floats, value: float) -> float:
    """Each place takes the middle one of itself, the one before and the newcomer, which needs no
    branch. Returns the last."""
    before = -np.inf
    for at in range(len(ordered)):
        keep_rolled()
        own, later = ordered[at], where(value > before, value, before)
        ordered[at], before = where(later < own, later, own), own
    return float(ordered[len(ordered) - 1])

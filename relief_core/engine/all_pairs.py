"""Sums of weight x diff where most pairs have a weight, so that listing them would not pay."""

from typing import Any

import numpy as np
from numpy import uintp

from relief_core.data.table import Floats, Indices
from relief_core.engine.difference import plain_difference
from relief_core.engine.lanes import load, store, zeros
from relief_core.engine.space import Space
from relief_core.runtime.compiling import inline, kernel

LANES = 16
# This many rows by this many features are copied to float32, and stay in the first-level cache.
# Their sums then move to float64, before rounding can add up.
CHUNK, SLAB = 64, 64


def weighted_differences(
    space: Space, rows: Indices, others: Indices, weights: Any, by_row: bool = False
) -> Floats:
    """Per feature, the sum of float32 `weights[row, other]` x diff; `by_row`, each row's own.

    Only for a space that `sums_in_float32`.
    """
    sums = np.zeros((len(rows) if by_row else 1, space.n_features + LANES))
    _add_slabs(space.cells, space.features.categorical, rows, others, weights, sums)
    return sums[:, :-LANES] if by_row else sums[0, :-LANES]


@kernel
def _add_slabs(
    cells: Any, categorical: Any, rows: Indices, others: Indices, weights: Any, sums: Floats
) -> None:
    own, chunk = np.zeros((len(rows), SLAB), np.float32), np.zeros((CHUNK, SLAB), np.float32)
    for left in range(0, len(categorical), SLAB):
        width, capped = min(SLAB, len(categorical) - left), False
        for f in range(left, left + width):
            capped |= categorical[f]
        _copy(cells, rows, left, width, own)
        for top in range(0, len(others), CHUNK):
            some = others[top : top + CHUNK]
            _copy(cells, some, left, width, chunk)
            for q in range(0, len(rows), 3):
                # Three rows share each load. Past the last row, it is repeated and not added.
                trio = q, min(q + 1, len(rows) - 1), min(q + 2, len(rows) - 1)
                for f in range(0, width, LANES):
                    parts = _trio(own, trio, chunk, f, weights, top, len(some), capped)
                    for member in range(min(3, len(rows) - q)):
                        at = min(q + member, len(sums) - 1) * sums.shape[1] + left + f
                        store(sums, at, load(sums, at, LANES) + parts[member])


@inline
def _copy(cells: Any, rows: Indices, left: int, width: int, out: Any) -> None:
    for at, row in enumerate(rows):
        for f in range(0, width, LANES):
            store(out, at * SLAB + f, load(cells, row * cells.shape[1] + left + f, LANES))


@inline
def _trio(
    own: Any, trio: Any, chunk: Any, f: int, weights: Any, top: int, count: int, capped: bool
) -> tuple[Any, Any, Any]:
    i, j, k = trio
    a, b, c = (
        load(own, i * SLAB + f, LANES),
        load(own, j * SLAB + f, LANES),
        load(own, k * SLAB + f, LANES),
    )
    u, v, w = weights[i, top:], weights[j, top:], weights[k, top:]
    x = y = z = zeros(own, LANES)
    for at in range(count if capped else 0):
        other = load(chunk, at * SLAB + f, LANES)
        x += plain_difference(a, other) * u[uintp(at)]
        y += plain_difference(b, other) * v[uintp(at)]
        z += plain_difference(c, other) * w[uintp(at)]
    # Numbers never differ by more than 1, which saves a quarter of the work.
    for at in range(0 if capped else count):
        other = load(chunk, at * SLAB + f, LANES)
        x += abs(a - other) * u[uintp(at)]
        y += abs(b - other) * v[uintp(at)]
        z += abs(c - other) * w[uintp(at)]
    return x, y, z

"""Adds up each feature's diffs in a dense matrix of cells, a strip of features at a time.

A strip is first copied out, scaled and side by side, so that it stays in cache for all its uses.
"""

from typing import Any, NamedTuple

from numpy import uintp

from relief_core.data.table import Floats, Indices
from relief_core.engine.difference import (
    Geometry,
    difference,
    holds_integers,
    load_cells,
    plain_difference,
)
from relief_core.engine.lanes import (
    keep_rolled,
    like,
    load,
    lowest_bit,
    registers,
    store,
    where,
    zeros,
)
from relief_core.engine.tiles import TILE
from relief_core.runtime.compiling import inline, kernel

STRIP = 16
# Four vectors of sums take turns, so that no addition waits for the one before.
STRIP_BYTES, WIDE_STRIP = 128, 32
# float32 sums move to float64 this often, before their rounding can add up.
RUN = 64
CHUNK = 3 * TILE
# Rows are read this many features at a time: a page of each.
SLAB = 512


@inline
def _copy_strip(cells: Any, sizes: Floats, rows: Indices, f: int, strip: Any, lanes: Any) -> None:
    size = like(strip, load(sizes, f, lanes))
    for at in range(len(rows)):
        keep_rolled()
        store(strip, at * strip.shape[1], load_cells(cells, rows[at] * cells.shape[1] + f, size))


@kernel
def add_complete(
    cells: Any, sizes: Floats, rows: Indices, strip: Any, pairs: Any, factors: Floats, sums: Floats
) -> None:
    """The sum of factor x weight x diff. For bytes, `pairs` holds positions in `rows`. Other cells
    need no scaling, and are read where they lie."""
    zero, width = registers(strip, STRIP_BYTES), cells.shape[1]
    if holds_integers(cells):
        for f in range(0, width, strip.shape[1]):
            _copy_strip(cells, sizes, rows, f, strip, zero)
            _add_columns(strip, 0, strip.shape[1], pairs, factors, zero, sums[f:])
    else:
        for f in range(0, width, SLAB):
            _add_columns(cells, f, min(f + SLAB, width), pairs, factors, zero, sums)


@inline
def _add_columns(
    cells: Any, left: int, right: int, pairs: Any, factors: Floats, zero: Any, sums: Floats
) -> None:
    targets, starts, neighbours, weights = pairs
    width = cells.shape[1]
    for group in range(len(factors)):
        for first in range(starts[group], starts[group + 1], RUN):
            stop = min(first + RUN, starts[group + 1])
            for f in range(left, right, STRIP_BYTES // weights.itemsize):
                own, run = like(weights, load(cells, targets[group] * width + f, zero)), zero
                for pair in range(uintp(first), uintp(stop)):
                    keep_rolled()
                    other = load(cells, neighbours[pair] * width + f, zero)
                    run += plain_difference(own, other) * weights[pair]
                store(sums, f, load(sums, f, zero) + like(sums, run) * factors[group])


@kernel
def add_known(
    cells: Any,
    sizes: Floats,
    rows: Indices,
    strip: Any,
    pairs: Any,
    factors: Floats,
    sums: Floats,
    as_means: bool,
    geometry: Geometry,
) -> None:
    """`add_complete` under any options, with the weight of the known diffs in a second row."""
    targets, starts, _, _ = pairs
    guesses, squares = geometry.guesses_missing, geometry.squares
    for f in range(0, cells.shape[1], STRIP):
        _copy_strip(cells, sizes, rows, f, strip, STRIP)
        unknown = like(strip, load(geometry.unknown, f, STRIP))
        for group in range(len(factors)):
            own, stop = load(strip, targets[group] * STRIP, STRIP), starts[group + 1]
            total = known = zeros(sums, STRIP)
            for first in range(starts[group], stop, RUN):
                some = uintp(first), uintp(min(first + RUN, stop))
                # The usual case is compiled on its own, without the branches of the others.
                if guesses or squares:
                    run = _known_run(strip, own, unknown, pairs, some, guesses, squares)
                else:
                    run = _known_run(strip, own, unknown, pairs, some, False, False)
                total, known = total + run[0], known + run[1]
            if as_means:
                total = where(known > 0.0, total / known, 0.0)
            for at, added in ((f, total), (sums.shape[1] + f, known)):
                store(sums, at, load(sums, at, STRIP) + added * factors[group])


@inline
def _known_run(
    strip: Any, own: Any, unknown: Any, pairs: Any, some: Any, guesses: bool, squares: bool
) -> tuple[Any, Any]:
    _, _, neighbours, weights = pairs
    total = known = zero = zeros(own, STRIP)
    for pair in range(*some):
        keep_rolled()
        diff = difference(own, load(strip, neighbours[pair] * STRIP, STRIP), unknown, guesses)
        total += where(diff == diff, diff * diff if squares else diff, zero) * weights[pair]
        known += where(diff == diff, weights[pair], zero)
    return total, known


class Marked(NamedTuple):
    """Groups of neighbours as bits, where they are too many to list: `bits[group, tile]`.

    Group g belongs to row `targets[g]`, and a neighbour's weight is in row `lines[g]` of `weights`.
    """

    targets: Indices
    bits: Indices
    weights: Any
    lines: Indices


@kernel
def add_marked(
    cells: Any,
    sizes: Floats,
    categorical: Any,
    others: Indices,
    marked: Marked,
    factors: Floats,
    strips: Any,
    sums: Floats,
) -> None:
    """The sum of factor x weight x diff, into each group's row of `sums` or into its only one."""
    chunk, own, zero = strips[:CHUNK], strips[CHUNK:], registers(strips, STRIP_BYTES)
    for f in range(0, cells.shape[1], strips.shape[1]):
        capped = False
        for is_category in categorical[f : f + strips.shape[1]]:
            capped |= is_category
        _copy_strip(cells, sizes, marked.targets, f, own, zero)
        for top in range(0, len(others), CHUNK):
            _copy_strip(cells, sizes, others[top : top + CHUNK], f, chunk, zero)
            for group in range(len(factors)):
                bits = marked.bits[group, top // TILE : (top + CHUNK) // TILE]
                if _has_any(bits):
                    cell, weights = (
                        load(own, group * own.shape[1], zero),
                        marked.weights[marked.lines[group], top:],
                    )
                    part = (
                        _dot(cell, chunk, bits, weights, True)
                        if capped
                        else _dot(cell, chunk, bits, weights, False)
                    )
                    at = min(group, len(sums) - 1) * sums.shape[1] + f
                    store(sums, at, load(sums, at, zero) + like(sums, part) * factors[group])


@inline
def _has_any(bits: Indices) -> bool:
    union = 0
    for word in bits:
        keep_rolled()
        union |= word
    return union != 0


@inline
def _dot(own: Any, chunk: Any, bits: Indices, weights: Any, capped: bool) -> Any:
    """Numbers never differ by more than 1, which saves a quarter of the work."""
    total = zeros(own, own)
    for tile in range(len(bits)):
        keep_rolled()
        run, left = zeros(own, own), bits[tile]
        while left:
            keep_rolled()
            at, left = tile * TILE + lowest_bit(left), left & (left - 1)
            other = load(chunk, at * WIDE_STRIP, own)
            run += (plain_difference(own, other) if capped else abs(own - other)) * weights[
                uintp(at)
            ]
        total += run
    return total

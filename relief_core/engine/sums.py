"""Adds up each feature's diffs in a dense matrix of cells, a strip of features at a time.

A strip is first copied out, scaled and side by side, so that it stays in cache for all its uses.
"""

from typing import Any, NamedTuple

from numpy import uintp

from relief_core.data.table import Floats, Indices
from relief_core.engine.difference import Geometry, difference, load_cells, plain_difference
from relief_core.engine.lanes import keep_rolled, like, load, registers, store, where, zeros
from relief_core.runtime.compiling import inline, kernel

STRIP = 16
# Four vectors of sums take turns, so that no addition waits for the one before.
STRIP_BYTES = 128
# float32 sums move to float64 this often, before their rounding can add up.
RUN = 64
CHUNK = 3 * RUN


@inline
def _copy_strip(cells: Any, sizes: Floats, rows: Indices, f: int, strip: Any) -> None:
    size = like(strip, load(sizes, f, STRIP))
    for at in range(len(rows)):
        keep_rolled()
        store(strip, at * STRIP, load_cells(cells, rows[at] * cells.shape[1] + f, size))


class Stretches(NamedTuple):
    """Parts of the lists of neighbours and weights, each of one target row, with a factor."""

    targets: Indices
    starts: Indices
    stops: Indices
    factors: Floats


@kernel
def add_complete(
    cells: Any,
    sizes: Floats,
    rows: Indices,
    strips: Any,
    stretches: Stretches,
    neighbours: Indices,
    weights: Any,
    sums: Floats,
) -> None:
    """The sum of factor x weight x diff. Targets and neighbours are positions in `rows`.

    Several `strips` are copied at once, since memory is quicker to read in longer pieces.
    """
    targets, starts, stops, factors = stretches
    zero, width = registers(strips, STRIP_BYTES), STRIP_BYTES // strips.itemsize
    for left in range(0, cells.shape[1], len(strips) * width):
        count = min(len(strips), -((left - cells.shape[1]) // width))
        for at in range(len(rows)):
            for s in range(count):
                keep_rolled()
                size = like(strips, load(sizes, left + s * width, zero))
                scaled = load_cells(cells, rows[at] * cells.shape[1] + left + s * width, size)
                store(strips, (s * len(rows) + at) * width, scaled)
        for s in range(count):
            strip, total = strips[s], zeros(sums, zero)
            for at in range(len(factors)):
                own, stop = load(strip, targets[at] * width, zero), stops[at]
                for first in range(starts[at], stop, RUN):
                    run = zero
                    for pair in range(uintp(first), uintp(min(first + RUN, stop))):
                        keep_rolled()
                        other = load(strip, neighbours[pair] * width, zero)
                        run += plain_difference(own, other) * weights[pair]
                    total += like(sums, run) * factors[at]
            store(sums, left + s * width, total)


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
        _copy_strip(cells, sizes, rows, f, strip)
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


@kernel
def add_all_pairs(
    cells: Any,
    sizes: Floats,
    categorical: Any,
    rows: Indices,
    others: Indices,
    weights: Any,
    strips: Any,
    sums: Floats,
) -> None:
    """The sum of `weights[row, other]` x diff, into each row of `sums`."""
    chunk, own = strips[:CHUNK], strips[CHUNK:]
    for f in range(0, cells.shape[1], STRIP):
        capped = False
        for is_category in categorical[f : f + STRIP]:
            capped |= is_category
        _copy_strip(cells, sizes, rows, f, own)
        for top in range(0, len(others), CHUNK):
            _copy_strip(cells, sizes, others[top : top + CHUNK], f, chunk)
            for q in range(len(rows)):
                cell, some = load(own, q * STRIP, STRIP), weights[q, top : top + CHUNK]
                part = _dot(cell, chunk, some, True) if capped else _dot(cell, chunk, some, False)
                at = q * sums.shape[1] + f
                store(sums, at, load(sums, at, STRIP) + part)


@inline
def _dot(own: Any, chunk: Any, weights: Any, capped: bool) -> Any:
    """Three sums take turns, so that no addition waits for the one before."""
    first = second = third = zeros(own, STRIP)
    for at in range(0, len(weights) - 2, 3):
        keep_rolled()
        first += _term(own, chunk, weights, at, capped)
        second += _term(own, chunk, weights, at + 1, capped)
        third += _term(own, chunk, weights, at + 2, capped)
    for at in range(len(weights) - len(weights) % 3, len(weights)):
        keep_rolled()
        first += _term(own, chunk, weights, at, capped)
    return first + second + third


@inline
def _term(own: Any, chunk: Any, weights: Any, at: int, capped: bool) -> Any:
    """Numbers never differ by more than 1, which saves a quarter of the work."""
    other = load(chunk, at * STRIP, STRIP)
    return (plain_difference(own, other) if capped else abs(own - other)) * weights[uintp(at)]

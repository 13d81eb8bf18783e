"""The screen's inner loop: how differently two views go together in different strata.

A view of a feature picks out two disjoint sets of rows, and a cell holds a flag for each in half a
byte. So adding up a tile's cells over the rows of one set counts both overlaps with 64 views at
once. Most rows are in neither set and are never read, which is why this beats counting bits.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from relief_core.data.table import Floats, Indices
from relief_core.engine.lanes import aligned, load, store, zeros
from relief_core.runtime.compiling import inline, kernel

TILE, LANES = 64, 16
FIRST, SECOND = 1, 16
# Half a byte counts to 15, and a byte holds 17 such counts.
RUN, LONG_RUN = 15, 255
# Added to a set's sum of squares, so that a few rows of a rare level cannot crowd out the rest.
SHRINKAGE = 2.0


class Views(NamedTuple):
    """`cells` is tiles by rows by views, with a last row of zeros. Stratum s ends at `ends[s]`.

    `terms` is strata by five by views: both sets' sizes over the root of the stratum's, and the
    triangle that makes their flags orthonormal there. `weights` are the roots of the strata's
    shares of the rows.
    """

    cells: NDArray[np.uint8]
    ends: Indices
    terms: NDArray[np.float32]
    weights: NDArray[np.float32]


def pack(codes: Any, owners: Indices, flags: NDArray[np.uint8], strata: list[Indices]) -> Views:
    """A view reads the `codes` of its owner, and `flags` gives its cell for each of them."""
    sizes, n_tiles = np.array([len(rows) for rows in strata]), -(-len(owners) // TILE)
    cells = aligned((n_tiles, int(sizes.sum()) + 1, TILE), np.uint8)
    cells[:] = 0
    counts = np.zeros((2, len(strata), n_tiles * TILE))
    _fill(codes, owners, flags, np.concatenate(strata), sizes.cumsum(), cells, counts)
    terms = np.stack(_terms(counts[0], counts[1], sizes[:, None]), axis=1, dtype=np.float32)
    return Views(cells, sizes.cumsum(), terms, np.sqrt(sizes / sizes.sum()).astype(np.float32))


def _terms(ones: Floats, twos: Floats, sizes: Indices) -> list[Floats]:
    first, second = (count * (1 - count / sizes) + SHRINKAGE for count in (ones, twos))
    shared, root = -ones * twos / sizes, np.sqrt(sizes)
    scales = np.sqrt(root / first), np.sqrt(root / (second - shared**2 / first))
    return [ones / root, twos / root, scales[0], -shared / first * scales[1], scales[1]]


@kernel
def _fill(
    codes: Any,
    owners: Indices,
    flags: Any,
    rows: Indices,
    ends: Indices,
    cells: Any,
    counts: Floats,
) -> None:
    for view in range(len(owners)):
        own, lookup, tile = codes[owners[view]], flags[view], cells[view // TILE]
        for stratum in range(len(ends)):
            ones = twos = 0
            for at in range(np.uintp(ends[stratum - 1] if stratum else 0), np.uintp(ends[stratum])):
                cell = lookup[own[np.uintp(rows[at])]]
                tile[at, np.uintp(view % TILE)] = cell
                ones, twos = ones + (cell == FIRST), twos + (cell == SECOND)
            counts[0, stratum, view], counts[1, stratum, view] = ones, twos


@kernel
def list_members(views: Views, tile: int) -> tuple[Any, Any]:
    """For each view of a tile, the rows of each stratum's two sets in turn, and where each starts.

    Each list is padded to whole runs with the row of zeros.
    """
    cells, n_lists = views.cells[tile], 2 * len(views.ends)
    members = np.empty((TILE, len(cells) + RUN * n_lists), np.uint16)
    starts = np.zeros((TILE, n_lists + 1), np.intp)
    for view in range(TILE):
        size = 0
        for number in range(n_lists):
            stratum, wanted = number // 2, SECOND if number % 2 else FIRST
            for row in range(views.ends[stratum - 1] if stratum else 0, views.ends[stratum]):
                members[view, np.uintp(size)] = row
                size += cells[np.uintp(row), view] == wanted
            while size % RUN:
                members[view, size] = len(cells) - 1
                size += 1
            starts[view, number + 1] = size
    return members, starts


@kernel
def score_block(
    views: Views, own_tile: int, members: Any, starts: Any, first_tile: int, scores: Any
) -> None:
    """Σ_s |z_s|² - |Σ_s weight_s z_s|², where z_s holds a stratum's four correlations as z-scores.

    That is their spread between the strata, which is chi-squared where the pair has no effect.
    `scores` is the views of `own_tile` by those from `first_tile` on.
    """
    counts = np.empty((len(views.ends), 4, TILE), np.float32)
    for left in range(0, scores.shape[1], TILE):
        cells = views.cells[first_tile + left // TILE]
        for view in range(TILE):
            for number in range(2 * len(views.ends)):
                span = starts[view, number], starts[view, number + 1]
                _count(cells, members[view], span, counts, number * 2 * TILE)
            for lane in range(0, TILE, LANES):
                other = first_tile * TILE + left + lane
                spread = _spread(views, counts, lane, own_tile * TILE + view, other)
                store(scores, view * scores.shape[1] + left + lane, spread)


@inline
def _count(cells: Any, rows: Any, span: tuple[int, int], counts: Any, at: int) -> None:
    """How many of some rows are in each view's first set, and in its second."""
    firsts = seconds = zeros(counts, TILE)
    for start in range(span[0], span[1], LONG_RUN):
        ones = twos = zeros(cells, TILE)
        for run in range(start, min(start + LONG_RUN, span[1]), RUN):
            both = zeros(cells, TILE)
            for step in range(RUN):
                both += load(cells, np.intp(rows[np.uintp(run + step)]) * TILE, TILE)
            ones, twos = ones + (both & RUN), twos + (both >> 4)
        firsts, seconds = firsts + ones, seconds + twos
    store(counts, at, firsts)
    store(counts, at + TILE, seconds)


@inline
def _spread(views: Views, counts: Any, lane: int, view: int, other: int) -> Any:
    """Centres each stratum's counts, and makes first our flags and then theirs orthonormal."""
    terms, width = views.terms, views.terms.shape[2]
    squares = p11 = p12 = p21 = p22 = zeros(counts, LANES)
    for stratum in range(len(views.ends)):
        at, theirs = stratum * 4 * TILE + lane, stratum * 5 * width + other
        ours, weight = terms[stratum, :, view], views.weights[stratum]
        ones, twos = load(terms, theirs, LANES), load(terms, theirs + width, LANES)
        c11 = load(counts, at, LANES) - ours[0] * ones
        c12 = load(counts, at + TILE, LANES) - ours[0] * twos
        c21 = load(counts, at + 2 * TILE, LANES) - ours[1] * ones
        c22 = load(counts, at + 3 * TILE, LANES) - ours[1] * twos
        c21, c22 = ours[3] * c11 + ours[4] * c21, ours[3] * c12 + ours[4] * c22
        c11, c12 = ours[2] * c11, ours[2] * c12
        first = load(terms, theirs + 2 * width, LANES)
        mixed = load(terms, theirs + 3 * width, LANES)
        second = load(terms, theirs + 4 * width, LANES)
        z11, z12 = first * c11, mixed * c11 + second * c12
        z21, z22 = first * c21, mixed * c21 + second * c22
        squares += z11 * z11 + z12 * z12 + z21 * z21 + z22 * z22
        p11, p12 = p11 + weight * z11, p12 + weight * z12
        p21, p22 = p21 + weight * z21, p22 + weight * z22
    return squares - (p11 * p11 + p12 * p12 + p21 * p21 + p22 * p22)

"""Scores every pair roughly, from bit planes, and keeps the few that deserve the exact test.

Two features interact when they go together differently in different strata of the target. A view
of a feature is three sets of rows, held as two planes, so a pair of views takes four counts of
shared bits in each stratum. Memory is two bits for each cell and one block of scores a thread.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from relief_core.data.coding import mid_ranks
from relief_core.data.table import Flags, Floats, Indices
from relief_core.engine.lanes import aligned, load, shared_bits, store, zeros
from relief_core.runtime.compiling import inline, kernel
from relief_core.runtime.cost import SHARD_SECONDS
from relief_core.runtime.run import Run
from relief_core.stats.levels import MISSING
from relief_core.stats.pairs.bins import MOST_BINS, Bins

WORD, LANES = 64, 8
# A block is so many views against so many others, whose planes stay in the cache meanwhile.
BLOCK_VIEWS, BLOCK_OTHERS = 256, 256
MOST_SHARDS = 128
SECONDS_PER_WORD = 8e-10
WORDS_OF_OVERHEAD = 6
# Added to a plane's sum of squares, so that a few rows of a rare level cannot crowd out the rest.
SHRINKAGE = 2.0


class _Planes(NamedTuple):
    """`bits` is tiles by words by planes by lanes. Stratum s has the words up to `ends[s]`.

    `terms` is strata by five by views: both planes' counts over the root of the stratum's rows,
    and the triangle that makes the planes orthonormal there. `weights` are the roots of the
    strata's shares of the rows.
    """

    bits: NDArray[np.uint64]
    ends: Indices
    terms: NDArray[np.float32]
    weights: NDArray[np.float32]


def screening_seconds(n_rows: int, n_features: int) -> float:
    return n_features**2 / 2 * (n_rows / WORD + WORDS_OF_OVERHEAD) * SECONDS_PER_WORD


def best_pairs(
    bins: Bins, categorical: Flags, strata: list[Indices], keep: int, run: Run
) -> Indices:
    """At most `keep` pairs of features, the lower first. `strata` lists places among the rows."""
    owners, members = _views(bins, categorical)
    planes = _pack(bins, owners, members, strata)
    # Only the blocks on and above the diagonal are scored, so a band is paired with its mirror.
    bands = np.arange(0, len(owners), BLOCK_VIEWS)
    bands = np.column_stack([bands, bands[::-1]]).ravel()[: len(bands)]

    def best_in(firsts: Indices, run: Run) -> Floats:
        best = _Best(keep)
        for found in run.map(lambda first: _scan(planes, owners, first, best), firsts.tolist()):
            best.add(found)
        return best.found

    seconds = screening_seconds(sum(map(len, strata)), len(owners))
    count = min(int(seconds / SHARD_SECONDS), MOST_SHARDS, len(bands))
    if run.share is None or count < 2:
        found = best_in(bands, run)
    else:
        found = _shared(best_in, np.array_split(bands, count), keep, run)
    return np.unique(found[:, 1:].astype(np.intp), axis=0)


class _Best:
    """The best so far, as rows of a score and two features. Ties for the last place are out."""

    def __init__(self, keep: int) -> None:
        self.keep, self.floor, self.found = keep, 0.0, np.empty((0, 3))

    def add(self, more: Floats) -> None:
        found = np.concatenate([self.found, more])
        if len(found) > self.keep:
            self.floor = max(self.floor, -np.partition(-found[:, 0], self.keep)[self.keep])
        self.found = found[found[:, 0] > self.floor]


def _shared(
    best_in: Callable[[Indices, Run], Floats], shards: list[Indices], keep: int, run: Run
) -> Floats:
    """Processes can only add up arrays, so each shard fills its own part of one."""
    assert run.share is not None
    finished = 0.0

    def report(fraction: float) -> None:
        nonlocal finished
        run.report(finished := fraction)

    def compute(shard: int) -> Floats:
        within = replace(run, report=lambda done: run.report(min(finished + done / len(shards), 1)))
        found, parts = best_in(shards[shard], within), np.zeros((len(shards), keep, 3))
        parts[shard, : len(found)] = found
        return parts

    best = _Best(keep)
    best.add(run.share(run.key, len(shards), compute, report).reshape(-1, 3))
    return best.found


def _scan(planes: _Planes, owners: Indices, first: int, overall: _Best) -> Floats:
    """A band of views against all later ones. One more than is kept shows where ties begin."""
    best, scores = _Best(overall.keep), np.empty((BLOCK_VIEWS, BLOCK_OTHERS), np.float32)
    for start in range(first, len(owners), BLOCK_OTHERS):
        ours, theirs = owners[first : first + BLOCK_VIEWS], owners[start : start + BLOCK_OTHERS]
        _score_block(planes, first, len(ours), start, len(theirs), scores)
        block = scores[: len(ours), : len(theirs)]
        passes = block > max(best.floor, overall.floor)
        if ours[-1] >= theirs[0]:
            passes &= ours[:, None] < theirs
        a, b = np.divmod(np.flatnonzero(passes), len(theirs))
        if len(a):
            best.add(np.column_stack([block[a, b], ours[a], theirs[b]]))
    return np.concatenate([best.found, [[best.floor, 0, 0]]])


def _views(bins: Bins, categorical: Flags) -> tuple[Indices, NDArray[np.uint8]]:
    """Each view's feature, and for each bin its plane: 1, 2, or 0 for neither.

    A number has one view, its thirds. A category has one for every two levels after the commonest.
    The largest set is the one with no plane, and so takes the missing cells too.
    """
    widths, places = bins.widths, np.arange(MOST_BINS)
    counts = np.where(categorical, np.maximum(widths // 2, 1), 1)
    owners = np.arange(len(widths)).repeat(counts)
    turns = np.arange(len(owners)) - (counts.cumsum() - counts)[owners]
    levels = places - 2 * turns[:, None]
    thirds = np.where(widths[:, None] <= 3, places, 3 * mid_ranks(bins.counts)).astype(np.intp)
    thirds = np.minimum(thirds, 2)
    sizes = (bins.counts[:, None] @ (thirds[:, :, None] == np.arange(3)))[:, 0]
    thirds = (thirds - sizes.argmax(axis=1, keepdims=True)) % 3
    members = np.where(categorical[owners, None], levels * (levels <= 2), thirds[owners])
    return owners, np.maximum(members, 0).astype(np.uint8)


def _pack(
    bins: Bins, owners: Indices, members: NDArray[np.uint8], strata: list[Indices]
) -> _Planes:
    sizes = np.array([len(places) for places in strata])
    ends = (-(-sizes // WORD)).cumsum()
    n_tiles = -(-len(owners) // LANES)
    bits = aligned((n_tiles, int(ends[-1]), 2, LANES), np.uint64)
    bits[:] = 0
    terms = np.zeros((len(strata), 5, n_tiles * LANES), np.float32)
    for stratum, (places, first, end) in enumerate(zip(strata, [0, *ends], ends, strict=False)):
        _set_bits(bins.codes, owners, members, places, first, bits)
        counts = np.bitwise_count(bits[:, first:end]).sum(axis=1, dtype=np.float64)
        terms[stratum] = _terms(counts[:, 0].ravel(), counts[:, 1].ravel(), len(places))
    return _Planes(bits, ends, terms, np.sqrt(sizes / sizes.sum()).astype(np.float32))


def _terms(ones: Floats, twos: Floats, size: int) -> list[Floats]:
    first, second = (count * (1 - count / size) + SHRINKAGE for count in (ones, twos))
    shared = -ones * twos / size
    scales = size**0.25 / np.sqrt([first, second - shared**2 / first])
    return [ones / size**0.5, twos / size**0.5, scales[0], -shared / first * scales[1], scales[1]]


@kernel
def _set_bits(
    codes: Any, owners: Indices, members: Any, places: Indices, first_word: int, bits: Any
) -> None:
    for view in range(len(owners)):
        cells, planes = codes[owners[view]], members[view]
        for start in range(0, len(places), WORD):
            ones = twos = 0
            for bit in range(min(WORD, len(places) - start)):
                code = cells[places[start + bit]]
                plane = int(planes[code]) if code != MISSING else 0
                ones |= (plane & 1) << bit
                twos |= (plane >> 1) << bit
            bits[view // LANES, first_word + start // WORD, 0, view % LANES] = ones
            bits[view // LANES, first_word + start // WORD, 1, view % LANES] = twos


@kernel
def _score_block(
    planes: _Planes, first: int, height: int, start: int, width: int, scores: Any
) -> None:
    """Σ_s |z_s|² - |Σ_s weight_s z_s|², where z_s holds a stratum's four correlations as z-scores.

    That is their spread between the strata, which is chi-squared where the pair has no effect.
    """
    counts = np.empty((4, BLOCK_OTHERS), np.uint64)
    pooled = np.empty((4, BLOCK_OTHERS), np.float32)
    for view in range(first, first + height):
        row = scores[view - first]
        row[:], pooled[:] = 0, 0
        for stratum in range(len(planes.ends)):
            words = planes.ends[stratum - 1] if stratum else 0, planes.ends[stratum]
            for at in range(0, width, LANES):
                _count(planes.bits, view, (start + at) // LANES, words, counts, at)
            terms, weight = planes.terms[stratum], planes.weights[stratum]
            _add_stratum(counts, terms, view, start, width, weight, row, pooled)
        for at in range(width):
            row[at] -= pooled[0, at] ** 2 + pooled[1, at] ** 2
            row[at] -= pooled[2, at] ** 2 + pooled[3, at] ** 2


@inline
def _count(bits: Any, view: int, tile: int, words: tuple[Any, Any], counts: Any, at: int) -> None:
    n11 = n12 = n21 = n22 = zeros(bits, LANES)
    own, lane = np.uintp(view // LANES), np.uintp(view % LANES)
    for word in range(np.uintp(words[0]), np.uintp(words[1])):
        place = (tile * bits.shape[1] + np.intp(word)) * 2 * LANES
        ones, twos = load(bits, place, LANES), load(bits, place + LANES, LANES)
        one, two = bits[own, word, 0, lane], bits[own, word, 1, lane]
        n11, n12 = n11 + shared_bits(ones, one), n12 + shared_bits(twos, one)
        n21, n22 = n21 + shared_bits(ones, two), n22 + shared_bits(twos, two)
    store(counts, at, n11)
    store(counts, at + BLOCK_OTHERS, n12)
    store(counts, at + 2 * BLOCK_OTHERS, n21)
    store(counts, at + 3 * BLOCK_OTHERS, n22)


@inline
def _add_stratum(
    counts: Any, terms: Any, view: int, start: int, width: int, weight: Any, row: Any, pooled: Any
) -> None:
    """Centres the counts, and makes first our planes and then theirs orthonormal."""
    one, two = terms[0, view], terms[1, view]
    first, mixed, second = terms[2, view], terms[3, view], terms[4, view]
    for at in range(np.uintp(width)):
        other = np.uintp(start) + at
        c11 = np.float32(np.int32(counts[0, at])) - one * terms[0, other]
        c12 = np.float32(np.int32(counts[1, at])) - one * terms[1, other]
        c21 = np.float32(np.int32(counts[2, at])) - two * terms[0, other]
        c22 = np.float32(np.int32(counts[3, at])) - two * terms[1, other]
        c21, c22 = mixed * c11 + second * c21, mixed * c12 + second * c22
        c11, c12 = first * c11, first * c12
        z11, z12 = terms[2, other] * c11, terms[3, other] * c11 + terms[4, other] * c12
        z21, z22 = terms[2, other] * c21, terms[3, other] * c21 + terms[4, other] * c22
        row[at] += z11 * z11 + z12 * z12 + z21 * z21 + z22 * z22
        pooled[0, at] += weight * z11
        pooled[1, at] += weight * z12
        pooled[2, at] += weight * z21
        pooled[3, at] += weight * z22

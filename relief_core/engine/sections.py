"""Codes some features for one tile kernel. A distance is a sum of such sections."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy import uintp

from relief_core.data.table import Floats, Indices
from relief_core.engine import tiles
from relief_core.engine.dense import DenseSpace
from relief_core.engine.difference import MISSING_BYTE, holds_integers
from relief_core.engine.lanes import keep_rolled, like, load, store, summed, where, zeros
from relief_core.engine.space import padded, padded_copy
from relief_core.runtime.compiling import kernel

# Each feature rounds from its own random offset, so the errors of m features are independent, with
# mean 0. By Hoeffding, they add up to over this x sqrt(m) with a chance below 1e-18.
ERROR_PER_ROOT = 4.6
MOST_EXACT_STEPS = 4095
WORD_BITS, WORDS_IN_A_RUN = 64, 30
LANES = 16
_LANE_NUMBERS = np.arange(LANES, dtype=np.float64)


class Precision(NamedTuple):
    """The types of rounded codes and of the distances, and the longest run."""

    codes: Any
    distances: Any
    run: int


COARSE = Precision(np.uint16, np.float32, 64)
FINE = Precision(np.int32, np.float64, 64)
EXACT = Precision(np.float64, np.float64, 32)


@dataclass(frozen=True)
class Section:
    """`scale` x `scan`, over the codes that `encode` gives some rows, is a part of their distance.
    `weights[run, channel]` has the shape and the type of one row's codes."""

    scan: Callable[..., None]
    encode: Callable[[Indices], Any]
    weights: Any
    scale: float
    # How many features are rounded, and the most that one of them is off by.
    rounding: tuple[int, float] = (0, 0.0)
    # How target rows are coded, if not as the points are.
    encode_target: Callable[[Indices], Any] | None = None

    def error(self, n_known: int) -> float:
        """The most that it is off by, over this many features."""
        return self.rounding[1] * rounding_error(min(self.rounding[0], n_known))


def rounding_offsets(count: int) -> Floats:
    return np.random.default_rng(0).uniform(1e-6, 1 - 1e-6, count)


def rounding_error(count: int) -> float:
    """In codes, of the sum over so many features."""
    return float(min(count, ERROR_PER_ROOT * math.sqrt(count)))


class _Channels(NamedTuple):
    """A code is a feature's cell x `factor` + `offset`, cut short if need be; or `if_missing`."""

    feature: Indices
    factor: Floats
    offset: Floats
    if_missing: Floats


def numbers(
    space: DenseSpace, features: Indices, weights: Floats, precision: Precision
) -> list[Section]:
    """The sum of weight x |a - b|. A missing cell adds nothing, or under `weka` counts as 1/2."""
    steps, skips = space.features.steps[features], space.geometry.skips_missing
    incomplete = np.flatnonzero(space.features.incomplete[features] & skips)
    top = math.lcm(2, *np.flatnonzero(np.bincount(steps)).tolist())
    if 0 < top <= MOST_EXACT_STEPS and not np.ptp(weights):
        precision, rounds = COARSE._replace(run=min(COARSE.run, (2**16 - 1) // top)), False
    else:
        top, rounds = _top_code(precision, len(features) + len(incomplete)), True
    full, offset, scale, rounding = _quantised(weights, top, precision, rounds)
    channels = _Channels(features, full, offset, (full / 2 + offset) * (not skips))
    if not len(incomplete):
        return [_section(tiles.absolute_differences, space, channels, precision, scale, rounding)]
    # A value v becomes (v, 1 - v) and a missing one (0, 0), which is 1 away from every value.
    is_whole = precision.codes is not np.float64
    span = np.ceil(full[incomplete]) if is_whole else full[incomplete]
    mirror = features[incomplete], -full[incomplete], span + is_whole - offset[incomplete], 0 * span
    complete = _Channels._make(np.delete(part, incomplete) for part in channels)
    doubled = _Channels._make(
        np.concatenate([part[incomplete], other])
        for part, other in zip(channels, mirror, strict=True)
    )
    make = partial(_section, tiles.absolute_differences, space, precision=precision)
    sections = [make(complete, scale=scale)] if len(complete.feature) else []
    sections.append(make(doubled, scale=scale / 2, rounding=rounding))
    if not np.ptp(span):
        return [*sections, one_missing(space, features[incomplete], -span[0] * scale / 2)]
    lone = _Channels(features[incomplete], 0 * span, 0 * span, span)
    return [*sections, make(lone, scale=-scale / 2)]


def categories(
    space: DenseSpace, features: Indices, weights: Floats, precision: Precision, flags: bool = False
) -> Section:
    """The sum of the weights where a != b. Missing is a level; with `flags`, all else is one."""
    missing_code = space.features.steps[features].astype(np.float64) + 1
    rounds = bool(np.ptp(weights))
    if not rounds:
        precision = COARSE
    if missing_code.max() >= 2**16 and precision.codes is np.uint16:
        precision = FINE
    top = _top_code(precision, len(features)) if rounds else 1
    full, offset, scale, rounding = _quantised(weights, top, precision, rounds)
    channels = _Channels(features, 0 * full + (not flags), 0 * full, missing_code)
    return _section(tiles.mismatches, space, channels, precision, scale, rounding, full + offset)


def squares(
    space: DenseSpace, features: Indices, weights: Floats, lengths: Floats | None, dtype: Any
) -> Section:
    """The sum of weight x diff^2 where both are known, between rows divided by `lengths`.

    Categories may be among the features only where cells are missing.
    """
    # Doubled, no rounding brings two categories under the cap.
    factor = np.sqrt(weights) * (1 + space.features.categorical[features])
    precision = Precision(dtype, dtype, COARSE.run)
    channels = _Channels(
        features, factor, -space.features.centre[features] * factor, factor * np.nan
    )
    scan = tiles.known_squares if space.geometry.skips_missing else tiles.squares
    return _section(scan, space, channels, precision, 1.0, weights=weights, lengths=lengths)


def cosine_sums(space: DenseSpace, weights: Floats, dtype: Any) -> list[Section]:
    """The sums of weight x ab, aa and bb, measured from the centre, where both are known."""
    features, factor = np.arange(space.n_features), np.sqrt(weights)
    none, precision = np.zeros(len(features)), Precision(dtype, dtype, COARSE.run)
    values, known = (
        _section(tiles.products, space, _Channels(features, *line, none), precision, 1.0)
        for line in [(factor, -space.features.centre * factor), (none, none + 1)]
    )
    squared = replace(values, encode=lambda rows: np.square(values.encode(rows)))
    return [
        values,
        replace(known, encode_target=squared.encode),
        replace(squared, encode_target=known.encode),
    ]


def genotypes(space: DenseSpace, features: Indices, weight: float) -> Section:
    """`numbers` of at most two steps, as a bit for each half of the range."""
    sizes = space.cell_sizes[features]
    lower, upper = ((share / sizes).astype(space.cells.dtype) for share in (0.25, 0.75))
    skips = space.geometry.skips_missing

    def planes(cells: Any) -> list[Any]:
        return [cells > lower, cells > upper, *([~space.is_missing(cells)] if skips else [])]

    scan = tiles.known_differing_bits if skips else tiles.differing_bits
    return _bits(scan, space, features, planes, weight / 2)


def few_levels(space: DenseSpace, features: Indices, weight: float) -> Section:
    """`categories`, as a bit for each level. A missing cell has none, so is 1/2 from each."""
    levels = range(space.features.steps[features].max() + 1)
    return _bits(
        tiles.differing_bits, space, features, lambda x: [x == code for code in levels], weight / 2
    )


def one_missing(space: DenseSpace, features: Indices, weight: float) -> Section:
    """`weight` for each feature that just one of two rows has."""
    return _bits(tiles.differing_bits, space, features, lambda x: [space.is_missing(x)], weight)


def both_known(space: DenseSpace, features: Indices, weight: float) -> Section:
    return _bits(tiles.common_bits, space, features, lambda x: [~space.is_missing(x)], weight)


def _runs(n_channels: int, longest: int) -> tuple[int, int]:
    """How many runs there are, and their length."""
    count = math.ceil(n_channels / longest)
    return count, math.ceil(n_channels / count)


def _top_code(precision: Precision, n_channels: int) -> int:
    if precision.codes is np.float64:
        return 1
    return int(np.iinfo(precision.codes).max) // min(n_channels, precision.run)


def _quantised(
    weights: Floats, top: int, precision: Precision, rounds: bool
) -> tuple[Floats, Floats, float, tuple[int, float]]:
    """Each weight in codes and the offset to round it from; one code's size; and the `rounding`."""
    count, scale = len(weights), float(weights.max()) / top
    full = weights / weights.max() * top
    if precision.codes is np.float64 or not rounds:
        return full, np.full(count, 0.5 * (precision.codes is not np.float64)), scale, (0, 0.0)
    return full, rounding_offsets(count), scale, (count, scale)


def _section(
    scan: Callable[..., None],
    space: DenseSpace,
    channels: _Channels,
    precision: Precision,
    scale: float,
    rounding: tuple[int, float] = (0, 0.0),
    weights: Floats | None = None,
    lengths: Floats | None = None,
) -> Section:
    count = len(channels.feature)
    n_runs, length = _runs(count, precision.run)
    by_run = np.zeros((n_runs, length + 1), precision.codes)
    by_run[:, :-1].flat[:count] = 1 if weights is None else weights
    feature, factor, *others = channels
    channels = _Channels(feature, *map(padded_copy, [factor * space.cell_sizes[feature], *others]))
    in_order = bool((feature == np.arange(count)).all())

    def encode(rows: Indices) -> Any:
        codes = padded((len(rows), *by_run.shape), by_run.dtype)
        chosen = padded((0 if in_order else count,), space.cells.dtype)
        row_factors = np.ones(len(rows)) if lengths is None else 1 / lengths[rows]
        _encode(space.cells, rows, row_factors, channels, chosen, codes)
        return codes

    return Section(scan, encode, by_run, scale, rounding)


def _bits(
    scan: Callable[..., None],
    space: DenseSpace,
    features: Indices,
    planes: Callable[[Any], Sequence[Any]],
    scale: float,
) -> Section:
    """`planes` gives some flags for each stored cell. Their words alternate."""
    n_planes, n_words = len(planes(space.cells[0, features])), -(-len(features) // WORD_BITS)
    n_runs, length = _runs(n_words, WORDS_IN_A_RUN // n_planes)

    def encode(rows: Indices) -> Any:
        cells = space.cells[rows]
        if len(features) < space.n_features:
            cells = cells.take(features, axis=1)
        codes = np.zeros((len(rows), n_runs, length * n_planes + 1), np.uint64)
        octets = np.zeros((len(rows), n_runs * length * 8), np.uint8)
        for plane, flags in enumerate(planes(cells)):
            octets[:, : -(-len(features) // 8)] = np.packbits(flags, axis=1)
            codes[:, :, plane:-1:n_planes] = octets.view(np.uint64).reshape(-1, n_runs, length)
        return codes

    return Section(scan, encode, np.zeros((n_runs, length * n_planes + 1), np.uint64), scale)


@kernel
def _encode(
    cells: Any, rows: Indices, row_factors: Floats, channels: _Channels, chosen: Any, out: Any
) -> None:
    """`chosen` is room for one row's cells, unless the channels are the features in order."""
    feature, factor, offset, if_missing = channels
    n_runs, length = out.shape[1], out.shape[2] - 1
    for q in range(len(rows)):
        values = cells[rows[q]]
        for c in range(len(chosen)):
            keep_rolled()
            chosen[c] = values[uintp(feature[c])]
        values = chosen if len(chosen) else values
        for run in range(n_runs):
            count, total = min(length, len(feature) - run * length), zeros(out, LANES)
            for c in range(0, length, LANES):
                keep_rolled()
                at = min(run * length + c, len(feature))
                stored = like(factor, load(values, at, LANES))
                code = (stored * load(factor, at, LANES) + load(offset, at, LANES)) * row_factors[q]
                is_missing = stored == MISSING_BYTE if holds_integers(cells) else stored != stored
                code = where(is_missing, load(if_missing, at, LANES), code)
                codes = like(out, where(load(_LANE_NUMBERS, 0, LANES) < count - c, code, 0.0))
                store(out, (q * n_runs + run) * (length + 1) + c, codes)
                total += codes
            out[q, run, length] = summed(total)

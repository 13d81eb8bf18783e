"""Predicts each row's target from the other rows, each weighted by exp(-distance).

The same pass tries a lane of candidate features in the distance. Trials read a sample of the
neighbours, drawn in proportion to their weights and reweighted to stand for them all.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import uintp
from numpy.typing import NDArray

from relief_core.data.table import Floats, Indices
from relief_core.engine.capped import FULL_DIFF, TILE, measure
from relief_core.engine.lanes import bitmask, load, lowest_bit, store, zeros
from relief_core.runtime.compiling import inline, kernel

# A candidate's full diff adds one of these to a distance: powers 1, 3 and 8 of one exponential.
SHARPNESS = np.array([2.4, 7.2, 19.2])
# Every distance is tried at two scales, powers 2 and 3 of one exponential. Trials take the first,
# since a candidate may pay only if the features before it count for less.
SCALES = (0.8, 1.2)
# A feature's whole-number factor is its sharpness times this.
FACTOR_UNIT = 4
LANES, TRIAL_LANES = 8, 16
SAMPLED_NEIGHBOURS, MOST_TRIAL_ROWS = 48, 2_000
# A prediction leans toward the mean as if this many more neighbours had the mean as their target.
PRIOR_ROWS = 0.6
_GOLDEN_RATIO = (1 + 5**0.5) / 2
_FAR = np.float32(1e9)

Singles = NDArray[np.float32]


class LabelledRows(NamedTuple):
    """Rows in order of output, where output c runs from `starts[c]` to the next start.

    A row's target is `values[row]` in its own output and 0 in the others: classes are one-hot,
    and a number is one output. Rows whose `units` differ by at most `reach` never meet.
    """

    starts: Indices
    values: Singles
    means: Singles
    units: Singles
    reach: np.float32
    dependent: bool
    # Evenly spread from 0 to 1 over any stretch, so a sample takes its share of every target.
    thresholds: Singles
    # Rows of rare classes each tell more, so are drawn more often.
    boosts: Singles


def label_rows(outputs: Indices, values: Floats, units: Indices, reach: int) -> LabelledRows:
    """`outputs` must rise, and skip no number."""
    n_rows, sizes = len(values), np.bincount(outputs)
    return LabelledRows(
        starts=np.concatenate([[0], sizes.cumsum()]),
        values=values.astype(np.float32),
        means=(np.bincount(outputs, values) / n_rows).astype(np.float32),
        units=units.astype(np.float32),
        reach=np.float32(reach),
        dependent=bool(reach or np.bincount(units).max() > 1),
        thresholds=(np.arange(1, 2 * n_rows + TILE) * _GOLDEN_RATIO % 1).astype(np.float32),
        boosts=np.pad(sizes[outputs] ** -0.5, (0, TILE)).astype(np.float32),
    )


class _Drawn(NamedTuple):
    """One row's sample, each with its weight and the weight that it stands for."""

    rows: Indices
    weights: Singles
    stands_for: Singles
    # Where each output's rows begin.
    starts: Indices


@kernel
def predict(
    rows: LabelledRows, tiles: Any, factors: Any, candidates: Singles, queries: Indices
) -> tuple[Floats, Floats]:
    """Predictions by query, scale and output; and the trials' squared errors by sharpness and lane.

    `candidates` holds codes by row and lane. If it is empty, nothing is tried.
    """
    n_rows, n_outputs = len(rows.values), len(rows.means)
    predictions = np.empty((len(queries), len(SCALES), n_outputs))
    errors, roots = np.zeros((len(SHARPNESS), TRIAL_LANES)), np.empty(len(tiles) * TILE, np.float32)
    drawn = _Drawn(
        np.empty(n_rows, np.intp),
        np.empty(n_rows, np.float32),
        np.empty(n_rows, np.float32),
        np.empty(n_outputs + 1, np.intp),
    )
    stride = (n_rows - 1) // MOST_TRIAL_ROWS + 1
    for q, row in enumerate(queries):
        measure(tiles, factors, row, 0, len(tiles), roots)
        _weigh(rows, row, roots)
        boosted = _predict_row(rows, roots, predictions[q])
        if len(candidates) and row % stride == 0:
            _draw(rows, row, roots, boosted, drawn)
            for lane in range(0, TRIAL_LANES, LANES):
                _try_lanes(rows, row, drawn, candidates, lane, errors)
    return predictions, errors * stride


@inline
def _decay(x: Any) -> Any:
    """exp(-x), as (1 - x/16)^16. The floor keeps its powers from becoming slow denormals."""
    power = max(x * np.float32(-1 / 16) + np.float32(1), np.float32(0.6))
    for _ in range(4):
        power = power * power
    return power


@inline
def _weigh(rows: LabelledRows, row: int, cells: Singles) -> None:
    """Turns distances into the roots whose squares and cubes are weights. The largest is 1."""
    units, own, nearest = rows.units, rows.units[row], np.int32(_FAR)
    cells[row] = _FAR
    for other in range(uintp(len(units) * rows.dependent)):
        cells[other] = cells[other] if abs(units[other] - own) > rows.reach else _FAR
    # Whole numbers have a minimum that the compiler may take in any order.
    for other in range(uintp(len(units))):
        nearest = min(nearest, np.int32(cells[other]))
    scale = np.float32(SCALES[0] / 2 / FACTOR_UNIT / FULL_DIFF)
    shift = np.float32(nearest) * scale
    for other in range(uintp(len(units))):
        root = _decay(cells[other] * scale - shift)
        cells[other] = root if cells[other] < _FAR else np.float32(0)


@inline
def _predict_row(rows: LabelledRows, roots: Singles, out: Floats) -> float:
    """Returns the total of the boosted weights at the first scale."""
    wide_mass = wide_squares = narrow_mass = narrow_squares = boosted = np.float32(1e-18)
    for output in range(len(rows.means)):
        wide_total = narrow_total = np.float32(0)
        before = wide_mass
        for other in range(uintp(rows.starts[output]), uintp(rows.starts[output + 1])):
            wide = roots[other] * roots[other]
            narrow = wide * roots[other]
            wide_total += wide * rows.values[other]
            narrow_total += narrow * rows.values[other]
            wide_mass, wide_squares = wide_mass + wide, wide_squares + wide * wide
            narrow_mass, narrow_squares = narrow_mass + narrow, narrow_squares + narrow * narrow
        out[0, output], out[1, output] = wide_total, narrow_total
        boosted += (wide_mass - before) * rows.boosts[rows.starts[output]]
    for at, (mass, squares) in enumerate(
        ((wide_mass, wide_squares), (narrow_mass, narrow_squares))
    ):
        a, b = _shrinkage(mass, squares)
        for output in range(len(rows.means)):
            out[at, output] = a * out[at, output] + b * rows.means[output]
    return float(boosted)


@inline
def _shrinkage(mass: Any, squares: Any) -> tuple[Any, Any]:
    """With S the weighted sum of the targets, the prediction is a S + b mean."""
    a = mass / (mass * mass + squares * PRIOR_ROWS + 1e-30)
    return a, 1.0 - a * mass


@inline
def _draw(rows: LabelledRows, row: int, roots: Singles, boosted: float, drawn: _Drawn) -> None:
    # Chances stop at 1, and this pass hands on what that leaves over.
    scale, expected = np.float32(SAMPLED_NEIGHBOURS / boosted), np.float32(1e-18)
    if scale * rows.boosts[row] > 1:
        for other in range(uintp(len(rows.values))):
            chance = roots[other] * roots[other] * rows.boosts[other] * scale
            expected += min(chance, np.float32(1))
        scale *= np.float32(SAMPLED_NEIGHBOURS / expected)

    count, offset = 0, row * 7919 % len(rows.values)
    for first in range(0, len(roots), TILE):
        root = load(roots, first, TILE)
        chances = root * root * load(rows.boosts, first, TILE) * scale
        word = bitmask(chances > load(rows.thresholds, offset + first, TILE))
        while word:
            drawn.rows[uintp(count)], count = first + lowest_bit(word), count + 1
            word &= word - 1
    output = 0
    for at in range(count):
        other = drawn.rows[uintp(at)]
        while other >= rows.starts[uintp(output)]:
            drawn.starts[uintp(output)], output = at, output + 1
        drawn.weights[uintp(at)] = weight = roots[uintp(other)] * roots[uintp(other)]
        drawn.stands_for[uintp(at)] = max(weight, 1 / (rows.boosts[uintp(other)] * scale))
    for rest in range(output, len(rows.starts)):
        drawn.starts[rest] = count


@inline
def _try_lanes(
    rows: LabelledRows, row: int, drawn: _Drawn, candidates: Singles, lane: int, errors: Floats
) -> None:
    """Adds the row's squared error with some candidates, at each sharpness.

    That needs only S.S, S.mean and S.target, whatever the number of classes.
    """
    own, zero = load(candidates, row * TRIAL_LANES + lane, LANES), zeros(candidates, LANES)
    mass = squares = with_itself = with_mean = with_target = nothing = zero, zero, zero
    mean_mean = mean_target = np.float32(0)
    for output in range(len(rows.means)):
        mean, is_own = rows.means[output], rows.starts[output] <= row < rows.starts[output + 1]
        target = rows.values[row] if is_own else np.float32(0)
        mean_mean, mean_target = mean_mean + mean * mean, mean_target + mean * target
        sums = nothing
        for at in range(uintp(drawn.starts[output]), uintp(drawn.starts[output + 1])):
            other, stands_for = drawn.rows[at], drawn.stands_for[at]
            diff = min(abs(own - load(candidates, other * TRIAL_LANES + lane, zero)), FULL_DIFF)
            soft = _decay(diff * np.float32(SHARPNESS[0] / FULL_DIFF))
            square = soft * soft
            near = soft, square * soft, square * square * (square * square)
            mass = _add(mass, near, stands_for)
            sums = _add(sums, near, stands_for * rows.values[uintp(other)])
            squares = _add(squares, _squared(near), stands_for * drawn.weights[at])
        with_itself = _add(with_itself, _squared(sums), np.float32(1))
        with_mean, with_target = _add(with_mean, sums, mean), _add(with_target, sums, target)
    for sharp in range(len(SHARPNESS)):
        a, b = _shrinkage(mass[sharp], squares[sharp])
        error = a * (a * with_itself[sharp] + (b * with_mean[sharp] - with_target[sharp]) * 2)
        error += b * (b * mean_mean - 2 * mean_target) + rows.values[row] * rows.values[row]
        at = sharp * TRIAL_LANES + lane
        store(errors, at, load(errors, at, LANES) + error)


@inline
def _add(totals: Any, terms: Any, factor: Any) -> Any:
    first, second, third = totals
    return first + terms[0] * factor, second + terms[1] * factor, third + terms[2] * factor


@inline
def _squared(terms: Any) -> Any:
    return terms[0] * terms[0], terms[1] * terms[1], terms[2] * terms[2]

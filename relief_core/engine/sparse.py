"""A space for sparse tables, whose work grows with the stored cells and not with the width."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy import uintp

from relief_core.data.table import Floats, Indices
from relief_core.engine.difference import (
    MANHATTAN,
    NOTHING,
    Geometry,
    difference,
    distance_from,
    distance_terms,
    plain_difference,
)
from relief_core.engine.duplicates import Fingerprints, cell_hash
from relief_core.engine.space import Pairs, Space
from relief_core.runtime.compiling import inline, kernel


class _Compressed(NamedTuple):
    """The scaled values that differ from their feature's origin, by row or by column."""

    starts: Indices
    indices: Indices
    values: Floats


@dataclass(frozen=True)
class SparseSpace(Space):
    """`cells` is a CSR array of each cell's offset from `origin`, the scaled value of zero."""

    origin: Floats

    @cached_property
    def _by_row(self) -> _Compressed:
        features = self.cells.indices.astype(np.intp)
        values = self.cells.data + self.origin[features]
        return _Compressed(self.cells.indptr.astype(np.intp), features, values)

    @cached_property
    def _by_column(self) -> _Compressed:
        cells = self.cells.tocsc()
        values = cells.data + self.origin.repeat(np.diff(cells.indptr))
        return _Compressed(cells.indptr.astype(np.intp), cells.indices.astype(np.intp), values)

    @cached_property
    def _from_origin(self) -> Floats:
        return _terms_from_origin(self._by_row, self.origin, self.geometry)

    def dense(self, rows: Indices) -> Floats:
        return np.asarray(self.cells[rows].toarray() + self.origin)

    def take(self, rows: Indices) -> Self:
        return replace(self, cells=self.cells[rows])

    def select(self, features: Indices) -> Self:
        chosen = self.features.select(features)
        cells, origin = self.cells[:, features], self.origin[features]
        return replace(self, features=chosen, cells=cells, origin=origin)

    def distances(self, rows: Indices, others: Indices) -> Floats:
        lists = self._by_row, self._by_column
        return _distances(*lists, self.origin, self._from_origin, self.geometry, rows, others)

    def _fingerprints(self) -> Fingerprints:
        return _hash_rows(self._by_row)

    def _add_differences(self, pairs: Pairs, factors: Floats, as_means: bool) -> Floats:
        return _add_groups(self._by_row, self.origin, pairs, factors, as_means, self.geometry)


@kernel
def _hash_rows(rows: _Compressed) -> Fingerprints:
    hashes = np.zeros(len(rows.starts) - 1, np.uint64)
    for row in range(len(hashes)):
        for at in range(rows.starts[row], rows.starts[row + 1]):
            hashes[row] += cell_hash(rows.values[at], rows.indices[at])
    return hashes


@inline
def _terms(a: float, b: float, f: int, geometry: Geometry) -> tuple[float, float, float]:
    share, unit, centre = geometry.share[f], geometry.unit[f], geometry.centre[f]
    return distance_terms(a, b, share, unit, centre, geometry.unknown[f], geometry)


@inline
def _add_change(totals: Floats, row: Any, new: Any, old: Any) -> None:
    for term in range(3):
        totals[row, term] += new[term] - old[term]


@kernel
def _terms_from_origin(rows: _Compressed, origin: Floats, geometry: Geometry) -> Floats:
    """The distance terms between a row of zeros and every row; last, between two rows of zeros."""
    n_rows = len(rows.starts) - 1
    totals = np.zeros((n_rows + 1, 3))
    for f in range(len(origin)):
        _add_change(totals, n_rows, _terms(origin[f], origin[f], f, geometry), (0.0, 0.0, 0.0))
    for row in range(n_rows):
        for term in range(3):
            totals[row, term] = totals[n_rows, term]
        for at in range(rows.starts[row], rows.starts[row + 1]):
            f = rows.indices[at]
            stored = _terms(origin[f], rows.values[at], f, geometry)
            _add_change(totals, row, stored, _terms(origin[f], origin[f], f, geometry))
    return totals


@kernel
def _distances(
    by_row: _Compressed,
    by_column: _Compressed,
    origin: Floats,
    from_origin: Floats,
    geometry: Geometry,
    rows: Indices,
    others: Indices,
) -> Floats:
    """Starts from a target row of zeros, and corrects for each cell that the target stores."""
    out, totals = np.empty((len(rows), len(others))), np.zeros(from_origin.shape)
    complete = not (geometry.skips_missing or geometry.guesses_missing)
    plain = complete and geometry.metric == MANHATTAN
    for q, row in enumerate(rows):
        for at in range(by_row.starts[row], by_row.starts[row + 1]):
            f, own = by_row.indices[at], by_row.values[at]
            zero, share = origin[f], geometry.weight[f]
            to_zero, zeros = _terms(own, zero, f, geometry), _terms(zero, zero, f, geometry)
            _add_change(totals, -1, to_zero, zeros)
            for entry in range(uintp(by_column.starts[f]), uintp(by_column.starts[f + 1])):
                other, value = uintp(by_column.indices[entry]), by_column.values[entry]
                if plain:
                    change = plain_difference(own, value) - plain_difference(zero, value)
                    totals[other, 0] += share * change - to_zero[0]
                else:
                    _add_change(totals, other, _terms(own, value, f, geometry), to_zero)
                    _add_change(totals, other, zeros, _terms(zero, value, f, geometry))
        common = totals[-1, 0], totals[-1, 1], totals[-1, 2]
        for column in range(len(others)):
            other = uintp(others[column])
            total = from_origin[other, 0] + totals[other, 0] + common[0]
            if not plain:
                total = distance_from(
                    # A root would blow up what rounding leaves of a zero.
                    total if abs(total) > NOTHING * (0.1 + from_origin[other, 0]) else 0.0,
                    from_origin[other, 1] + totals[other, 1] + common[1],
                    from_origin[other, 2] + totals[other, 2] + common[2],
                    geometry.metric,
                )
            out[q, column] = total
        totals.fill(0)
    return out


@inline
def _tally(
    tally: Floats, f: int, own: float, other: float, weight: float, geometry: Geometry
) -> None:
    diff = difference(own, other, geometry.unknown[f], geometry.guesses_missing)
    if diff == diff:
        tally[f, 0] += weight * (diff * diff if geometry.squares else diff)
        tally[f, 1] += weight


@inline
def _weight_of_zeros(rows: _Compressed, pairs: Pairs, group: int, f: int) -> float:
    weight = 0.0
    for pair in range(pairs.starts[group], pairs.starts[group + 1]):
        neighbour, is_stored = pairs.neighbours[pair], False
        for at in range(rows.starts[neighbour], rows.starts[neighbour + 1]):
            is_stored |= rows.indices[at] == f
        weight += 0.0 if is_stored else pairs.weights[pair]
    return weight


@kernel
def _add_groups(
    rows: _Compressed,
    origin: Floats,
    pairs: Pairs,
    factors: Floats,
    as_means: bool,
    geometry: Geometry,
) -> Floats:
    """Visits only the features that some row of a group stores. The others differ by 0."""
    width = len(origin)
    sums, own, touched = np.zeros((2, width)), origin.copy(), np.empty(width, np.intp)
    # Per feature: weight x diff, weight where known, and stored neighbours' weight and number.
    tally, visited_by = np.zeros((width, 4)), np.zeros(width, np.intp)
    all_weight = 0.0
    for group, target in enumerate(pairs.targets):
        first, stop = pairs.starts[group], pairs.starts[group + 1]
        count, weight = 0, 0.0
        for at in range(rows.starts[target], rows.starts[target + 1]):
            f = rows.indices[at]
            own[f], visited_by[f], touched[count] = rows.values[at], group + 1, f
            count += 1
        for pair in range(first, stop):
            neighbour = pairs.neighbours[pair]
            weight += pairs.weights[pair]
            for at in range(rows.starts[neighbour], rows.starts[neighbour + 1]):
                f = rows.indices[at]
                if visited_by[f] != group + 1:
                    visited_by[f], touched[count] = group + 1, f
                    count += 1
                _tally(tally, f, own[f], rows.values[at], pairs.weights[pair], geometry)
                tally[f, 2] += pairs.weights[pair]
                tally[f, 3] += 1
        for f in touched[:count]:
            if tally[f, 3] < stop - first:
                rest = weight - tally[f, 2]
                # Under `sigma` a mean may rest on weights that this subtraction loses.
                if rest < 1e-6 * weight:
                    rest = _weight_of_zeros(rows, pairs, group, f)
                _tally(tally, f, own[f], origin[f], rest, geometry)
            if not as_means:
                sums[0, f] += factors[group] * tally[f, 0]
                sums[1, f] += factors[group] * (tally[f, 1] - weight)
            elif tally[f, 1] > 0:
                sums[0, f] += factors[group] * tally[f, 0] / tally[f, 1]
            own[f] = origin[f]
            tally[f, 0] = tally[f, 1] = tally[f, 2] = tally[f, 3] = 0
        all_weight += factors[group] * weight
    for f in range(width):
        known = sums[1, f] + all_weight
        sums[1, f] = known if known > 1e-12 * all_weight else 0
    return sums

"""A table in memory, whatever it was read from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from relief_core.data.packed import take_columns, take_rows
from relief_core.errors import unknown_column

ColumnType: TypeAlias = Literal["numeric", "categorical"]
TimeKind: TypeAlias = Literal["date", "datetime", "time"]
Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Flags: TypeAlias = NDArray[np.bool_]

SECONDS_PER_DAY = 86_400


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """Division in which a term whose denominator is 0 is 0."""
    return numerator / np.where(denominator == 0, np.inf, denominator)


@dataclass(frozen=True)
class Table:
    """Named columns in one matrix, which is never written to and may be memory-mapped.

    `values` is a numpy array of any real dtype and order, a scipy CSC array, or for wide tables of
    genotypes a `PackedMatrix`. NaN and infinity are missing cells. A column listed in `levels` is
    categorical: it holds positions in its list of labels. One listed in `times` holds seconds
    since 1970 in UTC, or since midnight. The `annotations` say who or what a row is, and are
    scored only on request.
    """

    names: Sequence[str]
    values: Any
    levels: Mapping[int, Sequence[str]] = field(default_factory=dict)
    times: Mapping[int, TimeKind] = field(default_factory=dict)
    annotations: frozenset[str] = frozenset()

    @property
    def n_rows(self) -> int:
        return int(self.values.shape[0])

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    def position(self, name: str, role: str) -> int:
        """Where the column is. `role` is the request field that named it, for the error."""
        if name not in self.positions:
            raise unknown_column(name, self.names, role)
        return self.positions[name]

    def type_of(self, position: int) -> ColumnType:
        return "categorical" if position in self.levels else "numeric"

    def column(self, position: int) -> Floats:
        """A float64 copy of one column, with NaN for every missing cell."""
        return self.dense([position])[:, 0]

    def dense(self, positions: Sequence[int] | Indices) -> Floats:
        """A float64 copy of some columns, with NaN for every missing cell."""
        chosen = self.values[:, np.asarray(positions, dtype=np.intp)]
        cells = np.asarray(chosen.toarray() if sparse.issparse(chosen) else chosen, np.float64)
        cells[np.isinf(cells)] = np.nan
        return cells

    def take_rows(self, rows: Indices) -> "Table":
        return replace(self, values=take_rows(self.values, rows))

    def take_columns(self, positions: Sequence[int] | Indices) -> "Table":
        return Table(
            [self.names[position] for position in positions],
            take_columns(self.values, np.asarray(positions, dtype=np.intp)),
            {new: self.levels[old] for new, old in enumerate(positions) if old in self.levels},
            {new: self.times[old] for new, old in enumerate(positions) if old in self.times},
            self.annotations,
        )

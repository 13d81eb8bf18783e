"""Genotypes at a byte a cell, though some are missing and a few other columns stand among them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

MISSING = -128


@dataclass(frozen=True, eq=False)
class PackedMatrix:
    """Indexes like a read-only array of floats, with NaN for a missing cell."""

    codes: NDArray[np.int8]
    """Column-major. Each is the cell itself or `MISSING`, and means nothing in a wide column."""
    wide_positions: NDArray[np.intp]
    """The columns whose cells do not fit a byte."""
    wide: NDArray[Any]
    """Rows by those columns."""
    rows: NDArray[np.intp] | None = None
    """The rows of `codes` that are in use, if not all: a copy could take gigabytes."""

    @classmethod
    def of(cls, values: Any) -> "PackedMatrix":
        """Any dense matrix, packed so that every row of `codes` is in use."""
        if isinstance(values, PackedMatrix):
            if values.rows is None:
                return values
            return replace(values, codes=take_rows(values.codes, values.rows), rows=None)
        if values.dtype == np.int8:
            codes, fits = np.asfortranarray(values), values.min(axis=0) != MISSING
        else:
            with np.errstate(invalid="ignore"):
                codes = values.astype(np.int8, order="F")
            missing = ~np.isfinite(values)
            fits = ((codes == values) & (codes != MISSING) | missing).all(axis=0)
            codes[missing] = MISSING
        return cls(codes, np.flatnonzero(~fits), values[:, ~fits])

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self), self.codes.shape[1]

    @property
    def size(self) -> int:
        return len(self) * self.shape[1]

    @property
    def flags(self) -> Any:
        return self.codes.flags

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.result_type(np.float32, self.wide)

    def __len__(self) -> int:
        return len(self.wide)

    def __getitem__(self, key: Any) -> NDArray[Any]:
        rows, columns = key if isinstance(key, tuple) else (key, slice(None))
        stored = rows if self.rows is None else self.rows[rows]
        if stored is not rows and isinstance(rows, slice) and np.ndim(columns):
            stored = stored[:, None]
        codes, slots = self.codes[stored, columns], self.slots[columns]
        cells = np.array(codes, self.dtype)
        np.copyto(cells, np.nan, where=codes == MISSING)
        if isinstance(columns, slice):
            cells[..., slots >= 0] = self.wide[rows][..., slots[slots >= 0]]
        elif (slots >= 0).any():
            np.copyto(cells, self.wide[rows, slots], where=slots >= 0)
        return cells

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self[:], dtype)

    @cached_property
    def slots(self) -> NDArray[np.intp]:
        """For each column, its position in `wide`, or -1."""
        slots = np.full(self.shape[1], -1)
        slots[self.wide_positions] = np.arange(len(self.wide_positions))
        return slots


def take_rows(values: Any, rows: NDArray[np.intp]) -> Any:
    """Some rows of any matrix. A packed one stays packed, and a column-major one stays so."""
    if isinstance(values, PackedMatrix):
        in_use = np.arange(len(values)) if values.rows is None else values.rows
        return replace(values, wide=values.wide[rows], rows=in_use[rows])
    if isinstance(values, np.ndarray) and values.flags.f_contiguous:
        return np.take(values.T, np.arange(len(values))[rows], axis=1).T
    return values[rows]


def take_columns(values: Any, positions: NDArray[np.intp]) -> Any:
    if not isinstance(values, PackedMatrix):
        return values[:, positions]
    slots = values.slots[positions]
    wide = values.wide[:, slots[slots >= 0]]
    return PackedMatrix(values.codes.T[positions].T, np.flatnonzero(slots >= 0), wide, values.rows)

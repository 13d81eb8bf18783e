"""Matrices in the least memory that loses nothing: a genotype takes one byte and not eight."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from relief_core.data.packed import PackedMatrix
from relief_core.runtime.run import Run

Matrix: TypeAlias = NDArray[Any]

# From here on, float64 skips whole numbers.
EXACT_WHOLE_NUMBERS = 2**53
_NARROW = (np.int8, np.int16, np.float32)
_GLANCE = 64
_THREADED_CELLS = 2**17
# Packing pays in a table of this many columns, of which at most this share need over a byte.
_FEWEST_PACKED_COLUMNS = 1_000
_MOST_WIDE_SHARE = 1 / 8


def narrowed(values: Matrix) -> Matrix:
    """The same values in the same memory order, as int8, int16, float32 or float64."""
    glance = values[(slice(_GLANCE),) * values.ndim]
    for dtype in _NARROW:
        if values.dtype == dtype:
            return values
        if _exactly(glance, dtype) is not None and (cast := _exactly(values, dtype)) is not None:
            return cast
    return values.astype(np.float64, copy=False)


def _exactly(values: Matrix, dtype: type[np.generic]) -> Matrix | None:
    with np.errstate(invalid="ignore", over="ignore"):
        cast = values.astype(dtype)
    return cast if ((cast == values) | (cast != cast)).all() else None


def compact(values: Any) -> Any:
    """`narrowed`, and packed if that saves much."""
    if not isinstance(values, PackedMatrix):
        values = narrowed(values)
        if values.dtype == np.int8 or values.shape[1] < _FEWEST_PACKED_COLUMNS or not len(values):
            return values
        if not should_pack([PackedMatrix.of(values[:_GLANCE])]):
            return values
    packed = PackedMatrix.of(values)
    return packed if should_pack([packed]) else narrowed(values[:])


def should_pack(parts: Sequence[Any]) -> bool:
    """Whether these matrices, side by side, are mostly columns of bytes."""
    width = sum(part.shape[1] for part in parts)
    wide = sum(
        len(part.wide_positions) if isinstance(part, PackedMatrix) else part.shape[1]
        for part in parts
        if part.dtype != np.int8
    )
    return bool(width >= _FEWEST_PACKED_COLUMNS and wide <= _MOST_WIDE_SHARE * width)


def stack(parts: Sequence[Any], axis: int) -> Any:
    """The parts as one column-major matrix, of a dtype that holds them all."""
    dtype = np.result_type(*{part.dtype for part in parts})
    is_packed = any(isinstance(part, PackedMatrix) for part in parts)
    if is_packed or (axis == 1 and dtype != np.int8 and should_pack(parts)):
        return _stack_packed(list(map(PackedMatrix.of, parts)), axis)
    shape = list(parts[0].shape)
    shape[axis] = sum(part.shape[axis] for part in parts)
    whole = np.empty(shape, dtype, order="F")
    if whole.size < _THREADED_CELLS * len(parts):
        return np.concatenate(parts, axis, out=whole)
    slots = np.split(whole, np.cumsum([part.shape[axis] for part in parts[:-1]], dtype=int), axis)
    Run().each(lambda pair: np.copyto(*pair), zip(slots, parts, strict=True))
    return whole


def _stack_packed(parts: Sequence[PackedMatrix], axis: int) -> PackedMatrix:
    codes = stack([part.codes for part in parts], axis)
    if axis == 0:
        positions = np.unique(np.concatenate([part.wide_positions for part in parts]))
        return PackedMatrix(codes, positions, np.vstack([part[:, positions] for part in parts]))
    starts = np.cumsum([0, *(part.shape[1] for part in parts)])
    moved = [part.wide_positions + start for part, start in zip(parts, starts, strict=False)]
    return PackedMatrix(codes, np.concatenate(moved), np.hstack([part.wide for part in parts]))


def with_columns(values: Any, columns: Mapping[int, Matrix]) -> Any:
    """`values`, which may be overwritten, with other cells in some columns."""
    dtype = np.result_type(values.dtype, *{cells.dtype for cells in columns.values()})
    are_few = len(columns) <= _MOST_WIDE_SHARE * values.shape[1]
    if isinstance(values, PackedMatrix) or (dtype != np.int8 and are_few and should_pack([values])):
        packed = PackedMatrix.of(values)
        wide = dict(zip(packed.wide_positions.tolist(), packed.wide.T, strict=True)) | {**columns}
        cells = np.column_stack([packed.wide[:, :0], *map(narrowed, wide.values())])
        return PackedMatrix(packed.codes, np.fromiter(wide, np.intp), cells)
    values = np.require(values, dtype, ["F_CONTIGUOUS", "WRITEABLE"])
    for position, cells in columns.items():
        values[:, position] = cells
    return values

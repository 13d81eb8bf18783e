"""What every format is parsed into, before any rule is applied."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from relief_core.data.notes import Note
from relief_core.data.table import ColumnType, Indices
from relief_core.reading.narrow import Matrix, narrowed
from relief_core.reading.options import DecimalMark, Reading
from relief_core.reading.timed import TimeKind
from relief_core.runtime.run import Run

# Starts the spelling of a cell that its format stored as a number, in a column that also holds
# text. Such a number is never read under another decimal mark.
STORED_NUMBER = "\x1f"
_THREADED_CELLS = 2**17


@dataclass(frozen=True)
class Texts:
    """Cells of text, as a matrix of positions in an Arrow array of spellings."""

    codes: Matrix
    spellings: Any

    @classmethod
    def of(cls, cells: Any, shape: tuple[int, int]) -> "Texts":
        """From an Arrow array of strings in column-major order. A null is an empty cell."""
        encoded = pc.dictionary_encode(cells.cast(pa.large_string()).fill_null(""))
        return cls(_small(encoded.indices.to_numpy()).reshape(shape, order="F"), encoded.dictionary)

    @classmethod
    def join(cls, parts: Sequence["Texts"], axis: int) -> "Texts":
        if len(parts) == 1:
            return parts[0]
        encoded = pc.dictionary_encode(pa.concat_arrays([part.spellings for part in parts]))
        ends = np.cumsum([len(part.spellings) for part in parts])
        recodings = np.split(_small(encoded.indices.to_numpy()), ends[:-1])
        codes = [new[part.codes] for new, part in zip(recodings, parts, strict=True)]
        return cls(stack(codes, axis), encoded.dictionary)

    @classmethod
    def none(cls, rows: int) -> "Texts":
        return cls(np.empty((rows, 0), np.int8), pa.array([], pa.large_string()))


@dataclass
class Grid:
    """Columns of plain numbers and columns of text, under names as they were written."""

    names: list[str]
    numbers: Matrix
    """Rows by all the columns. NaN is a missing cell, and text columns hold 0."""
    text_positions: Indices
    texts: Texts
    """Rows by the columns at `text_positions`."""
    reading: Reading
    place: Callable[[int], str] = lambda row: f"row {row + 1}"
    """Where a user finds a row in the file."""
    declared: Mapping[int, ColumnType] = field(default_factory=dict)
    times: Mapping[int, TimeKind] = field(default_factory=dict)
    likely_decimal: DecimalMark | None = None
    """The decimal mark that the format suggests, for numbers such as 1,234."""
    point_unless_denied: bool = True
    """Whether 1.234 has a decimal point when nothing in the table says otherwise."""
    notes: list[Note] = field(default_factory=list)


def stack(parts: Sequence[Matrix], axis: int) -> Matrix:
    """The parts as one column-major matrix, of a dtype that holds them all."""
    shape = list(parts[0].shape)
    shape[axis] = sum(part.shape[axis] for part in parts)
    dtype = np.result_type(*{part.dtype for part in parts})
    whole = np.empty(shape, dtype, order="F")
    if whole.size < _THREADED_CELLS * len(parts):
        return np.concatenate(parts, axis, out=whole)
    slots = np.split(whole, np.cumsum([part.shape[axis] for part in parts[:-1]], dtype=int), axis)
    Run().each(lambda pair: np.copyto(*pair), zip(slots, parts, strict=True))
    return whole


def side_by_side(columns: Sequence[Matrix | None], rows: int) -> Matrix:
    """`Grid.numbers` from single columns, with None for each text column."""
    zeros = np.zeros(rows, np.int8)
    return stack([(zeros if each is None else narrowed(each))[:, None] for each in columns], 1)


def _small(codes: Matrix) -> Matrix:
    return codes.astype(np.min_scalar_type(codes.max(initial=0)))

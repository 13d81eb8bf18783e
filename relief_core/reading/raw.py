"""What every format is parsed into, before any rule is applied."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from relief_core.data.notes import Note
from relief_core.data.spelling import DecimalMark
from relief_core.data.table import ColumnType, Indices, TimeKind
from relief_core.reading.narrow import Matrix, narrowed
from relief_core.reading.options import Reading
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


_NO_TEXTS = Texts(np.empty((0, 0), np.int8), pa.array([], pa.large_string()))


@dataclass(frozen=True)
class RawTable:
    """Columns of plain numbers and columns of text, under names as they were written."""

    names: list[str]
    reading: Reading
    numbers: Any
    """Rows by all the columns, dense or sparse. NaN is a missing cell. Text columns hold 0."""
    text_positions: Indices = field(default_factory=lambda: np.empty(0, np.intp))
    texts: Texts = _NO_TEXTS
    """Rows by the columns at `text_positions`."""
    locate: Callable[[int], str] = lambda row: f"row {row + 1}"
    """Where a user finds a row in the file."""
    declared: Mapping[int, ColumnType] = field(default_factory=dict)
    times: Mapping[int, TimeKind] = field(default_factory=dict)
    likely_decimal: DecimalMark | None = None
    """The decimal mark that the format suggests, for numbers such as 1,234."""
    notes: list[Note] = field(default_factory=list)

    @classmethod
    def of(
        cls, names: Sequence[str], reading: Reading, parts: Sequence[Matrix | Texts], **details: Any
    ) -> "RawTable":
        """From matrices of numbers and of text, which stand side by side."""
        texts = [part for part in parts if isinstance(part, Texts)]
        numbers = [
            np.broadcast_to(np.int8(0), part.codes.shape)
            if isinstance(part, Texts)
            else narrowed(part)
            for part in parts
        ]
        widths = [part.shape[1] for part in numbers]
        positions = np.flatnonzero(np.repeat([isinstance(part, Texts) for part in parts], widths))
        joined = Texts.join(texts, axis=1) if texts else _NO_TEXTS
        return cls(list(names), reading, stack(numbers, axis=1), positions, joined, **details)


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


def _small(codes: Matrix) -> Matrix:
    return codes.astype(np.min_scalar_type(codes.max(initial=0)))

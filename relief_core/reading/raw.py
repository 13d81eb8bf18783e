"""What every format is parsed into, before any rule is applied."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from relief_core.data.notes import Note
from relief_core.data.spelling import DecimalMark
from relief_core.data.table import ColumnType, Flags, Indices, TimeKind
from relief_core.reading.narrow import Matrix, compact, stack
from relief_core.reading.options import Reading

# Starts the spelling of a cell that its format stored as a number, in a column that also holds
# text. Such a number is never read under another decimal mark.
STORED_NUMBER = "\x1f"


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
    def of_column(cls, cells: Sequence[str]) -> "Texts":
        return cls.of(pa.array(cells, pa.large_string()), (len(cells), 1))

    @classmethod
    def join(cls, parts: Sequence["Texts"], axis: int) -> "Texts":
        if len(parts) == 1:
            return parts[0]
        encoded = pc.dictionary_encode(pa.concat_arrays([part.spellings for part in parts]))
        ends = np.cumsum([len(part.spellings) for part in parts])
        recodings = np.split(_small(encoded.indices.to_numpy()), ends[:-1])
        codes = [new[part.codes] for new, part in zip(recodings, parts, strict=True)]
        return cls(stack(codes, axis), encoded.dictionary)

    def take_columns(self, chosen: Flags) -> "Texts":
        """With only the spellings that those columns use."""
        codes = self.codes[:, chosen]
        used = np.bincount(codes.ravel("K"), minlength=len(self.spellings)) > 0
        recoding = _small(np.maximum(np.cumsum(used) - 1, 0))
        return Texts(recoding[codes], self.spellings.filter(used))


# `pa.array` would import pandas.
_NO_TEXTS = Texts(np.empty((0, 0), np.int8), pa.nulls(0, pa.large_string()))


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
    annotations: frozenset[str] = frozenset()
    """As in `Table`. Their text is always labels."""
    notes: list[Note] = field(default_factory=list)

    def __len__(self) -> int:
        return int(self.numbers.shape[0])

    @classmethod
    def of(
        cls, names: Sequence[str], reading: Reading, parts: Sequence[Matrix | Texts], **details: Any
    ) -> "RawTable":
        """From matrices of numbers and of text, which stand side by side."""
        texts = [part for part in parts if isinstance(part, Texts)]
        numbers = [
            np.broadcast_to(np.int8(0), part.codes.shape)
            if isinstance(part, Texts)
            else compact(part)
            for part in parts
        ]
        widths = [part.shape[1] for part in numbers]
        positions = np.flatnonzero(np.repeat([isinstance(part, Texts) for part in parts], widths))
        joined = Texts.join(texts, axis=1) if texts else _NO_TEXTS
        return cls(list(names), reading, stack(numbers, axis=1), positions, joined, **details)

    def with_text_in(self, wanted: Indices) -> "RawTable":
        """The numbers in these columns, spelled out."""
        positions = np.setdiff1d(wanted, self.text_positions)
        if not len(positions):
            return self
        numbers = self.numbers[:, positions]
        distinct, codes = np.unique(numbers, return_inverse=True)
        spelled = [STORED_NUMBER + repr(x) if np.isfinite(x) else "" for x in distinct.tolist()]
        texts = Texts(codes.reshape(numbers.shape), pa.array(spelled, pa.large_string()))
        return replace(
            self,
            text_positions=np.concatenate([self.text_positions, positions]),
            texts=Texts.join([self.texts, texts], axis=1) if self.texts.codes.size else texts,
            times={at: kind for at, kind in self.times.items() if at not in positions},
        )


def _small(codes: Matrix) -> Matrix:
    return codes.astype(np.min_scalar_type(codes.max(initial=0)))

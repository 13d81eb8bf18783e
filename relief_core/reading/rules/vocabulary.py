"""Every distinct spelling in a table, with all that the rules need to know about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from relief_core.data.table import Flags, Floats, Indices
from relief_core.reading.narrow import Matrix
from relief_core.reading.raw import STORED_NUMBER
from relief_core.reading.rules import dates, missing, numerals
from relief_core.reading.rules.slices import in_slices

_FEW_SPELLINGS = 100_000
_PADDING = r"^[\s\x00\x1f\x{200b}\x{feff}]+|[\s\x00\x{200b}\x{feff}]+$"


class Vocabulary:
    """Arrays with one entry per spelling."""

    def __init__(self, spellings: Any, markers: Sequence[str] | None) -> None:
        self.raw = pl.Series("text", spellings, dtype=pl.String)
        self.markers = markers
        self.text, *flags = in_slices(self.raw.to_frame(), self._describe)
        self.empty, self.no_number, self.no_label, self.has_digit = map(np.array, flags)

    def _describe(self, spellings: pl.LazyFrame) -> pl.LazyFrame:
        text = pl.col("text")
        return spellings.select(text.str.replace_all(_PADDING, "").str.normalize("NFC")).select(
            text,
            empty=text == "",
            no_number=missing.among_numbers(text, self.markers),
            no_label=missing.among_labels(text, self.markers),
            has_digit=text.str.contains(r"\d"),
        )

    def __len__(self) -> int:
        return len(self.raw)

    @cached_property
    def numerals(self) -> numerals.Numerals:
        return numerals.parse(self.text, self.raw.str.starts_with(STORED_NUMBER))

    @cached_property
    def looks_like_time(self) -> Flags:
        return self.text.str.contains(dates.SHAPE).to_numpy()

    @cached_property
    def _labels(self) -> pl.Series:
        """1.0 is the class 1, and a boolean has one spelling whichever program wrote it."""
        text = pl.col("text").str.replace(r"^(-?[0-9]+)(\.0+|,0{1,2})$", "${1}")
        is_boolean = text.str.contains(r"^(?i:true|false)$")
        label = pl.when(is_boolean).then(text.str.to_lowercase()).otherwise(text)
        return (
            in_slices(self.text.to_frame(), lambda part: part.select(label)).to_series().rechunk()
        )

    def labels(self, ids: Indices) -> list[str]:
        # A call into polars would be most of the cost of a column in a wide table.
        if len(self) <= _FEW_SPELLINGS:
            return list(self._label_objects[ids])
        return self._labels.gather(ids).to_list()

    @cached_property
    def _label_objects(self) -> Matrix:
        return self._labels.to_numpy()

    @cached_property
    def label_ranks(self) -> Matrix:
        """Equal for equal labels, and in their sorted order."""
        return self._labels.rank("dense").to_numpy()

    @cached_property
    def plain(self) -> pl.Series:
        """Each label without slips of typing: full-width letters, odd spaces, a full stop."""
        text = pl.col("text")
        halved = (
            pl.when(text.str.contains("[！-～]")).then(text.str.normalize("NFKC")).otherwise(text)
        )
        plain = halved.str.replace_all(r"\s+", " ").str.replace(r"(\p{L}{2})[.。]$", "${1}")
        return in_slices(self._labels.to_frame(), lambda part: part.select(plain)).to_series()

    @cached_property
    def caseless(self) -> Matrix:
        """Equal for plain labels that differ only in case."""
        return self.plain.str.to_lowercase().hash().to_numpy()


@dataclass(frozen=True)
class TextColumn:
    """One column of text, summarised by its distinct spellings."""

    name: str
    vocabulary: Vocabulary
    ids: Indices
    """The spellings that occur, as positions in `vocabulary`."""
    counts: Indices
    codes: Matrix
    """Each row's position in `vocabulary`."""

    @classmethod
    def of(cls, name: str, vocabulary: Vocabulary, codes: Matrix) -> "TextColumn":
        if len(vocabulary) > 8 * len(codes):
            ids, counts = np.unique(codes, return_counts=True)
            return cls(name, vocabulary, ids.astype(np.intp), counts, codes)
        counts = np.bincount(codes)
        ids = np.flatnonzero(counts)
        return cls(name, vocabulary, ids, counts[ids], codes)

    def spread(self, values: Floats | Matrix) -> Matrix:
        """From one value per distinct spelling to one per row."""
        by_word = np.empty(self.ids[-1] + 1, values.dtype)
        by_word[self.ids] = values
        return by_word[self.codes]

    def first(self, chosen: Flags) -> tuple[int, str]:
        """The first row that holds one of the chosen spellings, and its text."""
        row = int(self.spread(chosen).argmax())
        return row, self.vocabulary.text[int(self.codes[row])]

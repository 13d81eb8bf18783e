"""What a column of text is: numbers, dates or labels."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from relief_core.data.notes import quoted
from relief_core.data.spelling import DecimalMark
from relief_core.data.table import ColumnType, Flags, Floats, TimeKind
from relief_core.errors import InputError
from relief_core.reading.narrow import EXACT_WHOLE_NUMBERS, Matrix
from relief_core.reading.rules import dates, labels
from relief_core.reading.rules.notes import NoteLog
from relief_core.reading.rules.vocabulary import TextColumn

_FEW_CODES = 30
_MANY_NUMBERS = 10
_RARE_SHARE = 0.05
_RARE_COUNT = 3


@dataclass(frozen=True)
class TypedColumn:
    values: Matrix
    """One for each distinct spelling."""
    levels: list[str] | None = None
    time: TimeKind | None = None


@dataclass(frozen=True)
class ColumnRules:
    decimal: DecimalMark | None
    """The mark of the table, for a column that does not prove its own."""
    decimal_is_given: bool
    point_unless_denied: bool
    """Whether 1.234 has a decimal point when nothing in the table says otherwise."""
    day_first: bool | None
    locate: Callable[[int], str]
    log: NoteLog
    cure: str
    """What else than correcting it can be done about text among numbers."""

    def apply(
        self, column: TextColumn, given: ColumnType | None, declared: ColumnType | None
    ) -> TypedColumn | None:
        """None leaves the column out. `given` is the user's type and `declared` the format's."""
        vocabulary, ids = column.vocabulary, column.ids
        known = ~vocabulary.no_number[ids]
        wanted = given or declared
        if given == "categorical" or (wanted != "numeric" and not vocabulary.has_digit[ids].any()):
            is_blank = not wanted and not known.any()
            return TypedColumn(np.full(len(ids), np.nan)) if is_blank else self._labels(column)
        if _is_most(column, vocabulary.looks_like_time[ids] & known, known):
            if declared == "categorical" and not given and len(ids) <= _FEW_CODES:
                return self._labels(column)
            return self._times(column, known, required=given == "numeric")
        is_number = vocabulary.numerals.is_number[ids] & known
        is_padded = vocabulary.numerals.is_zero_padded[ids] & known
        if not wanted and is_padded.any() and vocabulary.numerals.is_digits[ids[known]].all():
            self.log.add("leading_zeros", column.name, column.first(is_padded)[1])
            return self._labels(column)
        if wanted == "numeric" or (not wanted and _is_numeric(column, is_number, known)):
            return self._numbers(column, known, required=given == "numeric")
        if _is_most(column, is_number, known):
            self.log.add("numbers_as_labels", column.name)
        return self._labels(column)

    def _labels(self, column: TextColumn) -> TypedColumn:
        return TypedColumn(*labels.categories(column, self.log))

    def _numbers(self, column: TextColumn, known: Flags, required: bool) -> TypedColumn:
        numerals, ids = column.vocabulary.numerals, column.ids
        self._refuse_stray(column, known & ~numerals.is_number[ids], "numbers")
        self._check_units(column, known)
        values = np.where(known, self._values(column, known), np.nan)
        if (numerals.is_digits[ids] & (np.abs(values) >= EXACT_WHOLE_NUMBERS)).any():
            if not required and numerals.is_digits[ids[known]].all():
                self.log.add("long_numbers", column.name)
                return self._labels(column)
            self.log.add("long_numbers_rounded", column.name)
        return TypedColumn(np.where(np.isinf(values), np.nan, values))

    def _values(self, column: TextColumn, known: Flags) -> Floats:
        numerals, ids = column.vocabulary.numerals, column.ids
        point, comma = numerals.under["."][ids], numerals.under[","][ids]
        proven = [mark for mark, proof in numerals.proves.items() if proof[ids[known]].any()]
        mark = self.decimal
        if mark and self.decimal_is_given:
            wrong = known & np.isnan(numerals.under[mark][ids])
            self._refuse_stray(column, wrong, f"numbers with the decimal mark '{mark}'")
        elif proven:
            mark = proven[0] if len(proven) == 1 else None
        two_ways = known & (point != comma) & ~np.isnan(point) & ~np.isnan(comma)
        unsettled = two_ways
        if self.point_unless_denied and "," not in proven:
            unsettled = two_ways & (np.abs(point) > np.abs(comma))
        if mark is None and unsettled.any():
            raise InputError(
                f"{self._cell(column, unsettled)}, which could have a decimal mark or a thousands "
                "separator, and nothing in the table settles which. Set `decimal` to '.' or ','."
            )
        if "," in proven or (mark == "," and two_ways.any()):
            self.log.decimal_comma = True
        first, second = (comma, point) if mark == "," else (point, comma)
        return np.where(np.isnan(first), second, first)

    def _check_units(self, column: TextColumn, known: Flags) -> None:
        units = column.vocabulary.numerals.unit[column.ids]
        if units[known].any():
            usual = np.bincount(units[known], column.counts[known]).argmax()
            example = column.first(known & (units == usual))[1]
            self._refuse_stray(column, known & (units != usual), f"numbers like {quoted(example)}")
            self.log.add("units_removed", column.name, example)

    def _times(self, column: TextColumn, known: Flags, required: bool) -> TypedColumn | None:
        moments = dates.parse(column.vocabulary.text[column.ids[known]], self.day_first)
        seconds = np.full(len(known), np.nan)
        seconds[known] = moments.seconds
        unread = known & np.isnan(seconds)
        if unread.any():
            reason = f"{self._cell(column, unread)}, which cannot be read as a date. "
            reason += "Write dates like 2024-01-31."
        elif moments.ambiguous:
            reason = f"{self._cell(column, known)}, and no date there settles whether the day or "
            reason += "the month comes first. Set `day_first`, or write dates like 2024-01-31."
        else:
            self.log.add("dates_as_numbers", column.name)
            return TypedColumn(seconds, time=moments.kind)
        if required:
            raise InputError(reason)
        self.log.add_text("dates_left_out", f"{reason} The column was left out.")
        return None

    def _refuse_stray(self, column: TextColumn, stray: Flags, expected: str) -> None:
        if stray.any():
            count = int(column.counts[stray].sum())
            more = f" ({count:,} of its cells do not)" if count > 1 else ""
            is_under_header = count == 1 and column.first(stray)[0] == 0
            hint = " If that row holds units or more names, delete it." if is_under_header else ""
            raise InputError(
                f"{self._cell(column, stray)}, but should hold {expected}{more}. "
                f"Correct the text, {self.cure}.{hint}"
            )

    def _cell(self, column: TextColumn, chosen: Flags) -> str:
        row, text = column.first(chosen)
        return f"Column {quoted(column.name)} has {quoted(text)} in {self.locate(row)}"


def _is_most(column: TextColumn, chosen: Flags, known: Flags) -> bool:
    return bool(2 * column.counts[chosen].sum() > column.counts[known].sum())


def _is_numeric(column: TextColumn, is_number: Flags, known: Flags) -> bool:
    """Whether the column is meant as numbers, so that any text in it is a mistake."""
    is_text = known & ~is_number
    if not is_text.any():
        return bool(is_number.any())
    many_numbers = is_number.sum() > max(_MANY_NUMBERS, is_text.sum())
    mostly_numbers = many_numbers or _is_most(column, is_number, known)
    return bool(mostly_numbers) and not _are_codes(column, is_number, is_text)


def _are_codes(column: TextColumn, is_number: Flags, is_text: Flags) -> bool:
    """Digits and text can both be labels: 0, 1, 2 and 3+, or the tickets 113803 and PC 17599."""
    counts = column.counts
    if not column.vocabulary.numerals.is_digits[column.ids[is_number]].all():
        return False
    if counts[is_text].sum() < _RARE_SHARE * counts[is_number | is_text].sum():
        return False
    if is_number.sum() <= _FEW_CODES and counts[is_text].max() >= _RARE_COUNT:
        return True
    lettered = column.vocabulary.text[column.ids[is_text]].str.contains(
        r"^\p{L}.*[0-9]|[0-9]\p{Lu}"
    )
    return bool(lettered.sum() > _FEW_CODES)

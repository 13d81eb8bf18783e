"""A text column as categories."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from relief_core.data.spelling import are_one_word
from relief_core.data.table import Flags, Indices
from relief_core.reading import missing
from relief_core.reading.grid import STORED_NUMBER
from relief_core.reading.narrow import Matrix
from relief_core.reading.words import TextColumn

_ONE_LETTER_ANSWERS = ({"y", "n"}, {"t", "f"}, {"m", "f"})


@dataclass(frozen=True)
class Categories:
    levels: list[str]
    codes: Matrix
    """For each spelling in the column, its position in `levels`, or NaN."""
    merged: list[list[str]]
    """The groups of spellings that became one level."""
    missing_spellings: list[str]


def categories(column: TextColumn) -> Categories:
    words = column.words
    known = _known(column)
    ids = column.ids[known]
    spoken_for = _merge_variants(column, ids, column.counts[known])
    _, firsts, positions = np.unique(
        words.label_ranks[spoken_for], return_index=True, return_inverse=True
    )
    codes = np.full(len(column.ids), np.nan)
    codes[known] = positions
    return Categories(
        levels=words.labels(spoken_for[firsts]),
        codes=codes,
        merged=_merged_spellings(column, ids, positions) if len(firsts) < len(ids) else [],
        missing_spellings=words.labels(column.ids[~known & ~words.empty[column.ids]]),
    )


def _known(column: TextColumn) -> Flags:
    words = column.words
    known: Flags = ~words.no_label[column.ids]
    if words.markers is None and not known.all():
        is_na = np.array(words.labels(column.ids[~known])) == "NA"
        if is_na.any() and missing.na_is_a_code(words.labels(column.ids[known])):
            known[~known] = is_na
    return known


def _merge_variants(column: TextColumn, ids: Indices, counts: Indices) -> Indices:
    """For each spelling, the one that speaks for it: the commonest of the same word."""
    words = column.words
    caseless = words.caseless[ids]
    ordered = np.sort(caseless)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(repeated):
        return ids
    members = np.flatnonzero(np.isin(caseless, repeated))
    groups = defaultdict(list)
    spellings = zip(members, words.labels(ids[members]), words.plain[ids[members]], strict=True)
    for member, label, plain in spellings:
        groups[plain.lower()].append((-counts[member], label, plain, member))
    are_answers = set(map(str.lower, words.labels(ids[:10]))) in _ONE_LETTER_ANSWERS
    spoken_for = ids.copy()
    for group in groups.values():
        _, _, plains, commonest_first = zip(*sorted(group), strict=True)
        if are_answers or len(set(plains)) == 1 or are_one_word(plains):
            spoken_for[list(commonest_first)] = ids[commonest_first[0]]
    return spoken_for


def _merged_spellings(column: TextColumn, ids: Indices, positions: Indices) -> list[list[str]]:
    shared = np.bincount(positions)[positions] > 1
    groups = defaultdict(set)
    for position, spelling in zip(positions[shared], column.words.raw[ids[shared]], strict=True):
        groups[position].add(spelling.removeprefix(STORED_NUMBER))
    return sorted(sorted(group) for group in groups.values() if len(group) > 1)

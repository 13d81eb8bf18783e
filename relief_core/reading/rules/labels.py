"""A text column as categories."""

from collections import defaultdict

import numpy as np

from relief_core.data.notes import listed, quoted
from relief_core.data.spelling import are_one_word
from relief_core.data.table import Flags, Indices
from relief_core.reading.narrow import Matrix
from relief_core.reading.raw import STORED_NUMBER
from relief_core.reading.rules import missing
from relief_core.reading.rules.notes import NoteLog
from relief_core.reading.rules.vocabulary import TextColumn

_ONE_LETTER_ANSWERS = ({"y", "n"}, {"t", "f"}, {"m", "f"})


def categories(column: TextColumn, log: NoteLog) -> tuple[Matrix, list[str]]:
    """The labels, after the position among them of each spelling in the column, or NaN."""
    vocabulary = column.vocabulary
    known = _known(column)
    ids = column.ids[known]
    canonical = _merge_variants(column, ids, column.counts[known])
    _, firsts, positions = np.unique(
        vocabulary.label_ranks[canonical], return_index=True, return_inverse=True
    )
    codes = np.full(len(column.ids), np.nan)
    codes[known] = positions
    for merged in _merged_spellings(column, ids, positions) if len(firsts) < len(ids) else []:
        message = f"In column {quoted(column.name)}, {listed(merged)} were read as one label."
        log.add_text("labels_merged", message)
    if markers := vocabulary.labels(column.ids[~known & ~vocabulary.empty[column.ids]]):
        log.add("missing_labels", column.name, markers[0])
    return codes, vocabulary.labels(canonical[firsts])


def _known(column: TextColumn) -> Flags:
    vocabulary = column.vocabulary
    known: Flags = ~vocabulary.no_label[column.ids]
    if vocabulary.markers is None and not known.all():
        is_na = np.array(vocabulary.labels(column.ids[~known])) == "NA"
        if is_na.any() and missing.na_is_a_code(vocabulary.labels(column.ids[known])):
            known[~known] = is_na
    return known


def _merge_variants(column: TextColumn, ids: Indices, counts: Indices) -> Indices:
    """For each spelling, its canonical one: the commonest of the same word."""
    vocabulary = column.vocabulary
    caseless = vocabulary.caseless[ids]
    ordered = np.sort(caseless)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(repeated):
        return ids
    members = np.flatnonzero(np.isin(caseless, repeated))
    groups = defaultdict(list)
    spellings = zip(
        members, vocabulary.labels(ids[members]), vocabulary.plain[ids[members]], strict=True
    )
    for member, label, plain in spellings:
        groups[plain.lower()].append((-counts[member], label, plain, member))
    are_answers = set(map(str.lower, vocabulary.labels(ids[:10]))) in _ONE_LETTER_ANSWERS
    canonical = ids.copy()
    for group in groups.values():
        _, _, plains, commonest_first = zip(*sorted(group), strict=True)
        if are_answers or len(set(plains)) == 1 or are_one_word(plains):
            canonical[list(commonest_first)] = ids[commonest_first[0]]
    return canonical


def _merged_spellings(column: TextColumn, ids: Indices, positions: Indices) -> list[list[str]]:
    shared = np.bincount(positions)[positions] > 1
    groups = defaultdict(set)
    for position, spelling in zip(
        positions[shared], column.vocabulary.raw[ids[shared]], strict=True
    ):
        groups[position].add(spelling.removeprefix(STORED_NUMBER))
    return sorted(sorted(group) for group in groups.values() if len(group) > 1)

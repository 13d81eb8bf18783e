"""Tables whose features run down the rows, as expression matrices are saved."""

import re

import numpy as np

from relief_core.data.notes import Note, notes_on, quoted
from relief_core.data.spelling import to_label
from relief_core.data.table import Indices
from relief_core.errors import InputError
from relief_core.reading.narrow import compact
from relief_core.reading.raw import RawTable, Texts
from relief_core.reading.rules import names
from relief_core.reading.rules.vocabulary import Vocabulary

SAMPLE = "sample"
_FEATURE_ID = re.compile(
    r"(?i)\W*(ensembl|gene|probe|feature|symbol|hugo|snp|marker|protein|transcript|id_ref|otu|asv)"
)
_FEWEST_SAMPLES = 3


def transposed(raw: RawTable, vocabulary: Vocabulary | None, left_out: set[int]) -> RawTable:
    """The first column names the features, and the header becomes the column `sample`."""
    kept = [position for position in range(len(raw.names)) if position not in left_out]
    written = _feature_names(raw, kept[0]) if kept else []
    others = np.array(kept[bool(written) :], np.intp)
    descriptions = _description_columns(raw, vocabulary, others) if vocabulary else []
    samples = np.setdiff1d(others, np.array(descriptions, np.intp))
    if not len(samples):
        raise InputError("With `transpose`, the table needs a column for each sample.")
    features = [name or names.made_up(at) for at, name in enumerate(written or [""] * len(raw))]
    cells = raw.numbers[:, samples]
    is_text = np.isin(samples, raw.text_positions).any()
    if is_text:
        # One row of labels, such as the classes, has made every column text.
        raw = raw.with_text_in(samples)
        order = np.argsort(raw.text_positions)
        slots = order[np.searchsorted(raw.text_positions, samples, sorter=order)]
        cells = raw.texts.codes[:, slots]
    body = Texts(cells.T, raw.texts.spellings) if is_text else compact(cells.T)
    labels = [names.tidy(raw.names[at]) or names.made_up(at) for at in samples.tolist()]
    distinct, repeats = names.distinct([SAMPLE, *features])
    dropped = [raw.names[position] for position in descriptions]
    notes = notes_on(descriptions=(dropped, "Left out because they describe the features: {}."))
    return RawTable.of(
        distinct,
        raw.reading.model_copy(update={"transpose": True}),
        [Texts.of_column(labels), body],
        locate=lambda row: f"the sample {quoted(labels[row])}",
        likely_decimal=raw.likely_decimal,
        annotations=frozenset([SAMPLE]),
        notes=[*raw.notes, *notes, *repeats],
    )


def suggestion(raw: RawTable) -> list[Note]:
    """A note if named rows of numbers seem to be features, under a header of samples."""
    first, *others = raw.names
    if raw.text_positions.tolist() != [0] or not _FEWEST_SAMPLES <= len(others) < len(raw):
        return []
    are_numbered_alike = len({re.sub(r"\d+", "0", name) for name in others}) == 1
    are_names = raw.reading.header_row != 0 and 10 * len(raw.texts.spellings) >= 9 * len(raw)
    if not (are_names and (are_numbered_alike or _FEATURE_ID.match(first))):
        return []
    message = "If the rows are features and the columns are samples, set `transpose`."
    return [Note(code="features_in_rows", message=message)]


def _feature_names(raw: RawTable, position: int) -> list[str]:
    """The features' names, or none if the column holds measurements."""
    if position in raw.text_positions:
        codes = raw.texts.codes[:, raw.text_positions.tolist().index(position)]
        return [names.tidy(name) for name in raw.texts.spellings.take(codes).to_pylist()]
    ids = raw.numbers[:, position]
    known = ids[~np.isnan(ids)]
    are_ids = (known == np.rint(known)).all() and 10 * len(np.unique(known)) >= 9 * len(known)
    if not are_ids or raw.reading.header_row == 0 or raw.reading.format == "mat":
        return []
    return [to_label(id) if id == id else "" for id in ids.tolist()]


def _description_columns(raw: RawTable, vocabulary: Vocabulary, among: Indices) -> list[int]:
    """In a matrix of numbers, the other columns of words, such as the symbol of each gene."""
    is_number = vocabulary.numerals.is_number
    is_word = ~is_number & ~vocabulary.no_number
    wordy = is_word[raw.texts.codes].sum(axis=0) > is_number[raw.texts.codes].sum(axis=0)
    found = raw.text_positions[wordy & np.isin(raw.text_positions, among)]
    return found.tolist() if 2 * len(found) < len(raw.names) else []

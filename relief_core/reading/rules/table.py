"""From a raw table to a table, by one set of rules for every format."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from relief_core.data.notes import quoted
from relief_core.data.packed import take_rows
from relief_core.data.spelling import DecimalMark
from relief_core.data.table import ColumnType, Flags, Table
from relief_core.errors import InputError
from relief_core.reading.limits import NoRows, TableLimits
from relief_core.reading.narrow import Matrix, compact, narrowed, with_columns
from relief_core.reading.options import ReadOptions
from relief_core.reading.raw import RawTable
from relief_core.reading.result import ReadTable
from relief_core.reading.rules import missing, names
from relief_core.reading.rules.columns import ColumnRules, TypedColumn
from relief_core.reading.rules.notes import NoteLog
from relief_core.reading.rules.timestamps import with_timestamps_read
from relief_core.reading.rules.transposing import suggestion, transposed
from relief_core.reading.rules.vocabulary import TextColumn, Vocabulary

_TOTAL = r"(?i)^((grand )?totals?|sum|summe|gesamt|totale|totaal|合计|总计|合計)\s*[:：]?$"


def to_table(raw: RawTable, options: ReadOptions, limits: TableLimits) -> ReadTable:
    log = NoteLog()
    if options.transpose:
        raw = _transposed(raw, options, log)
        limits.check_columns(len(raw.names))
    elif options.transpose is None:
        raw = replace(raw, notes=[*raw.notes, *suggestion(raw)])
    written = [names.tidy(name) for name in raw.names]
    all_names = [name or names.made_up(position) for position, name in enumerate(written)]
    names.check(all_names, limits)
    raw = replace(raw, names=all_names)
    if sparse.issparse(raw.numbers):
        return ReadTable(_sparse_table(raw, options), raw.notes, raw.reading)
    raw = replace(raw, numbers=missing.blank_out(raw.numbers, options.missing))
    given = options.column_types or {}
    labels = [at for at, name in enumerate(raw.names) if given.get(name) == "categorical"]
    raw = with_timestamps_read(raw, written, options, log).with_text_in(np.array(labels, np.intp))
    vocabulary = Vocabulary(raw.texts.spellings, options.missing) if raw.texts.codes.size else None
    raw = _without_filler_rows(raw, vocabulary, log)
    unnamed = [at for at, name in enumerate(written) if not name and raw.names[at] not in given]
    left_out = _filler_columns(raw, unnamed, vocabulary, log)
    typed = _type_text_columns(raw, vocabulary, left_out, options, log) if vocabulary else {}
    left_out |= {position for position, column in typed.items() if column is None}
    table = _assemble(raw, {key: column for key, column in typed.items() if column}, left_out)
    decimal = options.decimal or ("," if log.decimal_comma else raw.reading.decimal)
    reading = raw.reading.model_copy(update={"decimal": decimal, "missing": options.missing})
    return ReadTable(table, [*raw.notes, *log.notes()], reading)


def to_table_of_same_shape(raw: RawTable, options: ReadOptions) -> ReadTable:
    """For a data frame, whose rows and columns must stay in step with the caller's."""
    log, typed = NoteLog(), {}
    raw = with_timestamps_read(raw, raw.names, options, log)
    if raw.texts.codes.size:
        vocabulary = Vocabulary(raw.texts.spellings, options.missing)
        cure = "or name the column in `categorical` or `exclude`"
        typed = _type_text_columns(raw, vocabulary, set(), options, log, cure)
    blank = TypedColumn(np.full(len(raw), np.nan, np.float32))
    table = _assemble(raw, {key: column or blank for key, column in typed.items()}, set())
    return ReadTable(table, [*raw.notes, *log.notes()], raw.reading)


def _transposed(raw: RawTable, options: ReadOptions, log: NoteLog) -> RawTable:
    if sparse.issparse(raw.numbers):
        raise InputError("A sparse table cannot be transposed. Save it with one sample in a row.")
    vocabulary = Vocabulary(raw.texts.spellings, options.missing) if raw.texts.codes.size else None
    raw = _without_filler_rows(raw, vocabulary, log)
    # An unnamed first column holds the features' names, unless it only numbers the rows of those.
    first = int(0 in raw.text_positions or 1 not in raw.text_positions)
    unnamed = [at for at in range(first, len(raw.names)) if not names.tidy(raw.names[at])]
    return transposed(raw, vocabulary, _filler_columns(raw, unnamed, vocabulary, log))


def _sparse_table(raw: RawTable, options: ReadOptions) -> Table:
    if not len(raw):
        raise NoRows
    for name, wanted in (options.column_types or {}).items():
        if wanted == "categorical" and name in raw.names:
            raise InputError(
                f"A sparse table holds only numbers. Leave {quoted(name)} out of "
                "`column_types`, and name it in the job's `categorical`."
            )
    values = sparse.csc_array(raw.numbers, dtype=np.float64)
    values.sum_duplicates()
    values.data = narrowed(missing.blank_out(values.data, options.missing))
    return Table(raw.names, values)


def _without_filler_rows(raw: RawTable, vocabulary: Vocabulary | None, log: NoteLog) -> RawTable:
    kept = np.flatnonzero(~_blank_rows(raw, vocabulary))
    if vocabulary and len(kept) > 1 and _is_total(raw, vocabulary, int(kept[-1])):
        log.add_text("total_row", f"The totals in {raw.locate(int(kept[-1]))} were left out.")
        kept = kept[:-1]
    if not len(kept):
        raise NoRows
    if len(kept) == len(raw):
        return raw
    return replace(
        raw,
        numbers=take_rows(raw.numbers, kept),
        texts=replace(raw.texts, codes=take_rows(raw.texts.codes, kept))
        if vocabulary
        else raw.texts,
        locate=lambda row: raw.locate(int(kept[row])),
    )


def _blank_rows(raw: RawTable, vocabulary: Vocabulary | None) -> Flags:
    blank = np.ones(len(raw), bool)
    # Almost always, the first column or two show that no row is blank.
    for position in np.setdiff1d(np.arange(len(raw.names)), raw.text_positions):
        blank &= np.isnan(raw.numbers[:, position])
        if not blank.any():
            return blank
    if vocabulary:
        rows = np.flatnonzero(blank & vocabulary.empty[raw.texts.codes[:, 0]])
        blank[:] = False
        blank[rows] = vocabulary.empty[raw.texts.codes[rows]].all(axis=1)
    return blank


def _is_total(raw: RawTable, vocabulary: Vocabulary, row: int) -> bool:
    """The row's only text says "Total", and no other row of that column does."""
    codes = raw.texts.codes[row]
    slots = np.flatnonzero(~vocabulary.no_number[codes] & ~vocabulary.has_digit[codes])
    if len(slots) != 1 or len(raw.names) == len(slots):
        return False
    code = int(codes[slots[0]])
    says_total = vocabulary.text[code : code + 1].str.contains(_TOTAL).item()
    return bool(says_total and np.count_nonzero(raw.texts.codes[:, slots[0]] == code) == 1)


def _filler_columns(
    raw: RawTable, unnamed: list[int], vocabulary: Vocabulary | None, log: NoteLog
) -> set[int]:
    """Of the columns with no name, the empty ones and a leading row index."""
    slots = {position: slot for slot, position in enumerate(raw.text_positions.tolist())}
    filler: set[int] = set()
    for position in unnamed:
        if vocabulary and position in slots:
            cells = raw.texts.codes[:, slots[position]]
            empty = vocabulary.empty[cells]
        else:
            cells = raw.numbers[:, position]
            empty = np.isnan(cells)
        is_at_edge = len(filler) == position or raw.reading.format in ("parquet", "arrow")
        if empty.all():
            filler.add(position)
        elif raw.reading.header_row == 0:
            continue
        elif is_at_edge and not empty.any() and _is_index(cells, is_text=position in slots):
            filler.add(position)
            log.add("index_column", raw.names[position])
        else:
            log.add("unnamed_columns", raw.names[position])
    return filler


def _is_index(cells: Matrix, is_text: bool) -> bool:
    """Row names never repeat. Row numbers can, in data frames that were concatenated."""
    if not is_text and (cells != np.rint(cells)).any():
        return False
    counts_up = not is_text and 2 * np.count_nonzero(np.diff(cells) == 1) > len(cells)
    return bool(counts_up) or len(np.unique(cells)) == len(cells)


def _type_text_columns(
    raw: RawTable,
    vocabulary: Vocabulary,
    left_out: set[int],
    options: ReadOptions,
    log: NoteLog,
    cure: str = "list it in `missing`, or make the column categorical in `column_types`",
) -> dict[int, TypedColumn | None]:
    """Each outcome has one value per row."""
    rules = ColumnRules(
        decimal=options.decimal or raw.likely_decimal or _proven_decimal(raw, vocabulary),
        decimal_is_given=bool(options.decimal),
        point_unless_denied=raw.reading.delimiter != ";",
        day_first=options.day_first,
        locate=raw.locate,
        log=log,
        cure=cure,
    )
    given: dict[str, ColumnType] = dict.fromkeys(raw.annotations, "categorical")
    given |= options.column_types or {}
    typed: dict[int, TypedColumn | None] = {}
    for position, codes in zip(raw.text_positions.tolist(), raw.texts.codes.T, strict=True):
        if position not in left_out:
            column = TextColumn.of(raw.names[position], vocabulary, codes)
            outcome = rules.apply(column, given.get(column.name), raw.declared.get(position))
            if outcome:
                values = outcome.values
                if not outcome.levels and not outcome.time:
                    values = missing.blank_out(values, options.missing)
                outcome = replace(outcome, values=column.spread(narrowed(values)))
            typed[position] = outcome
    return typed


def _proven_decimal(raw: RawTable, vocabulary: Vocabulary) -> DecimalMark | None:
    """The mark that the columns of numbers agree on. A "1,2" among labels proves nothing."""
    if not vocabulary.text.str.contains(r"\d[.,]\d").any():
        return None
    numerals = vocabulary.numerals
    readable = numerals.is_number | vocabulary.no_number
    proven = set()
    for codes in raw.texts.codes.T:
        if readable[codes[0]] and readable[codes].all():
            proven |= {mark for mark, proof in numerals.proves.items() if proof[codes].any()}
    return proven.pop() if len(proven) == 1 else None


def _assemble(raw: RawTable, typed: dict[int, TypedColumn], left_out: set[int]) -> Table:
    kept = [position for position in range(len(raw.names)) if position not in left_out]
    if not kept:
        raise InputError("The table has no usable columns. Give each column a name and values.")
    values = with_columns(raw.numbers, {position: each.values for position, each in typed.items()})
    table = Table(
        raw.names,
        compact(values),
        {position: each.levels for position, each in typed.items() if each.levels is not None},
        {**raw.times, **{position: each.time for position, each in typed.items() if each.time}},
        raw.annotations,
    )
    return table.take_columns(kept) if left_out else table

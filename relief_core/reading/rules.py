"""From a grid to a table, by one set of rules for every format."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from relief_core.data.notes import Note
from relief_core.data.table import Flags, Table
from relief_core.errors import InputError
from relief_core.reading import missing, names
from relief_core.reading.columns import ColumnRules, Typed
from relief_core.reading.findings import Findings
from relief_core.reading.grid import STORED_NUMBER, Grid, Texts
from relief_core.reading.limits import NoRows, TableLimits
from relief_core.reading.narrow import Matrix, narrowed
from relief_core.reading.options import DecimalMark, Reading, ReadOptions
from relief_core.reading.timed import with_times
from relief_core.reading.words import TextColumn, Words

_TOTAL = r"(?i)^((grand )?totals?|sum|summe|gesamt|totale|totaal|合计|总计|合計)\s*[:：]?$"


def to_table(
    grid: Grid, options: ReadOptions, limits: TableLimits
) -> tuple[Table, list[Note], Reading]:
    written = [names.tidy(name) for name in grid.names]
    all_names = [name or names.made_up(position) for position, name in enumerate(written)]
    names.check(all_names, limits)
    grid = replace(grid, names=all_names, numbers=missing.blank_out(grid.numbers, options.missing))
    grid = _with_given_labels_as_text(grid, options)
    words = Words(grid.texts.spellings, options.missing) if len(grid.text_positions) else None
    findings = Findings()
    grid = _without_filler_rows(grid, words, findings)
    left_out = _filler_columns(grid, written, words, findings)
    typed = _type_text_columns(grid, words, left_out, options, findings) if words else {}
    left_out |= {position for position, outcome in typed.items() if outcome is None}
    table = _assemble(grid, {key: each for key, each in typed.items() if each}, left_out)
    decimal = options.decimal or ("," if findings.decimal_comma else grid.reading.decimal)
    reading = grid.reading.model_copy(update={"decimal": decimal, "missing": options.missing})
    return table, [*grid.notes, *findings.notes()], reading


def _with_given_labels_as_text(grid: Grid, options: ReadOptions) -> Grid:
    given = options.column_types or {}
    wanted = [at for at, name in enumerate(grid.names) if given.get(name) == "categorical"]
    positions = np.setdiff1d(np.array(wanted, np.intp), grid.text_positions)
    if not len(positions):
        return grid
    numbers = grid.numbers[:, positions]
    distinct, codes = np.unique(numbers, return_inverse=True)
    spelled = [STORED_NUMBER + repr(x) if np.isfinite(x) else "" for x in distinct.tolist()]
    texts = Texts(codes.reshape(numbers.shape), pa.array(spelled, pa.large_string()))
    return replace(
        grid,
        text_positions=np.concatenate([grid.text_positions, positions]),
        texts=Texts.join([grid.texts, texts], axis=1),
        times={position: kind for position, kind in grid.times.items() if position not in wanted},
    )


def _without_filler_rows(grid: Grid, words: Words | None, findings: Findings) -> Grid:
    kept = np.flatnonzero(~_blank_rows(grid, words))
    if words and len(kept) > 1 and _is_total(grid, words, int(kept[-1])):
        findings.add_text("total_row", f"The totals in {grid.place(int(kept[-1]))} were left out.")
        kept = kept[:-1]
    if not len(kept):
        raise NoRows
    if len(kept) == len(grid.numbers):
        return grid
    return replace(
        grid,
        numbers=np.take(grid.numbers.T, kept, axis=1).T,
        texts=replace(grid.texts, codes=np.take(grid.texts.codes.T, kept, axis=1).T),
        place=lambda row: grid.place(int(kept[row])),
    )


def _blank_rows(grid: Grid, words: Words | None) -> Flags:
    blank = np.ones(len(grid.numbers), bool)
    # Almost always, the first column or two show that no row is blank.
    for position in np.setdiff1d(np.arange(len(grid.names)), grid.text_positions):
        blank &= np.isnan(grid.numbers[:, position])
        if not blank.any():
            return blank
    if words:
        rows = np.flatnonzero(blank & words.empty[grid.texts.codes[:, 0]])
        blank[:] = False
        blank[rows] = words.empty[grid.texts.codes[rows]].all(axis=1)
    return blank


def _is_total(grid: Grid, words: Words, row: int) -> bool:
    """The row's only text says "Total", and no other row of that column does."""
    codes = grid.texts.codes[row]
    slots = np.flatnonzero(~words.no_number[codes] & ~words.has_digit[codes])
    if len(slots) != 1 or len(grid.names) == len(slots):
        return False
    code = int(codes[slots[0]])
    says_total = words.text[code : code + 1].str.contains(_TOTAL).item()
    return bool(says_total and np.count_nonzero(grid.texts.codes[:, slots[0]] == code) == 1)


def _filler_columns(
    grid: Grid, written: list[str], words: Words | None, findings: Findings
) -> set[int]:
    """Of the columns with no name, the empty ones and a leading row index."""
    slots = {position: slot for slot, position in enumerate(grid.text_positions.tolist())}
    filler: set[int] = set()
    for position in (position for position, name in enumerate(written) if not name):
        if words and position in slots:
            cells = grid.texts.codes[:, slots[position]]
            empty = words.empty[cells]
        else:
            cells = grid.numbers[:, position]
            empty = np.isnan(cells)
        is_at_edge = len(filler) == position or grid.reading.format in ("parquet", "arrow")
        if empty.all():
            filler.add(position)
        elif grid.reading.header_row == 0:
            continue
        elif is_at_edge and not empty.any() and _is_index(cells, is_text=position in slots):
            filler.add(position)
            findings.add("index_column", grid.names[position])
        else:
            findings.add("unnamed_columns", grid.names[position])
    return filler


def _is_index(cells: Matrix, is_text: bool) -> bool:
    """Row names never repeat. Row numbers can, in data frames that were concatenated."""
    if not is_text and (cells != np.rint(cells)).any():
        return False
    counts_up = not is_text and 2 * np.count_nonzero(np.diff(cells) == 1) > len(cells)
    return bool(counts_up) or len(np.unique(cells)) == len(cells)


def _type_text_columns(
    grid: Grid, words: Words, left_out: set[int], options: ReadOptions, findings: Findings
) -> dict[int, Typed | None]:
    """Each outcome has one value per row."""
    rules = ColumnRules(
        decimal=options.decimal or grid.likely_decimal or _proven_decimal(grid, words),
        decimal_is_given=bool(options.decimal),
        point_unless_denied=grid.point_unless_denied,
        day_first=options.day_first,
        place=grid.place,
        findings=findings,
    )
    given = options.column_types or {}
    typed: dict[int, Typed | None] = {}
    for position, codes in zip(grid.text_positions.tolist(), grid.texts.codes.T, strict=True):
        if position not in left_out:
            column = TextColumn.of(grid.names[position], words, codes)
            outcome = rules.apply(column, given.get(column.name), grid.declared.get(position))
            if outcome:
                values = outcome.values
                if not outcome.levels and not outcome.time:
                    values = missing.blank_out(values, options.missing)
                outcome = replace(outcome, values=column.spread(narrowed(values)))
            typed[position] = outcome
    return typed


def _proven_decimal(grid: Grid, words: Words) -> DecimalMark | None:
    """The mark that the columns of numbers agree on. A "1,2" among labels proves nothing."""
    if not words.text.str.contains(r"\d[.,]\d").any():
        return None
    numerals = words.numerals
    readable = numerals.is_number | words.no_number
    proven = set()
    for codes in grid.texts.codes.T:
        if readable[codes[0]] and readable[codes].all():
            proven |= {mark for mark, proof in numerals.proves.items() if proof[codes].any()}
    return proven.pop() if len(proven) == 1 else None


def _assemble(grid: Grid, typed: dict[int, Typed], left_out: set[int]) -> Table:
    kept = [position for position in range(len(grid.names)) if position not in left_out]
    if not kept:
        raise InputError("The table has no usable columns. Give each column a name and values.")
    dtype = np.result_type(grid.numbers.dtype, *{each.values.dtype for each in typed.values()})
    numbers = np.take(grid.numbers.T, kept, axis=0).T if left_out else grid.numbers
    values = np.require(numbers, dtype, ["F_CONTIGUOUS", "WRITEABLE"])
    levels = {}
    times = {grid.names[position]: kind for position, kind in grid.times.items()}
    for new, old in enumerate(kept):
        if column := typed.get(old):
            values[:, new] = column.values
            if column.levels is not None:
                levels[new] = column.levels
            if column.time:
                times[grid.names[old]] = column.time
    return with_times(Table([grid.names[position] for position in kept], values, levels), times)

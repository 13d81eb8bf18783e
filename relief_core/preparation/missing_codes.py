"""Numbers such as -999 that stand for "no reading", and so count as missing cells."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from relief_core.data.notes import Note, listed
from relief_core.data.packed import PackedMatrix
from relief_core.data.table import Flags, Floats, Table
from relief_core.preparation.profile import Columns
from relief_core.reading.narrow import with_columns

_NINES = [10.0**digits - 1 for digits in range(3, 10)]
_POSITIVE_CODES = [*_NINES, 999.9, 9999.9]
USUAL_CODES = np.array([-200, -99, -99.9, -99.99, *_POSITIVE_CODES, *np.negative(_POSITIVE_CODES)])
_SORTED_CODES = np.sort(USUAL_CODES).astype(np.float32)
# A code lies this many times the range of all other values beyond them.
RANGES_AWAY = 2


def is_usual_code(values: Floats) -> Flags:
    """To the precision of float32, in which a table may be stored."""
    singles = values.clip(-1e30, 1e30).astype(np.float32)
    return np.asarray(_SORTED_CODES[_SORTED_CODES[:-1].searchsorted(singles)] == singles)


def find_codes(values: Floats) -> list[float]:
    """A code is of the usual sort, repeated and far outside all the other values.

    One that is negative where nothing else is need not be as far.
    """
    values = values[values == values]
    usual = is_usual_code(values)
    if not usual.any():
        return []
    others = values[~usual]
    if not len(others) or (low := others.min()) == (high := others.max()):
        return []
    suspects, counts = np.unique(values[usual], return_counts=True)
    # Halves, whose difference cannot overflow.
    beyond = np.maximum(low - suspects, suspects - high) / RANGES_AWAY / 2 > high / 2 - low / 2
    found: list[float] = suspects[(counts > 1) & (beyond | (suspects < 0) & (low >= 0))].tolist()
    return found


def blank_codes(columns: Columns, notes: list[Note]) -> Table:
    """The columns' table, or a copy in which their codes are missing, with a note."""
    table, found = columns.table, {}
    suspects = ~columns.categorical & (is_usual_code(columns.low) | is_usual_code(columns.high))
    for position in columns.positions[suspects].tolist():
        if codes := find_codes(table.column(position)):
            found[position] = codes
    if not found:
        return table
    names = listed([table.names[position] for position in found])
    notes.append(note_on_codes([code for codes in found.values() for code in codes], names))
    if isinstance(table.values, PackedMatrix):
        columns_without = {at: _blanked(table.column(at), codes) for at, codes in found.items()}
        return replace(table, values=with_columns(table.values, columns_without))
    cells = table.values.astype(np.result_type(table.values.dtype, np.float32))
    for position, codes in found.items():
        if sparse.issparse(cells):
            _blanked(cells.data[cells.indptr[position] : cells.indptr[position + 1]], codes)
        else:
            _blanked(cells[:, position], codes)
    return replace(table, values=cells)


def _blanked(column: Floats, codes: list[float]) -> Floats:
    column[np.isin(column, codes)] = np.nan
    return column


def note_on_codes(codes: list[float], place: str) -> Note:
    spelled = " and ".join(dict.fromkeys(f"{code:.2f}".rstrip("0").rstrip(".") for code in codes))
    message = (
        f"Took {spelled} to mean a missing value in {place}, as it repeats far outside all other "
        "values. Set the algorithm's `outliers` to `keep` to score it as a measurement."
    )
    return Note(code="missing_codes", message=message)

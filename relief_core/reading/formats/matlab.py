"""MATLAB files. A matrix X and a vector Y become the columns X0, X1, ... and Y."""

from collections.abc import Mapping
from math import prod
from typing import Any

import numpy as np
from scipy import sparse

from relief_core.data.notes import listed, notes_on
from relief_core.errors import InputError
from relief_core.reading.formats.matlab_variables import load_variables
from relief_core.reading.formats.rows import text_array
from relief_core.reading.formats.source import InputFile, parsing
from relief_core.reading.narrow import EXACT_WHOLE_NUMBERS, Matrix
from relief_core.reading.options import Reading
from relief_core.reading.raw import RawTable, Texts


def parse(source: InputFile) -> RawTable:
    with parsing("a MATLAB file"):
        present, arrays = load_variables(source)
        parts = _aligned(arrays, present)
    source.limits.check_columns(sum(part.shape[1] for part in parts.values()))
    names = [
        f"{name}{column}" if part.shape[1] > 1 else name
        for name, part in parts.items()
        for column in range(part.shape[1])
    ]
    unused = [name for name in present if name not in parts]
    notes = notes_on(
        unused_variables=(unused, "Left out because they hold no value or row per sample: {}.")
    )
    source.limits.check_cells(sum(max(part.size, part.shape[0]) for part in parts.values()))
    reading = Reading(format="mat")
    if not any(map(sparse.issparse, parts.values())):
        return RawTable.of(names, reading, list(map(_numbers_or_text, parts.values())), notes=notes)
    if texts := [name for name, part in parts.items() if part.dtype == object]:
        raise InputError(f"Beside a sparse matrix, {listed(texts)} must be numbers. Use grp2idx.")
    blocks = [sparse.csc_array(part, dtype=np.float64) for part in parts.values()]
    return RawTable(names, reading, sparse.hstack(blocks, format="csc"), notes=notes)


def _aligned(arrays: Mapping[str, Any], present: list[str]) -> dict[str, Any]:
    """The largest matrix, then each variable with as many samples, with one sample per row."""
    usable = {name: a for name, a in arrays.items() if a is not None and prod(a.shape) > 1}
    if not usable:
        raise InputError(
            f"The MATLAB file has no matrix of numbers among its variables ({listed(present)}). "
            "Save a matrix X and a vector Y, or use writetable to save a table as CSV."
        )
    main = max(usable, key=lambda name: prod(usable[name].shape))
    matrix = usable.pop(main)
    lengths = {max(other.shape) for other in usable.values() if min(other.shape) == 1}
    if (
        matrix.shape[0] not in lengths
        and matrix.shape[1] in lengths
        and _are_labels(usable, matrix)
    ):
        matrix = matrix.T
    rows = matrix.shape[0]
    parts = {main: matrix}
    for name, other in usable.items():
        if other.shape == (1, rows) or other.shape[0] == rows:
            parts[name] = other if other.shape[0] == rows else other.T
    if len(parts) == 1 and "Y" in map(str.upper, usable):
        raise InputError(f"{main} has {rows:,} rows, but Y has not. Save one label for each row.")
    return parts


def _are_labels(others: Mapping[str, Any], matrix: Any) -> bool:
    """A vector with one entry per column holds labels, unless it is the columns' names."""
    vectors = [other for other in others.values() if other.size == matrix.shape[1]]
    return any(v.dtype != object or len(set(v.ravel())) < v.size for v in vectors)


def _numbers_or_text(part: Matrix) -> Matrix | Texts:
    largest = max(int(part.max()), -int(part.min())) if part.dtype.kind in "iu" else 0
    if part.dtype != object and largest < EXACT_WHOLE_NUMBERS:
        return part
    return Texts.of(text_array(part.ravel(order="F").tolist()), (len(part), part.shape[1]))

"""MATLAB files. A matrix X and a vector Y become the columns X0, X1, ... and Y."""

from collections.abc import Mapping
from math import prod
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from relief_core.data.notes import Note
from relief_core.errors import InputError
from relief_core.reading.formats.matlab_variables import load_variables
from relief_core.reading.formats.source import Source
from relief_core.reading.formats.sparse import Sparse
from relief_core.reading.grid import Grid, Texts, stack
from relief_core.reading.limits import TableLimits
from relief_core.reading.messages import listed, parsing
from relief_core.reading.narrow import EXACT_WHOLE_NUMBERS, narrowed
from relief_core.reading.options import Reading


def parse(source: Source) -> Grid | Sparse:
    with parsing("a MATLAB file"):
        present, arrays = load_variables(source)
        parts = _aligned(arrays, present)
    source.limits.check_columns(sum(part.shape[1] for part in parts.values()))
    names = [
        f"{name}{column}" if part.shape[1] > 1 else name
        for name, part in parts.items()
        for column in range(part.shape[1])
    ]
    notes = []
    if unused := [name for name in present if name not in parts]:
        message = f"Left out because they hold no value or row per sample: {listed(unused)}."
        notes.append(Note(code="unused_variables", message=message))
    if any(map(sparse.issparse, parts.values())):
        return _sparse(names, parts, notes, source.limits)
    source.limits.check_cells(sum(part.size for part in parts.values()))
    return _dense(names, parts, notes)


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


def _sparse(
    names: list[str], parts: Mapping[str, Any], notes: list[Note], limits: TableLimits
) -> Sparse:
    if texts := [name for name, part in parts.items() if part.dtype == object]:
        raise InputError(f"Beside a sparse matrix, {listed(texts)} must be numbers. Use grp2idx.")
    limits.check_cells(sum(max(part.size, part.shape[0]) for part in parts.values()))
    blocks = [sparse.csc_array(part, dtype=np.float64) for part in parts.values()]
    return Sparse(names, sparse.hstack(blocks, format="csc"), Reading(format="mat"), notes)


def _dense(names: list[str], parts: Mapping[str, Any], notes: list[Note]) -> Grid:
    numbers = []
    is_text: list[bool] = []
    cells: list[str] = []
    for part in parts.values():
        is_long = part.dtype.kind in "iu" and max(int(part.max()), -int(part.min())) >= (
            EXACT_WHOLE_NUMBERS
        )
        as_text = part.dtype == object or is_long
        is_text += [as_text] * part.shape[1]
        numbers.append(np.zeros(part.shape, np.int8) if as_text else narrowed(part))
        cells += map(str, part.ravel(order="F").tolist()) if as_text else []
    texts = Texts.of(pa.array(cells, pa.large_string()), (len(numbers[0]), sum(is_text)))
    reading = Reading(format="mat")
    return Grid(names, stack(numbers, 1), np.flatnonzero(is_text), texts, reading, notes=notes)

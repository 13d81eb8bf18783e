"""libsvm and SVMlight: a label, then index:value pairs. Index 7 becomes the column X7."""

from io import BytesIO
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from relief_core.data.notes import quoted
from relief_core.data.table import Floats
from relief_core.errors import InputError
from relief_core.reading.formats.source import InputFile, parsing
from relief_core.reading.options import Reading
from relief_core.reading.raw import RawTable

_PARSE_ERRORS = (ValueError, OverflowError)


def parse(source: InputFile) -> RawTable:
    parts = []
    lines = cells = 0
    with parsing("libsvm"):
        for block in source.line_blocks():
            cells += block.count(b":") + block.count(b"\n")
            source.limits.check_cells(cells)
            parts.append(_load(block, lines))
            lines += block.count(b"\n")
        width = max(features.shape[1] for features, _ in parts)
    # Most files count from 1, and then have no column 0.
    first = int(all(features.indices.all() for features, _ in parts))
    source.limits.check_columns(width - first + 1)
    for features, _ in parts:
        features.resize(features.shape[0], width)
    matrix = sparse.vstack([features for features, _ in parts]).tocsc()[:, first:]
    labels = sparse.csc_array(np.concatenate([labels for _, labels in parts])[:, None])
    return RawTable(
        [*(f"X{index}" for index in range(first, width)), "Y"],
        Reading(format="libsvm", encoding=source.encoding),
        sparse.hstack([matrix, labels], format="csc"),
    )


def _load(block: bytes, lines_before: int) -> tuple[Any, Floats]:
    try:
        features, labels = load_svmlight_file(BytesIO(block), zero_based=True)
    except _PARSE_ERRORS:
        # scikit-learn does not say where, so halve the block until one line is left.
        lines = BytesIO(block).readlines()
        if len(lines) > 1:
            half = len(lines) // 2
            _load(b"".join(lines[:half]), lines_before)
            _load(b"".join(lines[half:]), lines_before + half)
        raise InputError(
            f"The libsvm file is invalid or truncated in line {lines_before + 1}, "
            f"{quoted(block.decode().strip())}. Write one numeric label, then index:value pairs "
            "with rising indices."
        ) from None
    return features, labels

"""Which spellings stand for a missing cell."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from relief_core.reading.narrow import Matrix

_SPREADSHEET_ERRORS = ["#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv"]
_NOT_FINITE = [sign + word for sign in ("", "+", "-") for word in ("nan", "inf", "infinity", "∞")]
# Lower case. These mean nothing else, so they are missing among labels too.
_ANYWHERE = ["", "?", "na", "n/a", "nan", "<na>", "null", "\\n", "nat", *_SPREADSHEET_ERRORS]
# Among labels these may be real ones: "None" is an answer, and "-" is a DNA strand.
_AMONG_NUMBERS = [
    *_ANYWHERE,
    *["none", "nil", "missing", "n.a.", "n.a", "#na", "(null)", "(blank)", "k.a."],
    *["-", "--", "---", "–", "—", ".", "..", "/", "#wert!", "#zahl!", "缺失", "无", "空"],
    *_NOT_FINITE,
]
# "Na" is sodium and "Nat" is a name, so among labels only these spellings of them count.
_EXACT_ONLY = {"na": ["NA", "na"], "nat": ["NaT"], "nan": ["NaN", "nan", "NAN"]}
_CAPITAL_CODE = re.compile(r"[A-Z]{2,5}")
_GENOTYPE_OR_ANSWER = re.compile(r"[ABCGT]+|YES|NO")


def among_numbers(text: pl.Expr, markers: Sequence[str] | None) -> pl.Expr:
    if markers is not None:
        return _is_marker(text, markers) | text.str.to_lowercase().is_in(_NOT_FINITE)
    return text.str.to_lowercase().is_in(_AMONG_NUMBERS)


def among_labels(text: pl.Expr, markers: Sequence[str] | None) -> pl.Expr:
    if markers is not None:
        return _is_marker(text, markers)
    any_case = [spelling for spelling in _ANYWHERE if spelling not in _EXACT_ONLY]
    exact = [spelling for spellings in _EXACT_ONLY.values() for spelling in spellings]
    return text.str.to_lowercase().is_in(any_case) | text.is_in(exact)


def is_usual_marker(cell: str) -> bool:
    return cell.lower() in _AMONG_NUMBERS


def na_is_a_code(labels: Sequence[str]) -> bool:
    """Beside EU and APAC, NA is North America. Beside AA and AG, or YES and NO, it is missing."""
    return all(map(_CAPITAL_CODE.fullmatch, labels)) and not all(
        map(_GENOTYPE_OR_ANSWER.fullmatch, labels)
    )


def blank_out(numbers: Matrix, markers: Sequence[str] | None) -> Matrix:
    """Applies markers such as -999, which the parser took for numbers."""
    if not markers:
        return numbers
    spelled = pl.Series(markers, dtype=pl.String).str.strip_chars().str.replace(",", ".")
    if (values := spelled.cast(pl.Float64, strict=False).drop_nulls()).is_empty():
        return numbers
    marked = np.isin(numbers, values.to_numpy())
    return np.where(marked, np.float32("nan"), numbers) if marked.any() else numbers


def _is_marker(text: pl.Expr, markers: Sequence[str]) -> pl.Expr:
    return text.is_in(["", *(marker.strip() for marker in markers)])

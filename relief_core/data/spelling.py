"""What the spelling of one cell means. Reading applies the same patterns to whole columns."""

import math
import re
from collections.abc import Sequence
from typing import Literal, TypeAlias

DecimalMark: TypeAlias = Literal[".", ","]

BOOLEANS = ("false", "true")
# AA, a/a, AaBb: case tells the alleles apart.
_GENOTYPE = re.compile(r"(?:([a-z])[/|]?\1)+")
_LONGEST_CASE_CODE = 4


def _number_pattern(decimal: str, thousands: str) -> str:
    point, group = re.escape(decimal), re.escape(thousands)
    grouped = rf"[1-9][0-9]{{0,2}}(({group}[0-9]{{3}})+|([ '’][0-9]{{3}})+)"
    if thousands == ",":
        grouped += r"|[1-9][0-9]?(,[0-9]{2})+,[0-9]{3}"  # Indian lakhs and crores
    return rf"^[+-]?(([0-9]+|{grouped})({point}[0-9]*)?|{point}[0-9]+)([eE][+-]?[0-9]+)?$"


NUMBER: dict[DecimalMark, re.Pattern[str]] = {
    ".": re.compile(_number_pattern(".", ",")),
    ",": re.compile(_number_pattern(",", ".")),
}


def is_number(text: str) -> bool:
    return bool(NUMBER["."].match(text) or NUMBER[","].match(text))


def to_number(text: str) -> float:
    """The number or boolean that the text spells, or NaN. 1.234 has a decimal point."""
    for mark, pattern in NUMBER.items():
        if pattern.match(text):
            return float(re.sub(rf"[^-+0-9eE{mark}]", "", text).replace(",", "."))
    return BOOLEANS.index(text.lower()) if text.lower() in BOOLEANS else math.nan


def to_label(number: float) -> str:
    return repr(float(number) + 0.0).removesuffix(".0")


def are_one_word(labels: Sequence[str]) -> bool:
    """Yes, yes and YES are. Single letters, genotypes and short codes such as mW and MW are not."""
    word = labels[0].lower()
    if sum(map(str.isalpha, word)) < 2 or _GENOTYPE.fullmatch(word):
        return False
    usual = {word, word.upper(), word.title(), word.capitalize()}
    return len(word) > _LONGEST_CASE_CODE or usual.issuperset(labels)

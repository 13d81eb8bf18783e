"""When labels that differ only in case are one category."""

import re
from collections.abc import Sequence

# AA, a/a, AaBb: case tells the alleles apart.
_GENOTYPE = re.compile(r"(?:([a-z])[/|]?\1)+")
_LONGEST_CASE_CODE = 4


def are_one_word(labels: Sequence[str]) -> bool:
    """Yes, yes and YES are. Single letters, genotypes and short codes such as mW and MW are not."""
    word = labels[0].lower()
    if sum(map(str.isalpha, word)) < 2 or _GENOTYPE.fullmatch(word):
        return False
    usual = {word, word.upper(), word.title(), word.capitalize()}
    return len(word) > _LONGEST_CASE_CODE or usual.issuperset(labels)

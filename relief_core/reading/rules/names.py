"""Column names: tidy, present, distinct and of bounded length."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from relief_core.data.notes import Note, notes_on, quoted
from relief_core.errors import InputError
from relief_core.reading.limits import TableLimits

# What pandas calls a column that had no name, once it has been read and saved again.
_PLACEHOLDER = re.compile(r"Unnamed: \d+(\.\d+)?|__index_level_\d+__")
_INVISIBLE = "\x00\ufeff\u200b"


def tidy(name: str) -> str:
    """The name without padding or line breaks. Empty if the column has none."""
    name = " ".join(map(str.strip, name.strip(_INVISIBLE).strip().splitlines()))
    return "" if _PLACEHOLDER.fullmatch(name) else unicodedata.normalize("NFC", name)


def made_up(position: int) -> str:
    return f"column_{position + 1}"


def distinct(names: Sequence[str]) -> tuple[list[str], list[Note]]:
    """Numbers each repeat as R and pandas do, for ids of genes and variants, which often repeat."""
    taken, repeats = set(names), Counter[str]()
    result, renamed = [], []
    for name in names:
        new = name
        while name in repeats and new in taken:
            repeats[name] += 1
            new = f"{name}.{repeats[name]}"
        repeats.setdefault(name, 0)
        taken.add(new)
        result.append(new)
        renamed += [new] * (new != name)
    return result, notes_on(repeated_names=(renamed, "Names that repeat were numbered: {}."))


def check(names: Sequence[str], limits: TableLimits) -> None:
    limits.check_name(max(names, key=len))
    first_seen: dict[str, int] = {}
    for position, name in enumerate(names):
        if first_seen.setdefault(name, position) != position:
            raise InputError(
                f"Columns {first_seen[name] + 1} and {position + 1} have the duplicate name "
                f"{quoted(name)}. Rename one, or set `header_row` if that row is not the header."
            )
    try:
        "".join(names).encode()
    except UnicodeEncodeError:
        raise InputError("A column name holds half a Unicode character. Rename it.") from None

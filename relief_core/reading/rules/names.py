"""Column names: tidy, present, distinct and of bounded length."""

import re
import unicodedata
from collections.abc import Sequence

from relief_core.data.notes import quoted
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

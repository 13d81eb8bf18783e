"""What was done to the data, told to the user."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from relief_core.data.model import Model

NAMES_SHOWN = 5
_LONGEST_QUOTE = 60


class Note(Model):
    """Something that was inferred, changed or noticed on the way to the answer."""

    code: str = Field(examples=["outliers_clipped"])
    """A stable name for this kind of note."""
    message: str = Field(examples=["Outliers were clipped in 'pressure'."])
    """What happened, in plain words."""
    columns: list[str] = Field(default=[], exclude_if=lambda names: not names)
    """With `possible_leak`, the columns to exclude."""


class Excluded(Model):
    """A column that was not scored."""

    name: str = Field(examples=["customerID"])
    """The column's name."""
    reason: Literal[
        "identifier",
        "requested",
        "group",
        "time",
        "covariate",
        "annotation",
        "too_many_missing",
        "low_variance",
    ]
    """`requested` means named in `exclude`. An `annotation` says who a row is, as a join's key or
    PLINK's family columns do. The last two follow `max_missing` and `min_variance`."""


def quoted(text: str) -> str:
    """A user's text, cut short and with nothing unprintable."""
    shown = "".join(letter if letter.isprintable() else "?" for letter in text[:_LONGEST_QUOTE])
    return f"'{shown}...'" if len(text) > _LONGEST_QUOTE else f"'{shown}'"


def listed(names: Sequence[str], total: int = 0) -> str:
    """The first few names, quoted, and how many more there are, here or in the `total`."""
    shown = ", ".join(map(quoted, names[:NAMES_SHOWN]))
    hidden = (total or len(names)) - NAMES_SHOWN
    return f"{shown} and {hidden:,} more" if hidden > 0 else shown


def notes_on(**findings: tuple[Sequence[str], str]) -> list[Note]:
    """By code, some names and a message with `{}` for them. No names, no note."""
    return [
        Note(code=code, message=message.format(listed(names)))
        for code, (names, message) in findings.items()
        if names
    ]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"

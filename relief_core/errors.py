"""The one exception that bad input raises."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The table or the request cannot be scored. The message names the cause and the cure."""


def unknown_column(name: str, known: Iterable[str], role: str) -> InputError:
    """The error for a column that `role` names but the table lacks, with the nearest match."""
    by_folded_name = {candidate.casefold(): candidate for candidate in known}
    # Fuzzy matching is slow on gene tables, where a shared first letter narrows it enough.
    candidates = [
        folded
        for folded in by_folded_name
        if len(by_folded_name) <= 2_000 or folded[:1] == name.casefold()[:1]
    ]
    nearest = get_close_matches(name.casefold(), candidates[:20_000], n=1)
    if nearest:
        cure = f"Did you mean '{by_folded_name[nearest[0]]}'?"
    else:
        shown = [f"'{candidate}'" for candidate in list(by_folded_name.values())[:10]]
        more = ", ..." if len(by_folded_name) > len(shown) else ""
        cure = f"Choose among {', '.join(shown)}{more}."
    return InputError(f"`{role}` names the column '{name}', which the table does not have. {cure}")

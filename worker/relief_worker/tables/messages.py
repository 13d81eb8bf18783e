"""Pieces of the reader's errors and notes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from relief_core.errors import InputError

_SHOWN = 10
_LONGEST = 60


def quoted(text: str) -> str:
    """A user's text, cut short and with nothing unprintable."""
    shown = "".join(letter if letter.isprintable() else "?" for letter in text[:_LONGEST])
    return f"'{shown}{'...' if len(text) > _LONGEST else ''}'"


def listed(texts: Sequence[str]) -> str:
    more = f" and {len(texts) - _SHOWN:,} more" if len(texts) > _SHOWN else ""
    return ", ".join(map(quoted, texts[:_SHOWN])) + more


@contextmanager
def parsing(format_name: str) -> Iterator[None]:
    """Blames the file for whatever a library raises: on damaged input, that can be anything."""
    try:
        yield
    except InputError:
        raise
    except BaseException as error:
        # A panic in a Rust library is the one failure that is not an Exception.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        cause = ascii(str(error)[:200])[1:-1] or type(error).__name__
        raise InputError(
            f"The file cannot be read as {format_name}: it is truncated, damaged or of another "
            f"format ({cause}). Save it again and upload the whole file."
        ) from error

"""Pieces of the reader's errors and notes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from relief_core.data import notes
from relief_core.errors import InputError

_LONGEST = 60


def quoted(text: str) -> str:
    """A user's text, cut short and with nothing unprintable."""
    return f"'{_printable(text)}'"


def listed(texts: Sequence[str]) -> str:
    return notes.listed([_printable(text) for text in texts])


def _printable(text: str) -> str:
    shown = text[:_LONGEST]
    if not shown.isprintable():
        shown = "".join(letter if letter.isprintable() else "?" for letter in shown)
    return shown + "..." * (len(text) > _LONGEST)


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

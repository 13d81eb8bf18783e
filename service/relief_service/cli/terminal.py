"""All that the client commands print. Names and messages come from users, and stay text."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from math import ceil

import typer
from rich.console import Console, RenderableType
from rich.progress import BarColumn, Progress, ProgressColumn, Task, TaskProgressColumn
from rich.text import Text

# Control codes, line breaks, and the marks that reorder the text around them.
_COMMANDS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


class Failure(Exception):
    """Ends a command with one line, which names the cause and the cure."""


def plain(text: str, style: str = "") -> Text:
    """Text that neither rich nor the terminal acts on. The escapes are those of JSON."""
    return Text(_COMMANDS.sub(lambda found: f"\\u{ord(found[0]):04x}", text), style)


def show(*parts: RenderableType) -> None:
    """Lines are left for the terminal to wrap, so that they can be copied and searched."""
    # Captured, because rich itself answers a closed pipe with exit code 1, which means drift.
    console = Console(width=None if sys.stdout.isatty() else 200, emoji=False)
    with console.capture() as captured:
        for part in parts:
            console.print(part, soft_wrap=isinstance(part, Text))
    typer.echo(captured.get().encode(console.encoding, "backslashreplace"), nl=False)


def show_document(content: bytes) -> None:
    """JSON or CSV: byte for byte into a file or pipe, and as harmless lines on a terminal."""
    if sys.stdout.isatty():
        show(*map(plain, re.split("\r?\n", content.decode("utf-8-sig").rstrip())))
    else:
        typer.echo(content, nl=not content.endswith(b"\n"))


def tell(message: str) -> None:
    typer.echo(plain(f"relief: {message}").plain, err=True)


@contextmanager
def failing_with(code: int) -> Iterator[None]:
    """Turns every error into one line and this exit code."""
    try:
        yield
    except Exception as error:
        expected = isinstance(error, Failure | OSError)
        try:
            tell(str(error) if expected else f"Stopped by {type(error).__name__}: {error}")
        finally:
            sys.exit(code)


class _TimeLeft(ProgressColumn):
    """The service's estimate where there is one, else rich's own."""

    def render(self, task: Task) -> Text:
        seconds = task.fields.get("left", task.time_remaining)
        return Text(f"{timedelta(seconds=ceil(seconds))} left" if seconds else "", "dim")


def progress_bars() -> Progress:
    """On standard error, and only if that is a terminal."""
    return Progress(
        "{task.description}",
        BarColumn(),
        TaskProgressColumn(),
        _TimeLeft(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        disable=not sys.stderr.isatty(),
    )

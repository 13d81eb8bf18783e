"""The options that both client commands take."""

from pathlib import Path
from typing import Annotated

import typer

LOCAL_URL = "http://127.0.0.1:8000"

ServiceUrl = Annotated[
    str, typer.Option(envvar="RELIEF_URL", help="The service.", rich_help_panel="Service")
]
Key = Annotated[
    str | None,
    typer.Option(
        envvar="RELIEF_API_KEY",
        help="The API key. Prefer the variable, which other users cannot see.",
        rich_help_panel="Service",
    ),
]
Timeout = Annotated[
    float | None,
    typer.Option(
        min=0,
        metavar="SECONDS",
        help="Give up if the work has not ended by then.",
        rich_help_panel="Service",
    ),
]
Read = Annotated[
    list[str] | None,
    typer.Option(
        metavar="FIELD=VALUE",
        help="Override how the file is read, as in sheet=2024 or decimal=,. Repeatable.",
    ),
]
AsJson = Annotated[
    bool, typer.Option("--json", help="Print the result as JSON.", rich_help_panel="Output")
]
Report = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Save the HTML report.", rich_help_panel="Output"),
]


def pairs(option: str, given: list[str] | None) -> list[tuple[str, str]]:
    """Splits each FIELD=VALUE of a repeated option."""
    split = [one.partition("=") for one in given or ()]
    if not all(field and equals for field, equals, _ in split):
        raise typer.BadParameter("Write it as FIELD=VALUE.", param_hint=option)
    return [(field, value) for field, _, value in split]


def check_outputs(source: Path | None, *outputs: Path | None) -> None:
    """Refuses, before any work is done, what could not be saved or would overwrite the table."""
    for output in filter(None, outputs):
        if output.is_dir() or not output.parent.is_dir():
            raise typer.BadParameter(f"{str(output)!r} must name a file in a folder that exists.")
        if source and source.exists() and output.exists() and output.samefile(source):
            raise typer.BadParameter(f"{str(output)!r} is the table itself. Choose another name.")

"""The `relief` command. Commands import what they need when they run, so `--help` is instant."""

import sys

import typer

from relief_service.cli import check, roles, score
from relief_worker.errors import SetupError

app = typer.Typer(
    help="Tells which columns of a table matter, and warns when that changes.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for commands in (score, check, roles):
    app.add_typer(commands.app)


def main() -> None:
    try:
        app(prog_name="relief")
    except SetupError as error:
        sys.exit(f"relief: {error}")

"""`relief check`: a monitor's verdict as an exit code."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from relief_service.cli.options import (
    LOCAL_URL,
    AsJson,
    Key,
    Read,
    Report,
    ServiceUrl,
    Timeout,
    check_outputs,
    pairs,
)

if TYPE_CHECKING:
    from relief_service.cli.remote import Remote

NO_VERDICT = 2
EXIT_CODES = {"stable": 0, "drift": 1}

app = typer.Typer()


@app.command()
def check(
    monitor: Annotated[str, typer.Argument(help="The monitor's id or name.")],
    file: Annotated[Path | None, typer.Argument(help="New rows to add first.")] = None,
    labels: Annotated[
        Path | None, typer.Option(help="Labels to add first, by the monitor's row_id.")
    ] = None,
    read: Read = None,
    as_json: AsJson = False,
    report: Report = None,
    url: ServiceUrl = LOCAL_URL,
    key: Key = None,
    timeout: Timeout = 3600,
) -> None:
    """Check a monitor now. Exits with 0 if stable, 1 on drift and 2 with no verdict."""
    from relief_service.cli import remote, terminal, views

    check_outputs(file, report)
    check_outputs(labels, report)
    reading = pairs("--read", read)
    with terminal.failing_with(NO_VERDICT):
        with remote.connect(url, key) as service:
            path = f"/v1/monitors/{_find(service, monitor)}"
            for route, table in (("batches", file), ("labels", labels)):
                if table:
                    with service.dataset(table, reading, keep=False) as dataset:
                        service.post(f"{path}/{route}", json={"dataset_id": dataset["id"]})
            ended = service.run("check", f"{path}/checks", None, timeout)
            if report:
                service.save(f"{path}/report", report)
        if as_json:
            terminal.show_document(json.dumps(ended, ensure_ascii=False).encode())
        else:
            terminal.show(*views.check_view(ended))
    raise typer.Exit(EXIT_CODES.get(ended["verdict"], NO_VERDICT))


def _find(service: "Remote", monitor: str) -> str:
    from relief_service.cli.terminal import Failure

    named: list[str] = []
    for one in service.every("/v1/monitors"):
        if one["id"] == monitor:
            return monitor
        if one["name"] == monitor:
            named.append(one["id"])
    if not named:
        raise Failure(f"No monitor has the id or name '{monitor}'. GET /v1/monitors lists them.")
    if len(named) > 1:
        raise Failure(f"Several monitors are named '{monitor}'. Give an id: {', '.join(named)}.")
    return named[0]

"""The commands that run the service."""

import os
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from relief_service.local.loading import loading

if TYPE_CHECKING:
    from relief_worker.settings import Settings
    from relief_worker.store.backend import Backend

app = typer.Typer()

Host = Annotated[str | None, typer.Option(help="The address to listen on. Default: 127.0.0.1.")]
Port = Annotated[int | None, typer.Option(help="The port to listen on. Default: 8000.")]
DataDir = Annotated[Path | None, typer.Option(help="Where data is kept. Default: the user's.")]


class QueueName(StrEnum):
    short = "short"
    long = "long"


def _start(role: str, **options: object) -> "Settings":
    from relief_worker.logs import configure_logs
    from relief_worker.settings import load_settings

    # Through the environment, options reach child processes too.
    for name, value in options.items():
        if value is not None:
            os.environ[f"RELIEF_{name.upper()}"] = str(value)
    os.umask(0o077)
    settings = load_settings()
    if not os.access(Path(__file__).parent, os.W_OK):  # where numba would keep its kernels
        os.environ.setdefault("NUMBA_CACHE_DIR", str(settings.data_dir / "kernels"))
    configure_logs(role, settings.log_level)
    return settings


def _connect(settings: "Settings") -> "Backend":
    from relief_worker.store.backend import connect

    return connect(settings)


@app.command()
def serve(host: Host = None, port: Port = None, data_dir: DataDir = None) -> None:
    """Run the API, workers, scheduler and a private Redis, until Ctrl-C."""
    from relief_service.local.serve import run_everything

    run_everything(_start("serve", host=host, port=port, data_dir=data_dir))


@app.command()
def api(host: Host = None, port: Port = None, data_dir: DataDir = None) -> None:
    """Run the HTTP API, on RELIEF_REDIS_URL and RELIEF_STORAGE_URL."""
    from relief_service.http.access import check_exposure

    settings = _start("api", host=host, port=port, data_dir=data_dir)
    check_exposure(settings)
    _connect(settings)

    with loading():
        from relief_service.server import run_api

    run_api(settings)


@app.command()
def worker(
    queue: Annotated[
        QueueName | None, typer.Option(help="Take only short or only long work. Default: both.")
    ] = None,
    data_dir: DataDir = None,
) -> None:
    """Run a worker, on RELIEF_REDIS_URL and RELIEF_STORAGE_URL."""
    backend = _connect(_start("worker", data_dir=data_dir))
    if queue is None:
        from relief_service.local.pools import run_pools

        run_pools(backend.settings)
    else:
        with loading():
            from relief_worker.roles.worker import run_worker

        run_worker(backend, queue.value)


@app.command()
def beat(data_dir: DataDir = None) -> None:
    """Run the scheduler, which also revives lost work and deletes what has expired."""
    with loading():
        from relief_worker.roles.beat import run_beat

    run_beat(_connect(_start("beat", data_dir=data_dir)))


@app.command()
def alive(roles: Annotated[list[str], typer.Argument(help="short, long or beat.")]) -> None:
    """Exit with 0 if each of these roles runs on this host. For container health checks."""
    from relief_worker.store.presence import absent_here

    if absent := absent_here(_connect(_start("alive")), roles):
        typer.echo(f"Not heard from on this host: {', '.join(absent)}.", err=True)
        raise typer.Exit(1)

"""A private Redis-protocol server, on a socket that only this user can reach."""

import shutil
from contextlib import closing
from pathlib import Path

from relief_service.local import conda
from relief_worker.errors import SetupError
from relief_worker.store.database import Database

VALKEY_VERSION = "9.1.0"


def server_command(folder: Path, socket: Path) -> list[str]:
    """Every write is on disk before it is acknowledged, and nothing is ever evicted."""
    options = {
        "port": "0",
        "unixsocket": str(socket),
        "unixsocketperm": "600",
        "dir": str(folder),
        "appendonly": "yes",
        "appendfsync": "always",
        "save": "",
        "maxmemory-policy": "noeviction",
        "loglevel": "warning",
    }
    arguments = [part for name, value in options.items() for part in (f"--{name}", value)]
    return [find_server(), *arguments]


def answers(url: str) -> bool:
    with closing(Database(url)) as database:
        return database.answers()


def find_server() -> str:
    if on_path := shutil.which("valkey-server") or shutil.which("redis-server"):
        return on_path
    try:
        return str(conda.programs("valkey-server", VALKEY_VERSION) / "valkey-server")
    except Exception as error:  # rattler's errors share no narrower base
        raise SetupError(
            f"Valkey could not be fetched from conda-forge ({error}). Put valkey-server "
            "or redis-server on PATH, or set RELIEF_REDIS_URL."
        ) from error

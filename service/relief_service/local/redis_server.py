"""A private Redis-protocol server, on a socket that only this user can reach."""

import re
import shutil
import subprocess
import time
from contextlib import closing
from pathlib import Path

from relief_service.local import conda
from relief_worker.errors import SetupError
from relief_worker.logs import log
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


def repair_log(folder: Path, server: str) -> None:
    """Cuts off the zeros that a power loss leaves at the log's end, on which Redis cannot start.

    The write that they replace was never acknowledged. Damage further in is left for a person.
    """
    parts = folder.glob("appendonlydir/appendonly.aof.*.incr.aof")
    path = max(
        parts, key=lambda part: int(part.name.split(".")[2]), default=folder / "appendonly.aof"
    )
    if not path.exists() or _from(path, max(path.stat().st_size - 1, 0)) != b"\0":
        return
    tool = Path(server).with_name(Path(server).name.replace("-server", "-check-aof"))
    if not tool.exists():
        raise SetupError(f"{path} ends in zeros. Install {tool}, which repairs it.")
    check = subprocess.run([tool, path], capture_output=True, text=True, errors="replace")
    whole = re.search(r"ok_up_to=(\d+)", check.stdout)
    if check.returncode == 0 or not whole or b"\r\nexec\r\n" in _from(path, int(whole[1])).lower():
        return
    copy = shutil.copy(path, folder / f"damaged-{time.strftime('%Y%m%d-%H%M%S')}.aof")
    if subprocess.run([tool, "--fix", path], input=b"y\n", capture_output=True).returncode == 0:
        log.warning(
            "Redis's log ended in zeros, as after a power loss, and is repaired", copy=str(copy)
        )


def _from(path: Path, offset: int) -> bytes:
    with path.open("rb") as file:
        file.seek(offset)
        return file.read()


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

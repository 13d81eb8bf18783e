"""A private Redis-protocol server, on a socket that only this user can reach."""

import asyncio
import shutil
import sys
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path
from redis import Redis, RedisError

from relief_worker.errors import SetupError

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
    try:
        with Redis.from_url(url, protocol=2, socket_timeout=1) as redis:
            return bool(redis.ping())
    except RedisError:
        return False


def find_server() -> str:
    return shutil.which("valkey-server") or shutil.which("redis-server") or str(_cached_server())


def _cached_server() -> Path:
    prefix = user_cache_path("relief", ensure_exists=True) / f"valkey-{VALKEY_VERSION}"
    with FileLock(f"{prefix}.lock"):
        if not (prefix / "installed").exists():
            print(f"Installing Valkey {VALKEY_VERSION} into {prefix}", file=sys.stderr)
            try:
                asyncio.run(_install(prefix))
            except Exception as error:  # rattler's errors share no narrower base
                raise SetupError(
                    f"Valkey could not be fetched from conda-forge ({error}). Put valkey-server "
                    "or redis-server on PATH, or set RELIEF_REDIS_URL."
                ) from error
            (prefix / "installed").touch()
    return prefix / "bin" / "valkey-server"


async def _install(prefix: Path) -> None:
    import rattler

    packages = await rattler.solve(
        ["conda-forge"],
        [f"valkey-server =={VALKEY_VERSION}"],
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(packages, prefix, show_progress=False)

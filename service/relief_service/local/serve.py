"""`relief serve`: every role, under one supervisor."""

import json
import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

import httpx
from filelock import FileLock, Timeout

from relief_service.http.access import check_exposure
from relief_service.http.guidance import SAMPLE_JOB
from relief_service.local import redis_server
from relief_service.local.forks import can_fork
from relief_service.local.loading import loading
from relief_service.local.supervisor import Child, Supervisor, role
from relief_worker.errors import SetupError
from relief_worker.settings import Settings

SOCKET_PATH_BYTES = 100  # the operating system's limit, less a margin
OWN_FOLDERS = ("redis", "files", "cache", "scratch")


def run_everything(settings: Settings) -> None:
    check_exposure(settings)
    with ExitStack() as stack:
        stack.enter_context(_own(settings.data_dir))
        port = _free_port(settings.host, settings.port)
        os.environ["RELIEF_PORT"] = str(port)
        socket_path = stack.enter_context(_socket_path(settings.data_dir))
        supervisor = stack.enter_context(Supervisor())
        if settings.redis_url is None and not _start_redis(supervisor, settings, socket_path):
            return
        url = _url(settings.host, port)
        print(f"Starting on {url}. The first start compiles for a minute or two.", flush=True)
        if can_fork():
            with loading():
                import_module("relief_worker.roles.worker")  # most of what each role imports
        supervisor.start({"worker": role("worker"), "API": role("api"), "scheduler": role("beat")})
        with httpx.Client(base_url=url, trust_env=False) as client:
            has_started = supervisor.wait_until(partial(_has_started, client))
        if has_started:
            print(_welcome(url, settings), flush=True)
            supervisor.keep_running()


@contextmanager
def _own(data_dir: Path) -> Iterator[None]:
    lock = FileLock(data_dir / "serve.lock", mode=0o600, blocking=False)
    try:
        data_dir.mkdir(parents=True, exist_ok=True)
        # A folder with other things in it keeps its permissions. What we add is private anyway.
        if not any(data_dir.iterdir()):
            data_dir.chmod(0o700)
        lock.acquire()
        for folder in (data_dir / name for name in OWN_FOLDERS):
            with suppress(FileNotFoundError):  # a restored copy may have lost its permissions
                folder.chmod(0o700)
    except Timeout:
        raise SetupError(
            f"Another `relief serve` is using {data_dir}. Stop it, or choose another --data-dir."
        ) from None
    except OSError as error:
        raise SetupError(
            f"Cannot use {data_dir}: {error.strerror}. Choose another --data-dir."
        ) from None
    try:
        yield
    finally:
        lock.release()


def _free_port(host: str, port: int) -> int:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host, port), family=family) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        raise SetupError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port or --host."
        ) from None


@contextmanager
def _socket_path(data_dir: Path) -> Iterator[Path]:
    path = data_dir / "redis" / "socket"
    if len(bytes(path)) <= SOCKET_PATH_BYTES:
        yield path
    else:
        with TemporaryDirectory(prefix="relief-", dir="/tmp") as folder:
            yield Path(folder, "socket")


def _start_redis(supervisor: Supervisor, settings: Settings, socket_path: Path) -> bool:
    folder = settings.data_dir / "redis"
    folder.mkdir(exist_ok=True)
    command = redis_server.server_command(folder, socket_path)
    redis_server.repair_log(folder, command[0])
    supervisor.start({"Redis server": partial(Child, command)})
    url = os.environ["RELIEF_REDIS_URL"] = f"unix://{quote(str(socket_path))}"
    return supervisor.wait_until(partial(redis_server.answers, url))


def _url(host: str, port: int) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _has_started(client: httpx.Client) -> bool:
    try:
        return client.get("/readyz").is_success
    except httpx.TransportError:
        return False


def _welcome(url: str, settings: Settings) -> str:
    curl = 'curl -H "Authorization: Bearer $RELIEF_API_KEY"' if settings.api_keys else "curl"
    return (
        f"Ready on {url}, with data in {settings.data_dir}. The API is described at {url}/docs.\n"
        "Try a job, then fetch /v1/jobs/ID/weights:\n\n"
        f"  {curl} '{url}/v1/jobs?wait=30' -H 'Content-Type: application/json' "
        f"-d '{json.dumps(SAMPLE_JOB, separators=(',', ':'))}'\n"
    )

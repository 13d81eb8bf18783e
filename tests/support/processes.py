"""Real processes for tests: a Redis server, single roles, and `relief serve`.

All are tethered to the test process, so they end with it however it ends.
"""

import os
import re
import shutil
import signal
import socket
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

from relief_service.local import conda, redis_server
from relief_service.local.supervisor import Child, relief_command

# A first start compiles the kernels.
START_SECONDS = 280


def eventually(condition, seconds=30, explain=str):
    """The first true value of `condition()`. If none comes, `explain()` is part of the failure."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"not within {seconds} s: {condition} {explain()}"
        time.sleep(0.05)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def unanswered_address():
    """A `host:port` that refuses connections. It is held, so that nothing else can come there."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


def environment(**settings):
    """This process's variables, with exactly these settings."""
    # Without cached bytecode, a role takes several times as long to start.
    dropped = ("RELIEF_", "AWS_", "PYTHONDONTWRITEBYTECODE")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
    return inherited | {f"RELIEF_{name.upper()}": str(value) for name, value in settings.items()}


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Process:
    """A command that can be stopped, killed and started again. Its output goes to `log`."""

    def __init__(self, command, log, env=None):
        self.command, self.log, self.env = command, log, env
        self.child = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *raised):
        self.kill()

    @property
    def pid(self):
        return self.child.process.pid

    def start(self):
        self.kill()  # whatever the last one left
        with self.log.open("ab") as output:
            self.child = Child(self.command, self.env, output.fileno())

    def stop(self):
        """SIGTERM. Returns the exit code."""
        self.child.process.terminate()
        self.child.wait_or_kill(30)
        return self.child.process.returncode

    def kill(self):
        """kill -9."""
        if self.child and not self.child.process.stdin.closed:
            self.child.kill()

    def is_running(self):
        return self.child is not None and self.child.process.poll() is None

    @contextmanager
    def frozen(self):
        """Stops it and its children, as a suspended machine would."""
        os.killpg(self.pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.killpg(self.pid, signal.SIGCONT)

    def descendants(self):
        """But for the shell that tethers it to this process."""
        found = psutil.Process(self.pid).children(recursive=True)
        return [one for one in found if not self._is_tether(one)]

    def _is_tether(self, process):
        with suppress(psutil.NoSuchProcess, ProcessLookupError):
            return process.cmdline()[:1] == ["/bin/sh"] and os.getpgid(process.pid) == self.pid
        return False

    def output(self):
        return self.log.read_text()

    def wait_for(self, condition):
        def holds():
            assert self.is_running(), self.output()
            return condition()

        return eventually(holds, START_SECONDS)


class RedisServer(Process):
    """The server that `relief serve` would run, or a `version` of Redis. A password adds TCP."""

    def __init__(self, password=None, version=None):
        # pytest's own folders can be too long for a socket's path.
        self.folder = Path(tempfile.mkdtemp(prefix="relief-redis-", dir="/tmp"))
        self.url = f"unix://{self.folder}/socket"
        command = redis_server.server_command(self.folder, self.folder / "socket")
        if version:
            command[0] = str(conda.programs("redis-server", version) / "redis-server")
        if password:
            port = self.port = free_port()
            self.url = f"redis://:{password}@127.0.0.1:{port}/0"
            command += ["--bind", "127.0.0.1", "--port", str(port), "--requirepass", password]
        super().__init__(command, self.folder / "log")

    def __exit__(self, *raised):
        self.kill()
        shutil.rmtree(self.folder)

    def start(self):
        super().start()
        self.wait_for(lambda: redis_server.answers(self.url))


class Role(Process):
    """`relief ARGUMENTS`, with its data directory and its log in `folder`."""

    def __init__(self, folder, *arguments, **settings):
        folder.mkdir(parents=True, exist_ok=True)
        self.data_dir = folder / "data"
        log = folder / f"{arguments[0]}-{time.monotonic_ns()}.log"
        env = environment(**{"data_dir": self.data_dir, **settings})
        super().__init__(relief_command(*arguments), log, env)


class Api(Role):
    """`relief api`, or with `command="serve"` the whole service, on a free port."""

    def __init__(self, folder, command="api", **settings):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        super().__init__(folder, command, port=port, **settings)

    def client(self, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False)

    def is_up(self):
        return self._answers("/healthz")

    def is_ready(self):
        return self._answers("/readyz")

    def _answers(self, path):
        with suppress(httpx.TransportError), self.client() as client:
            return client.get(path).is_success
        return False


class Service(Api):
    """`relief serve`. Starting it waits until it says that it is ready."""

    def __init__(self, folder, **settings):
        super().__init__(folder, "serve", **settings)

    def start(self):
        self.log.write_text("")
        super().start()
        self.wait_for(lambda: re.search("^Ready on", self.output(), re.MULTILINE))

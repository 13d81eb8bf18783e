"""Starts child processes, restarts them when they die, and never leaves one behind."""

import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Self

from relief_worker.errors import SetupError
from relief_worker.logs import log

STOP_SECONDS = 8
RESTART_SECONDS = 1
TICK_SECONDS = 0.1

# Leaves a watcher on standard input, then becomes the command. When the parent's end of the pipe
# closes, as it does even after kill -9, the watcher kills the command and all that it started.
_TETHER = 'exec 3<&0; (trap "" TERM; read _ <&3; kill -KILL 0) & exec "$@" </dev/null 3<&-'


def relief_command(*arguments: str) -> list[str]:
    return [sys.executable, "-P", "-m", "relief_service", *arguments]


def worker_commands() -> dict[str, list[str]]:
    """Short work has a pool of its own, so that it never waits behind long work."""
    return {
        f"{queue} worker": relief_command("worker", "--queue", queue) for queue in ("short", "long")
    }


class Child:
    """A process in a group of its own, which cannot outlive this one."""

    def __init__(
        self,
        command: Sequence[str],
        env: Mapping[str, str] | None = None,
        output: int | None = None,
    ) -> None:
        self.command = command
        self.started = time.monotonic()
        self.process = subprocess.Popen(
            ["/bin/sh", "-c", _TETHER, "relief", *command],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            env=env,
            start_new_session=True,
        )

    def kill(self) -> None:
        """Ends the whole group at once."""
        self.process.kill()
        self.process.communicate()

    def wait_or_kill(self, seconds: float) -> None:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(seconds)
        self.kill()


class Supervisor:
    """While it is entered, SIGTERM, Ctrl-C and a closed terminal ask it to stop."""

    def __init__(self) -> None:
        self.stopping = False
        self._stages: list[dict[str, Child]] = []

    def __enter__(self) -> Self:
        for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if ending != signal.SIGHUP or signal.getsignal(ending) != signal.SIG_IGN:  # nohup
                signal.signal(ending, lambda *_: setattr(self, "stopping", True))
        return self

    def __exit__(self, *raised: object) -> None:
        """Stops later stages first, since they need the earlier ones to hand their work back."""
        for stage in reversed(self._stages):
            deadline = time.monotonic() + STOP_SECONDS
            for child in stage.values():
                child.process.terminate()
            for child in stage.values():
                child.wait_or_kill(deadline - time.monotonic())

    def start(self, commands: Mapping[str, Sequence[str]]) -> None:
        """Starts one stage."""
        self._stages.append({name: Child(command) for name, command in commands.items()})

    def wait_until(self, ready: Callable[[], bool]) -> bool:
        """False if asked to stop first. A child that dies this early would only die again."""
        while not self.stopping:
            for stage in self._stages:
                for name, child in stage.items():
                    if child.process.poll() is not None:
                        raise SetupError(f"The {name} could not start. Its reason is above.")
            if ready():
                return True
            time.sleep(TICK_SECONDS)
        return False

    def keep_running(self) -> None:
        while not self.stopping:
            for stage in self._stages:
                for name, child in stage.items():
                    rested = time.monotonic() - child.started > RESTART_SECONDS
                    if child.process.poll() is not None and rested:
                        log.warning("restarting", child=name, code=child.process.returncode)
                        child.kill()
                        stage[name] = Child(child.command)
            time.sleep(TICK_SECONDS)

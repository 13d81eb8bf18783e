"""Starts child processes, restarts them when they die, and never leaves one behind."""

import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Self, TypeAlias

from relief_service.local.forks import WATCHER, Fork, can_fork, tethers
from relief_worker.errors import SetupError
from relief_worker.logs import log

STOP_SECONDS = 8
RESTART_SECONDS = 1
TICK_SECONDS = 0.1

# Leaves a watcher on standard input, then becomes the command.
_TETHER = f'exec 3<&0; ({WATCHER}) <&3 & exec "$@" </dev/null 3<&-'


def relief_command(*arguments: str) -> list[str]:
    return [sys.executable, "-P", "-m", "relief_service", *arguments]


class Child:
    """A process in a group of its own, which cannot outlive this one."""

    def __init__(
        self,
        command: Sequence[str],
        env: Mapping[str, str] | None = None,
        output: int | None = None,
    ) -> None:
        self.started = time.monotonic()
        self.process = subprocess.Popen(
            ["/bin/sh", "-c", _TETHER, "relief", *command],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            env=env,
            start_new_session=True,
        )
        tethers.add(self.process.stdin)

    def exit_code(self) -> int | None:
        return self.process.poll()

    def terminate(self) -> None:
        self.process.terminate()

    def kill(self) -> None:
        """Ends the whole group at once."""
        self.process.kill()
        self.process.communicate()

    def wait_or_kill(self, seconds: float) -> None:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(seconds)
        self.kill()


Launch: TypeAlias = Callable[[], Child | Fork]


def role(*arguments: str) -> Launch:
    """How to start `relief ARGUMENTS`."""
    return partial(Fork, arguments) if can_fork() else partial(Child, relief_command(*arguments))


class Supervisor:
    """While it is entered, SIGTERM, Ctrl-C and a closed terminal ask it to stop."""

    def __init__(self) -> None:
        self.stopping = False
        self._stages: list[dict[str, Child | Fork]] = []
        self._launches: dict[str, Launch] = {}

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
                child.terminate()
            for child in stage.values():
                child.wait_or_kill(deadline - time.monotonic())

    def start(self, launches: Mapping[str, Launch]) -> None:
        """Starts one stage."""
        self._launches.update(launches)
        self._stages.append({name: launch() for name, launch in launches.items()})

    def wait_until(self, ready: Callable[[], bool]) -> bool:
        """False if asked to stop first. A child that dies this early would only die again."""
        while not self.stopping:
            for stage in self._stages:
                for name, child in stage.items():
                    if child.exit_code() is not None:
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
                    if child.exit_code() is not None and rested:
                        log.warning("restarting", child=name, code=child.exit_code())
                        child.wait_or_kill(0)
                        stage[name] = self._launches[name]()
            time.sleep(TICK_SECONDS)

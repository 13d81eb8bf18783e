"""Roles as forks of their supervisor, which share all that it has loaded and so start at once."""

import multiprocessing
import os
import runpy
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from weakref import WeakSet

import billiard

# When the supervisor's end of the pipe closes, as it does even after kill -9, it kills its group.
WATCHER = 'trap "" TERM; read _; kill -KILL 0'

# This process's ends of those pipes. A fork that kept one open would keep its sibling alive.
tethers: WeakSet[Any] = WeakSet()


def can_fork() -> bool:
    """Wherever Celery's pool does, which is not on macOS."""
    return bool(billiard.get_start_method() == "fork")


class Fork:
    """`relief ARGUMENTS`, in a process group of its own, which cannot outlive this process."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self.started = time.monotonic()
        watched, self._tether = multiprocessing.Pipe(duplex=False)
        tethers.add(self._tether)
        context = multiprocessing.get_context("fork")
        self._process = context.Process(target=_become, args=(arguments, watched.fileno()))
        with watched:
            self._process.start()

    def exit_code(self) -> int | None:
        return self._process.exitcode

    def terminate(self) -> None:
        self._process.terminate()

    def wait_or_kill(self, seconds: float) -> None:
        self._process.join(max(seconds, 0))
        self._process.kill()
        self._process.join()
        self._tether.close()


def _become(arguments: Sequence[str], watched: int) -> None:
    os.setsid()
    for tether in tethers:
        tether.close()
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with suppress(OSError):  # for ps and top, since it keeps the supervisor's command line
        Path("/proc/self/comm").write_text(f"relief {arguments[-1]}")
    _watcher = subprocess.Popen(["/bin/sh", "-c", WATCHER], stdin=watched)
    sys.argv[1:] = arguments
    runpy.run_module("relief_service", run_name="__main__")

"""Temporary folders. Each is locked while in use, so one that a killed process left is known."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def _locked(folder: Path, how: int) -> Iterator[None]:
    with ExitStack() as stack:
        descriptor = os.open(folder, os.O_RDONLY)
        stack.callback(os.close, descriptor)
        fcntl.flock(descriptor, how)
        # Closing is not enough if the process has forked meanwhile.
        stack.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)
        yield


@contextmanager
def temporary_folder(root: Path) -> Iterator[Path]:
    with ExitStack() as stack:
        with _locked(root, fcntl.LOCK_SH):
            folder = Path(stack.enter_context(TemporaryDirectory(dir=root)))
            stack.enter_context(_locked(folder, fcntl.LOCK_SH))
        yield folder


def delete_abandoned(root: Path) -> None:
    with _locked(root, fcntl.LOCK_EX):  # so that none is seen between its making and its lock
        folders = list(root.iterdir())
    for folder in folders:
        with suppress(OSError), _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
            shutil.rmtree(folder)

"""Chores that repeat in the background."""

from collections.abc import Callable
from threading import Event, Thread

from relief_worker.errors import DiskFull, SetupError, Unavailable
from relief_worker.logs import log


def repeat(chore: Callable[[], object], seconds: float, stop: Event) -> Thread:
    """Runs `chore` on a thread now and then every `seconds`, whatever it raises, until `stop`."""

    def loop() -> None:
        while not stop.is_set():
            try:
                chore()
            except (Unavailable, DiskFull, FileNotFoundError) as error:
                log.warning("chore put off", cause=type(error).__name__)
            except SetupError as error:
                log.error(str(error))
            except Exception:
                log.exception("chore failed")
            stop.wait(seconds)

    thread = Thread(target=loop, daemon=True)
    thread.start()
    return thread

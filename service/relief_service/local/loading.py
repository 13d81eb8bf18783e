"""Loading what a process keeps for life."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading() -> Iterator[None]:
    """Hides it from the collector, whose visits slow the start and copy its pages into forks."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()

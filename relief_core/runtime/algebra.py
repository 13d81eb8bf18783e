"""Keeps BLAS on the calling thread. On a busy machine its own wait far longer than they work."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock

from threadpoolctl import ThreadpoolController

_lock, _limit = Lock(), ExitStack()
_users: set[object] = set()


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def serial_algebra() -> Iterator[None]:
    """The limit is the whole process's, so the first job in sets it and the last out lifts it."""
    user = object()
    with _lock:
        if not _users:
            _limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _users.add(user)
    try:
        yield
    finally:
        with _lock:
            _users.remove(user)
            if not _users:
                _limit.close()

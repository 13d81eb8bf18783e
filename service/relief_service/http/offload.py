"""Runs parsing and formatting where it cannot hold up other requests.

Large inputs go to helper processes: parsers hold the interpreter lock, and a native one may crash.
"""

from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

from anyio import BrokenWorkerProcess, CapacityLimiter, to_process, to_thread

from relief_core.errors import InputError

Arguments = TypeVarTuple("Arguments")
Reply = TypeVar("Reply")

THREAD_BYTES = 512 * 2**10
_helpers = CapacityLimiter(4)


async def in_process(function: Callable[[*Arguments], Reply], *arguments: *Arguments) -> Reply:
    try:
        return await to_process.run_sync(function, *arguments, cancellable=True, limiter=_helpers)
    except (BrokenWorkerProcess, MemoryError):
        raise InputError(
            "Reading this table crashed or ran out of memory. Check that the file is not damaged, "
            "or send fewer rows or columns."
        ) from None


async def by_size(
    size: int, function: Callable[[*Arguments], Reply], *arguments: *Arguments
) -> Reply:
    """A thread if `size` bytes take only milliseconds, else a process."""
    if size <= THREAD_BYTES:
        return await to_thread.run_sync(function, *arguments)
    return await in_process(function, *arguments)

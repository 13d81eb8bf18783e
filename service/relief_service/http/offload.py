"""Runs parsing and formatting where it cannot hold up other requests.

Large inputs go to helper processes: parsers hold the interpreter lock, and a native one may crash.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar, TypeVarTuple

from anyio import BrokenWorkerProcess, CapacityLimiter, to_process, to_thread
from starlette.requests import ClientDisconnect, Request

from relief_core.errors import InputError

Arguments = TypeVarTuple("Arguments")
Reply = TypeVar("Reply")

THREAD_BYTES = 512 * 2**10
# Apart, so that what goes out cannot starve what comes in.
_readers, _writers = CapacityLimiter(4), CapacityLimiter(4)


async def in_process(
    function: Callable[[*Arguments], Reply],
    *arguments: *Arguments,
    limiter: CapacityLimiter = _readers,
) -> Reply:
    try:
        return await to_process.run_sync(function, *arguments, cancellable=True, limiter=limiter)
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


async def answer(
    request: Request,
    size: int | None,
    function: Callable[[*Arguments], Reply],
    *arguments: *Arguments,
) -> Reply:
    """`by_size` for making a response. Work that opens a table has no `size`: any may be large."""
    if size is not None and size <= THREAD_BYTES:
        return await to_thread.run_sync(function, *arguments)
    return await while_wanted(request, in_process(function, *arguments, limiter=_writers))


async def while_wanted(request: Request, work: Awaitable[Reply]) -> Reply:
    """Cancels `work`, which kills its process, if the client leaves. The body must be read."""

    async def until_the_client_leaves() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    task, left = asyncio.ensure_future(work), asyncio.create_task(until_the_client_leaves())
    try:
        await asyncio.wait([task, left], return_when=asyncio.FIRST_COMPLETED)
    finally:
        task.cancel()
        left.cancel()
        await asyncio.wait([task, left])
    if task.cancelled():
        raise ClientDisconnect
    return task.result()

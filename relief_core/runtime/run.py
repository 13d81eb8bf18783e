"""How a computation runs: on how many threads, who watches it, and who shares it."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Protocol, TypeVar

import numpy as np
from joblib import cpu_count
from numpy.typing import NDArray

Input = TypeVar("Input")
Output = TypeVar("Output")


class Share(Protocol):
    """Adds up a long pass between processes that all run the same request.

    Returns the sum of `compute(shard)` over `range(count)`. Each process computes the shards that
    no other has taken. `key` tells the passes of one request apart and is the same in every
    process; `report` takes the finished fraction of the pass.
    """

    def __call__(
        self,
        key: str,
        count: int,
        compute: Callable[[int], NDArray[np.float64]],
        report: Callable[[float], None],
    ) -> NDArray[np.float64]: ...


@cache
def all_cores() -> int:
    return int(cpu_count())


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    """Starting threads takes as long as scoring a small table, so they are kept."""
    return ThreadPoolExecutor(threads, thread_name_prefix="relief")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def _ignore(fraction: float) -> None:
    """Nobody is watching."""


@dataclass(frozen=True)
class Run:
    """`report` gets the finished fraction several times a second. To cancel, it raises."""

    threads: int = field(default_factory=all_cores)
    report: Callable[[float], None] = _ignore
    share: Share | None = None
    key: str = ""

    def part(self, start: float, end: float) -> "Run":
        """The run of one step, which covers `start` to `end` of this one's progress."""
        return replace(
            self,
            report=lambda fraction: self.report(start + fraction * (end - start)),
            key=f"{self.key}/{start!r}",
        )

    def alone(self) -> "Run":
        """The run of a step that other processes do not take part in."""
        return replace(self, share=None)

    def map(self, work: Callable[[Input], Output], items: Iterable[Input]) -> Iterator[Output]:
        """`work` on each item, in order, with progress. `work` must not call `map` itself."""
        items = list(items)
        outcomes = map(work, items) if min(self.threads, len(items)) < 2 else self._fan(work, items)
        for finished, outcome in enumerate(outcomes, 1):
            self.report(finished / len(items))
            yield outcome

    def each(self, work: Callable[[Input], object], items: Iterable[Input]) -> None:
        """`map`, for work that leaves its outcome in place."""
        deque(self.map(work, items), maxlen=0)

    def _fan(self, work: Callable[[Input], Output], items: list[Input]) -> Iterator[Output]:
        # A short queue bounds the memory of unread outcomes, and the work left after a cancel.
        queue: deque[Future[Output]] = deque()
        try:
            if len(items) <= self.threads:
                # Doing one here saves waking a thread, and being woken by it.
                queue.extend(_pool(self.threads).submit(work, item) for item in items[1:])
                yield work(items[0])
                items = []
            for item in items:
                queue.append(_pool(self.threads).submit(work, item))
                if len(queue) > 2 * self.threads:
                    yield queue.popleft().result()
            while queue:
                yield queue.popleft().result()
        finally:
            for future in queue:
                future.cancel()

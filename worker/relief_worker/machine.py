"""The memory and cores that this process may use, within its container or systemd unit."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from relief_core.runtime.run import all_cores

_CGROUPS = Path("/sys/fs/cgroup")


def memory_bytes() -> int:
    limits = [*_limits("", "memory.max"), *_limits("memory", "memory.limit_in_bytes")]
    return min(
        [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *(limit for (limit,) in limits)]
    )


def cores() -> int:
    limits = [*_limits("", "cpu.max"), *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min([all_cores(), *(math.ceil(quota / period) for quota, period in limits if quota > 0)])


def _limits(controller: str, *files: str) -> Iterator[list[int]]:
    """The numbers in `files`, for our cgroup and each above it. Version 2 names no controller."""
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if controller in controllers.split(","):
                own = PurePosixPath(path).relative_to("/")
                for folder in (_CGROUPS / controller / group for group in (own, *own.parents)):
                    with suppress(OSError, ValueError):  # no such file, or "max"
                        text = " ".join((folder / file).read_text() for file in files)
                        yield [int(word) for word in text.split()]

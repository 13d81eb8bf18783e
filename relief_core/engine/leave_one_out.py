"""Each feature's neighbours, chosen with that feature left out of the distance.

A search for the k nearest would have to run once for each feature. Here the rows are dealt into
buckets, and the nearest of each bucket is a neighbour. That takes a running minimum where the k
nearest would take a heap, so one lane serves each feature.

Distances are whole numbers, since rounding would break ties by the feature left out.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import uintp
from numpy.typing import NDArray

from relief_core.data.table import Indices
from relief_core.engine.capped import FULL_DIFF
from relief_core.runtime.compiling import inline


class Buckets(NamedTuple):
    """The rows that may be nearest in their bucket. Bucket b's are `ends[b - 1]` to `ends[b]`."""

    rows: Indices
    distances: NDArray[np.float32]
    ends: Indices


@inline
def fill_buckets(distances: Any, start: int, count: int, buckets: int, out: Buckets) -> None:
    """Leaving a feature out takes at most one full diff off a distance, so few rows can win."""
    size = uintp(0)
    for bucket in range(buckets):
        low, high = uintp(bucket * count // buckets), uintp((bucket + 1) * count // buckets)
        nearest = np.int32(distances[low])
        for at in range(low, high):
            nearest = min(nearest, np.int32(distances[at]))
        reach = np.float32(nearest + FULL_DIFF)
        for at in range(low, high):
            out.rows[size], out.distances[size] = start + np.intp(at), distances[at]
            size += uintp(distances[at] <= reach)
        out.ends[bucket] = size

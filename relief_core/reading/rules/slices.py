"""String work on millions of spellings, in bounded memory."""

from collections.abc import Callable

import polars as pl

_ROWS_AT_ONCE = 100_000


def in_slices(frame: pl.DataFrame, work: Callable[[pl.LazyFrame], pl.LazyFrame]) -> pl.DataFrame:
    """`work` treats each row alone, and its intermediate strings are far larger than its result."""
    starts = range(0, max(frame.height, 1), _ROWS_AT_ONCE)
    return pl.concat(work(frame.slice(start, _ROWS_AT_ONCE).lazy()).collect() for start in starts)

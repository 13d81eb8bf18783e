"""Which of the selected features repeat a better one."""

from itertools import chain

import numpy as np

from relief_core.data.sampling import some_rows
from relief_core.data.table import Flags, Indices, Table
from relief_core.runtime.run import Run
from relief_core.stats.association import MAX_LEVELS, Profiles

_MAX_ROWS = 20_000
# A block's columns have about this many rank vectors and indicators, which bounds its products.
_BLOCK_PARTS = 1024
_NUMERIC_PARTS = 4
# Past this, blocks are made again rather than kept.
_KEPT_BYTES = 2**28


def find_leaders(
    table: Table, positions: Indices, categorical: Flags, max_correlation: float, run: Run
) -> Indices:
    """For each column, best first: the rank of the kept column that it repeats, or its own.

    A column is compared with kept columns only. So a chain of near copies cannot remove one that
    has little in common with what stands in for it.
    """
    rows = some_rows(table.n_rows, _MAX_ROWS)
    leaders = np.arange(len(positions))
    parts = np.cumsum(np.where(categorical, MAX_LEVELS, _NUMERIC_PARTS))
    blocks = np.split(leaders.copy(), np.flatnonzero(np.diff((parts - 1) // _BLOCK_PARTS)) + 1)

    def profiles(ranks: Indices) -> Profiles:
        cells = table.take_columns(positions[ranks]).take_rows(rows).dense(ranks - ranks[0])
        return Profiles.of(cells, categorical[ranks])

    kept: list[Profiles] = []
    room = _KEPT_BYTES
    for number, ranks in enumerate(blocks if len(positions) else []):
        block = profiles(ranks)
        others = chain(kept, map(profiles, blocks[len(kept) : number]), [block])
        for earlier_ranks, earlier in zip(blocks, others, strict=False):
            _follow(leaders, earlier_ranks, ranks, earlier.association(block) > max_correlation)
        room -= block.parts.nbytes + block.energy.nbytes + block.known.nbytes
        if room > 0:
            kept.append(block)
        run.report((ranks[-1] + 1) ** 2 / len(positions) ** 2)
    return leaders


def _follow(leaders: Indices, earlier: Indices, later: Indices, close: Flags) -> None:
    close = close & np.less.outer(earlier, later)
    for row in np.flatnonzero(close.any(axis=1)):
        if leaders[earlier[row]] == earlier[row]:
            leaders[later[close[row] & (leaders[later] == later)]] = earlier[row]

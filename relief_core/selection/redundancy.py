"""Which of the selected features repeat a better one."""

import numpy as np

from relief_core.data.sampling import some_rows
from relief_core.data.table import Flags, Indices, Table
from relief_core.runtime.run import Run
from relief_core.stats.association import Profiles

_MAX_ROWS = 20_000
_BLOCK = 256


def find_leaders(
    table: Table, positions: Indices, categorical: Flags, max_correlation: float, run: Run
) -> Indices:
    """For each column, best first: the rank of the kept column that it repeats, or its own.

    A column is compared with kept columns only. So a chain of near copies cannot remove one that
    has little in common with what stands in for it.
    """
    rows = some_rows(table.n_rows, _MAX_ROWS)
    leaders = np.arange(len(positions))
    kept: list[tuple[Indices, Profiles]] = []
    for start in range(0, len(positions), _BLOCK):
        ranks = np.arange(start, min(start + _BLOCK, len(positions)))
        cells = table.take_columns(positions[ranks]).take_rows(rows).dense(ranks - start)
        block = Profiles.of(cells, categorical[ranks])
        for earlier_ranks, earlier in [*kept, (ranks, block)]:
            close = earlier.association(block) > max_correlation
            _follow(leaders, earlier_ranks, ranks, close)
        kept.append((ranks, block))
        run.report((ranks[-1] + 1) ** 2 / len(positions) ** 2)
    return leaders


def _follow(leaders: Indices, earlier: Indices, later: Indices, close: Flags) -> None:
    close = close & np.less.outer(earlier, later)
    for row in np.flatnonzero(close.any(axis=1)):
        if leaders[earlier[row]] == earlier[row]:
            leaders[later[close[row] & (leaders[later] == later)]] = earlier[row]

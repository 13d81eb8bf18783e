"""Compiles every kernel, or loads it from the disk cache, so that no job waits for the compiler."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from relief_core.engine.dense import SINGLE_PRECISION_CELLS
from relief_core.question import WeighRequest
from relief_core.run import Run
from relief_core.table import Table
from relief_core.weighing import weigh

ROWS = 1024
WIDE = SINGLE_PRECISION_CELLS // ROWS


def _tables() -> Iterator[Table]:
    """One of each kind that takes its own path through the engine. The target comes last."""
    random = np.random.default_rng(0)
    numbers = random.normal(size=(ROWS, WIDE))
    gappy = np.where(numbers[:, :3] > 2, np.nan, numbers[:, :3])
    gappy[0, 0] = -9999
    for cells in (
        numbers,
        random.normal(size=(2 * ROWS, 1)),
        gappy,
        random.integers(3, size=(ROWS, WIDE)),
        random.integers(3, size=(ROWS * 4, WIDE // 4)),
        random.integers(3, size=(40, 30)),
        random.integers(2, size=(ROWS, 2)),
    ):
        values = np.column_stack([cells, random.integers(2, size=len(cells))])
        yield Table([*map(str, range(cells.shape[1])), "y"], values)
    yield Table(["0", "1", "y"], sparse.csc_array(values[:64]))


def warm_up() -> None:
    run = Run(threads=1)
    for table in _tables():
        for algorithm in (
            {"name": "relieff"},
            {"name": "rrelieff"},
            {"name": "multisurf"},
            {"name": "relieff", "metric": "euclidean"},
            {"name": "relieff", "scaling": "zscore"},
            {"name": "multisurf", "scaling": "zscore"},
        ):
            request = {"target": "y", "algorithm": algorithm | {"sample": 8}}
            weigh(table, WeighRequest.model_validate(request), run)

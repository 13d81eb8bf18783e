"""Compiles every kernel, or loads it from the disk cache, so that no job waits for the compiler."""

from typing import Any

import numpy as np
from scipy import sparse

from relief_core.data.table import Table
from relief_core.drift import DriftOptions, check_drift
from relief_core.engine.dense import SINGLE_PRECISION_CELLS
from relief_core.engine.nearest import FEWEST_CROWDED_POINTS, MOST_COARSE_FEATURES
from relief_core.job.request import ScoreRequest
from relief_core.job.steps import score, weigh
from relief_core.runtime.run import Run

ROWS = 1024
WIDE = SINGLE_PRECISION_CELLS // ROWS
ALGORITHMS: list[dict[str, Any]] = [
    {"name": "relieff"},
    {"name": "rrelieff"},
    {"name": "multisurf"},
    {"name": "swrf"},
    {"name": "murelief"},
    {"name": "relieff", "metric": "euclidean"},
    {"name": "relieff", "scaling": "zscore"},
    {"name": "multiswrf", "scaling": "zscore"},
]


def warm_up() -> None:
    random, run = np.random.default_rng(0), Run(threads=1)

    def labelled(cells: Any) -> Table:
        values = np.column_stack([cells, random.integers(2, size=len(cells))])
        return Table([*map(str, range(cells.shape[1])), "y"], values)

    untidy = labelled(random.normal(size=(200, 3)))
    untidy.values[:20] = untidy.values[-20:]
    untidy.values[30:32, 0] = np.nan, -9999
    thin = Table(untidy.names, sparse.csc_array(untidy.values))
    crowd = random.normal(size=(FEWEST_CROWDED_POINTS, 2))
    crowd[0, 0] = np.nan
    # One table for each path through the engine.
    for table in (
        untidy,
        thin,
        labelled(random.normal(size=(ROWS, WIDE))),
        labelled(random.normal(size=(4 * ROWS, 1))),
        labelled(random.normal(size=(FEWEST_CROWDED_POINTS, 1))),
        labelled(crowd),
        labelled(random.normal(size=(8, MOST_COARSE_FEATURES + 1))),
        labelled(random.integers(3, size=(ROWS, WIDE))),
        labelled(random.integers(3, size=(ROWS * 4, WIDE // 4))),
        labelled(random.integers(3, size=(40, WIDE))),
    ):
        for algorithm in ALGORITHMS:
            body = {"target": "y", "algorithm": algorithm | {"sample": 8}}
            weigh(table, ScoreRequest.model_validate(body), run)
    score(labelled(random.normal(size=(40, 20))), ScoreRequest(target="y"), run)  # Many pairs.
    levelled = labelled(random.integers(6, size=(60, 2)))
    score(levelled, ScoreRequest(target="y", categorical=["0"], covariates=["1"]), run)
    for table in (untidy, thin):
        score(table, ScoreRequest(target="y"), run)
        check_drift(table, table, ScoreRequest(target="y"), DriftOptions(), run)

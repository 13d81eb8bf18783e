"""Compiles every kernel, or loads it from the disk cache, so that no job waits for the compiler."""

from itertools import product
from typing import Any

import numpy as np
from scipy import sparse

from relief_core.data.table import Table
from relief_core.drift import DriftOptions, check_drift
from relief_core.engine import sections, tiles
from relief_core.engine.coding import code_points
from relief_core.engine.dense import FEWEST_BYTE_CELLS
from relief_core.job.request import ScoreRequest
from relief_core.job.steps import score, weigh
from relief_core.runtime.run import Run

ALGORITHMS: list[dict[str, Any]] = [
    {"name": "relieff"},
    {"name": "rrelieff", "diff": "squared"},
    {"name": "swrf"},
    {"name": "murelief", "scaling": "quantile"},
    {"name": "multiswrf", "scaling": "zscore"},
    {"name": "iterative", "max_iter": 1},
    {"name": "iterative", "max_iter": 1, "diff": "squared"},
]
# Each tile kernel, with the types of its codes. The first may also add up in float32.
SCANS = {
    tiles.absolute_differences: (np.uint16, np.int32, np.float64),
    tiles.mismatches: (np.uint16, np.int32, np.float64),
    tiles.squares: (np.float32, np.float64),
    tiles.known_squares: (np.float32, np.float64),
    tiles.products: (np.float32, np.float64),
    tiles.differing_bits: (np.uint64,),
    tiles.common_bits: (np.uint64,),
    tiles.known_differing_bits: (np.uint64,),
}


def _warm_up_scans() -> None:
    for scan, types in SCANS.items():
        for codes, total in [(types[0], np.float32), *((each, np.float64) for each in types)]:
            none = np.empty((0, 0, 0, 0), codes)
            out, start = np.empty((0, 0), total), (np.empty(0, total),) * 2
            scan(none, none.reshape(0, 0, 0), none.reshape(0, 0), 1.0, start, out)


def warm_up() -> None:
    random, run = np.random.default_rng(0), Run(threads=1)

    def labelled(cells: Any) -> Table:
        values = np.column_stack([cells, random.integers(2, size=len(cells))])
        return Table([*map(str, range(cells.shape[1])), "y"], values)

    untidy = labelled(random.normal(size=(200, 3)))
    untidy.values[:20] = untidy.values[-20:]
    untidy.values[30:32, 0] = np.nan, -9999
    thin = Table(untidy.names, sparse.csc_array(untidy.values))
    tall = labelled(random.normal(size=(FEWEST_BYTE_CELLS // 4, 1)))
    tall_bytes = labelled(random.integers(200, size=(FEWEST_BYTE_CELLS // 3 + 1, 3)))
    tidy, few_valued = (
        labelled(random.integers(9, size=(256, width)) / step) for width, step in [(9, 7), (256, 1)]
    )
    _warm_up_scans()
    # One table for each path through the engine.
    for table in (untidy, thin, tidy, few_valued, tall, tall_bytes):
        for algorithm in ALGORITHMS[: 1 if table.n_rows > 1_000 else None]:
            body = {"target": "y", "algorithm": algorithm | {"sample": 8}}
            weigh(table, ScoreRequest.model_validate(body), run)
    for table, metric in product((untidy, tidy, few_valued), ("manhattan", "euclidean", "cosine")):
        body = {
            "target": "y",
            "algorithm": {"name": "relief", "metric": metric, "scaling": "zscore"},
        }
        space = weigh(table, ScoreRequest.model_validate(body), run).prepared.space
        for precision in (sections.COARSE, sections.FINE, sections.EXACT):
            if coding := code_points(space, np.arange(1), precision, run):
                coding.distances(np.arange(1))
        space.distances(np.arange(1), np.arange(1))
    score(labelled(random.normal(size=(40, 20))), ScoreRequest(target="y"), run)  # Many pairs.
    levelled = labelled(random.integers(6, size=(60, 2)))
    score(levelled, ScoreRequest(target="y", categorical=["0"], covariates=["1"]), run)
    for table in (untidy, thin):
        score(table, ScoreRequest(target="y"), run)
        check_drift(table, table, ScoreRequest(target="y"), DriftOptions(), run)

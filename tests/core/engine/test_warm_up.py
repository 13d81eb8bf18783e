"""No job waits for the compiler. The check runs as a script, where no other test has run."""

import subprocess
import sys

import numpy as np
import pytest
from numba.core import event
from scipy import sparse

from relief_core.data.table import Table
from relief_core.drift import DriftOptions, check_drift
from relief_core.job.request import ScoreRequest
from relief_core.job.steps import score, weigh
from relief_core.runtime.run import Run
from relief_core.warm_up import warm_up
from tests.core.synthetic import LARGE, make_case

ALGORITHMS = [
    {"name": "relieff"},
    {"name": "murelief"},
    {"name": "rrelieff", "metric": "euclidean"},
    {"name": "relieff", "metric": "cosine"},
    {"name": "swrfstar", "missing": "weka"},
    {"name": "multisurf", "scaling": "zscore"},
    {"name": "iterative", "max_iter": 2, "scaling": "quantile"},
]


def read_only(values):
    values = np.asfortranarray(values, np.float32)
    values.flags.writeable = False
    return values


def use_every_path():
    for _, kinds, n_rows, extra in LARGE.values():
        case = make_case(kinds, n_rows, **extra)
        for wrap in (read_only, sparse.csc_array):
            table = Table([*case.names, "y"], wrap(np.column_stack([case.cells, case.y])))
            for algorithm in ALGORITHMS:
                weigh(table, ScoreRequest(target="y", algorithm=algorithm | {"sample": 9}), Run())
            few = table.take_rows(np.arange(130) % min(n_rows, 120))
            score(few, ScoreRequest(target="y"), Run())
            check_drift(few, few, ScoreRequest(target="y"), DriftOptions(), Run())


@pytest.mark.slow
def test_nothing_is_compiled_or_loaded_after_warming_up():
    command = [sys.executable, "-m", "tests.core.engine.test_warm_up"]
    assert subprocess.check_output(command, text=True).strip() == "0"


def test_another_process_finds_every_kernel_on_disk():
    warm_up()
    code = (
        "from numba.core.event import install_recorder; from relief_core.warm_up import warm_up\n"
        "with install_recorder('numba:compile') as recorder: warm_up()\n"
        "print(len(recorder.buffer))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "0"


if __name__ == "__main__":
    warm_up()
    with event.install_recorder("numba:compiler_lock") as recorder:
        use_every_path()
    print(len(recorder.buffer))

"""Small tables with known answers, and a short way to score them."""

import numpy as np

from relief_core.data.table import Table
from relief_core.job.request import ScoreRequest
from relief_core.job.steps import score
from relief_core.runtime.run import Run


def table_of(**columns):
    values, levels = [], {}
    for position, column in enumerate(map(np.asarray, columns.values())):
        if column.dtype.kind == "U":
            labels, column = np.unique(column, return_inverse=True)
            levels[position] = labels.tolist()
        values.append(column)
    return Table(list(columns), np.column_stack(values).astype(float), levels)


def noise_columns(rng, rows, count):
    return {f"noise{number}": rng.uniform(-1, 1, rows) for number in range(count)}


def interaction(rows=300, seed=0):
    """The class is whether `a` and `b` have the same sign. Neither says anything alone."""
    rng = np.random.default_rng(seed)
    a, b = rng.uniform(-1, 1, (2, rows))
    return {"a": a, "b": b, **noise_columns(rng, rows, 6), "y": np.where(a * b > 0, "yes", "no")}


def linear(rows=300, seed=0):
    """A numeric target, from the number `a` and the category `kind`."""
    rng = np.random.default_rng(seed)
    a, kind = rng.uniform(-1, 1, rows), rng.choice(["p", "q", "r"], rows)
    y = 2 * a + 2 * (kind == "q") + rng.normal(0, 0.1, rows)
    return {"a": a, "kind": kind, **noise_columns(rng, rows, 6), "y": y}


def pure_noise(rows=120, width=30, seed=0):
    rng = np.random.default_rng(seed)
    return {**noise_columns(rng, rows, width), "y": rng.permutation(rows) % 2}


def request_of(**body):
    return ScoreRequest.model_validate({"target": "y", **body})


def scored(columns, **body):
    return score(table_of(**columns), request_of(**body), Run(threads=1))

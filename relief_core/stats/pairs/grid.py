"""A pair as the result shows it, with a grid from which its heat map is drawn."""

import numpy as np
from pydantic import JsonValue

from relief_core.data.display import show_range
from relief_core.data.model import Model, for_example
from relief_core.data.table import Floats, Indices, Table
from relief_core.preparation.prepared import Prepared
from relief_core.stats.levels import MISSING

_GRID: JsonValue = {
    "bins": [["20 to 59.9", "60.1 to 100"], ["600 to 1800", "1802 to 3000"]],
    "of_class": "yes",
    "target": [[0.24, 1.0], [1.0, 0.22]],
    "rows": [[148, 155], [151, 146]],
}


class PairGrid(Model):
    """The target in every combination of two features' bins."""

    model_config = for_example(_GRID)

    bins: list[list[str]]
    """The names of the first feature's bins, which run down, and of the second's, across."""
    of_class: str | None
    """The class whose rate `target` holds. Null for regression, where it holds the mean."""
    target: list[list[float | None]]
    """The rate or mean in each cell, line by line. Null where a cell is empty."""
    rows: list[list[int]]
    """How many of the tested rows each cell holds."""


class Pair(Model):
    """Two features that say more together than apart."""

    model_config = for_example(
        {"features": ["load", "speed"], "z_score": 11.2, "q_value": 1e-20, "grid": _GRID}
    )

    features: list[str]
    """Their names, in alphabetical order."""
    z_score: float
    """How many standard deviations their joint effect stands above their separate effects."""
    q_value: float
    """The lowest false discovery rate at which it is reported, among all the pairs scanned."""
    grid: PairGrid | None = None
    """Given for the ten best pairs."""


def draw_grid(
    prepared: Prepared, rows: Indices, features: Indices, codes: Indices, of_class: int | None
) -> PairGrid:
    """`codes` holds both `features`' bins in `rows`."""
    known, target = (codes != MISSING).all(axis=0), prepared.target
    weights = np.ones(len(rows))
    if of_class is not None:
        # A sample favours the rare classes, so each row stands for its class's rows in the table.
        classes = target.classes[rows]
        weights = np.bincount(target.classes)[classes] / np.bincount(classes)[classes]
    rows, weights = rows[known], weights[known]
    down, across = (np.unique(each[known], return_inverse=True)[1] for each in codes)
    shape = down.max() + 1, across.max() + 1
    cells, values = down * shape[1] + across, target.values[rows]
    counts = np.bincount(cells, minlength=shape[0] * shape[1])
    weights /= np.bincount(cells, weights)[cells]
    parts = (values if of_class is None else values == of_class) * weights
    means = np.bincount(cells, parts, len(counts)).astype(object)
    means[counts == 0] = None
    return PairGrid(
        bins=[
            _bin_names(prepared, feature, rows, bins)
            for feature, bins in zip(features.tolist(), (down, across), strict=True)
        ],
        of_class=None if of_class is None else target.labels[of_class],
        target=means.reshape(shape).tolist(),
        rows=counts.reshape(shape).tolist(),
    )


def _bin_names(prepared: Prepared, feature: int, rows: Indices, bins: Indices) -> list[str]:
    position = int(prepared.columns[feature])
    values, categorical = prepared.table.column(position)[rows], prepared.categorical[feature]
    return [
        _bin_name(prepared.table, position, values[bins == at], categorical)
        for at in range(bins.max() + 1)
    ]


def _bin_name(table: Table, position: int, values: Floats, categorical: bool) -> str:
    values = values[values == values]
    if not len(values):
        return "missing"  # Imputed cells may have a bin to themselves.
    low, high = values.min(), values.max()
    return "other" if categorical and low < high else show_range(table, position, low, high)

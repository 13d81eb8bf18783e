"""Stratified folds and subsamples in which rows that belong together stay together.

`units` numbers, from 0, the set of rows that each row belongs to. `strata` are class codes, or
bands of a numeric target.
"""

import numpy as np

from relief_core.data.sampling import draw_rows
from relief_core.data.table import Indices


def generator(seed: int) -> np.random.Generator:
    """Not `default_rng(seed)` itself: people simulate tables with that, and the same numbers
    would split the rows by their first column."""
    return np.random.default_rng(seed).spawn(1)[0]


def assign_folds(units: Indices, strata: Indices, folds: int, rng: np.random.Generator) -> Indices:
    """Each row's fold. scikit-learn's StratifiedGroupKFold loops over the groups in Python."""
    unit_strata = _unit_strata(units, strata)
    order = draw_rows(unit_strata, np.bincount(unit_strata), rng)
    return (np.argsort(order) % folds)[units]


def subsample(
    units: Indices, strata: Indices, fraction: float, rng: np.random.Generator
) -> Indices:
    """The rows, in order, of that share of each stratum's units: some, and if possible not all."""
    unit_strata = _unit_strata(units, strata)
    sizes = np.bincount(unit_strata)
    quotas = np.maximum(np.minimum(np.round(fraction * sizes), sizes - 1), 1).astype(np.intp)
    return np.flatnonzero(np.isin(units, draw_rows(unit_strata, quotas, rng)))


def _unit_strata(units: Indices, strata: Indices) -> Indices:
    """A mixed unit counts as its rarest."""
    rarity = np.argsort(np.argsort(-np.bincount(strata), kind="stable"))
    unit_strata = np.zeros(units.max() + 1, dtype=np.intp)
    np.maximum.at(unit_strata, units, rarity[strata])
    return unit_strata

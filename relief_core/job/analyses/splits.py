"""Stratified folds and subsamples in which rows that belong together stay together.

`units` numbers, from 0, the set of rows that each row belongs to. `strata` are class codes, or
bands of a numeric target.
"""

import numpy as np

from relief_core.data.table import Indices


def generator(seed: int) -> np.random.Generator:
    """Not `default_rng(seed)` itself: people simulate tables with that, and the same numbers
    would split the rows by their first column."""
    return np.random.default_rng(seed).spawn(1)[0]


def assign_folds(units: Indices, strata: Indices, folds: int, rng: np.random.Generator) -> Indices:
    """Each row's fold. scikit-learn's StratifiedGroupKFold loops over the groups in Python."""
    order, _ = _shuffle_within_strata(units, strata, rng)
    return (np.argsort(order) % folds)[units]


def subsample(
    units: Indices, strata: Indices, fraction: float, rng: np.random.Generator
) -> Indices:
    """The rows, in order, of that share of each stratum's units: some, and if possible not all."""
    order, sorted_strata = _shuffle_within_strata(units, strata, rng)
    place = np.arange(len(order)) - np.searchsorted(sorted_strata, sorted_strata)
    sizes = np.bincount(sorted_strata)
    wanted = np.maximum(np.minimum(np.round(fraction * sizes), sizes - 1), 1)
    drawn = order[place < wanted[sorted_strata]]
    return np.flatnonzero(np.isin(units, drawn))


def _shuffle_within_strata(
    units: Indices, strata: Indices, rng: np.random.Generator
) -> tuple[Indices, Indices]:
    """The units sorted by stratum, and those strata. A mixed unit counts as its rarest."""
    rarity = np.argsort(np.argsort(-np.bincount(strata), kind="stable"))
    unit_strata = np.zeros(units.max() + 1, dtype=np.intp)
    np.maximum.at(unit_strata, units, rarity[strata])
    order = np.lexsort((rng.random(len(unit_strata)), unit_strata))
    return order, unit_strata[order]

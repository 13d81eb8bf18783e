"""Stratified folds and subsamples in which rows that belong together stay together.

`units` numbers, from 0, the set of rows that each row belongs to. `strata` are class codes, or
bands of a numeric target.
"""

import numpy as np

from relief_core.table import Indices


def assign_folds(units: Indices, strata: Indices, folds: int, rng: np.random.Generator) -> Indices:
    """Each row's fold. scikit-learn's StratifiedGroupKFold loops over the groups in Python."""
    order, _ = _shuffle_within_strata(units, strata, rng)
    return (np.argsort(order) % folds)[units]


def subsample(
    units: Indices, strata: Indices, fraction: float, rng: np.random.Generator
) -> Indices:
    """The rows, in order, of that share of the units, rounded up in every stratum."""
    order, sorted_strata = _shuffle_within_strata(units, strata, rng)
    place = np.arange(len(order)) - np.searchsorted(sorted_strata, sorted_strata)
    drawn = order[place < fraction * np.bincount(sorted_strata)[sorted_strata]]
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

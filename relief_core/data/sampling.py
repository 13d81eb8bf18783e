"""Random rows: a quota is set for each stratum, and then drawn from it."""

import numpy as np

from relief_core.data.table import Indices


def draw_rows(strata: Indices, quotas: Indices, random: np.random.Generator) -> Indices:
    """The chosen rows, stratum by stratum. With one seed, larger quotas contain smaller ones."""
    # numpy sorts narrow whole numbers in linear time.
    by_stratum = np.argsort(strata.astype(np.min_scalar_type(len(quotas))), kind="stable")
    members = np.split(by_stratum, np.bincount(strata).cumsum()[:-1])
    pairs = zip(members, quotas, strict=True)
    return np.concatenate([random.permutation(rows)[:quota] for rows, quota in pairs])


def proportional_quotas(sizes: Indices, total: int) -> Indices:
    """A stratum too small for a row still gets one."""
    bounds = np.round(sizes.cumsum() * total / sizes.sum()).astype(np.intp)
    return np.asarray(np.maximum(np.diff(bounds, prepend=0), 1))


def balanced_quotas(sizes: Indices, total: int) -> Indices:
    """About as many from each stratum, so that a rare one is kept whole."""
    ordered = np.sort(sizes)
    spare = total - (ordered.cumsum() - ordered)
    return np.minimum(sizes, max(1, int((spare / np.arange(len(sizes), 0, -1)).max())))


def some_rows(n_rows: int, most: int) -> Indices:
    """The case of one stratum, in time that follows `most`: always the same rows, in order."""
    if n_rows <= most:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, most, replace=False))

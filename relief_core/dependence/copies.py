"""Tells copied rows from rows that are equal by chance, as in a few discrete columns."""

import numpy as np
from numpy.typing import NDArray

from relief_core.problem import Problem
from relief_core.table import Floats, Indices

FEWEST_PATTERNS = 16
SAMPLE_ROWS = 10_000
SAMPLE_CELLS = 1 << 19


def find_originals(problem: Problem, groups: Indices | None) -> Indices:
    """For each row, the first row of which it is a copy, or else itself."""
    everyone = np.arange(problem.space.n_rows)
    keys = _mix(problem.space.fingerprints) + _hash(problem.target.values, 1)
    if groups is not None:
        keys += _hash(groups, 2)
    if np.diff(np.sort(keys)).all():
        return everyone
    _, firsts, patterns, counts = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    if len(counts) < FEWEST_PATTERNS:
        return everyone
    copies = int(np.gcd.reduce(counts)) if counts.min() < counts.max() else 1
    if copies > 1:
        return _deal(patterns, copies)
    return everyone if _by_chance(problem) else firsts[patterns]


def _deal(patterns: Indices, copies: int) -> Indices:
    """Every pattern occurs a multiple of `copies` times, so the whole table was repeated."""
    together = np.argsort(patterns, kind="stable")
    originals = np.empty_like(together)
    originals[together] = np.repeat(together[::copies], copies)
    return originals


def _by_chance(problem: Problem) -> bool:
    n_rows, n_features = problem.space.n_rows, problem.space.n_features
    size = min(n_rows, SAMPLE_ROWS, max(FEWEST_PATTERNS, SAMPLE_CELLS // max(n_features, 1)))
    rows = np.sort(np.random.default_rng(0).choice(n_rows, size, replace=False))
    cells = _hash(problem.space.dense(rows), np.arange(n_features) + 3)
    agreement = _equal_pairs(cells) / (size * (size - 1) / 2)
    if n_rows * np.prod(agreement) > 2:
        return True  # There are more rows than patterns to choose from.
    # Copies agree in every column. Rows that meet by chance agree in all columns but one about
    # as often as that column's own spread suggests, however correlated the others are.
    others = (cells.sum(axis=1) + _hash(problem.target.values[rows], 1))[:, None] - cells
    exact = _equal_pairs(others[:, :1] + cells[:, :1])[0]
    near = _equal_pairs(others) - exact
    surely_near = np.maximum(near - 3 * np.sqrt(near), 0)
    return bool(np.any(surely_near * agreement > exact * (1 - agreement) / 2))


def _equal_pairs(hashes: NDArray[np.uint64]) -> Floats:
    """The number of pairs of rows that are equal, for each column."""
    ordered = np.sort(hashes, axis=0)
    places = np.arange(1, len(ordered))[:, None]
    starts = np.maximum.accumulate(places * (ordered[1:] != ordered[:-1]), axis=0)
    return np.asarray((places - starts).sum(axis=0), dtype=np.float64)


def _hash(values: Floats | Indices, salt: int | Indices) -> NDArray[np.uint64]:
    bits = np.nan_to_num(values + 0.0, nan=-1.0).view(np.uint64)
    return _mix(_mix(bits) + np.asarray(salt, dtype=np.uint64))


def _mix(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Spreads every bit over all 64, so that sums of hashes do not collide."""
    for _ in range(2):
        bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return bits

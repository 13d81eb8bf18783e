"""Tells copied rows from rows that are equal by chance, as in a few discrete columns."""

import numpy as np
from numpy.typing import NDArray

from relief_core.engine.compiling import kernel
from relief_core.engine.twins import cell_hash
from relief_core.problem import Problem
from relief_core.table import Floats, Indices

FEWEST_PATTERNS = 16
SAMPLE_ROWS = 10_000
SAMPLE_CELLS = 1 << 19


def find_originals(problem: Problem, groups: Indices | None) -> Indices:
    """For each row, the first row of which it is a copy, or else itself."""
    everyone = np.arange(problem.space.n_rows)
    labels = problem.target.values
    if groups is not None:
        labels = np.unique(labels + 1j * groups, return_inverse=True)[1].astype(np.float64)
    twins = problem.space.twins(labels)
    if twins is None:
        return everyone
    counts = np.bincount(twins)
    counts = counts[counts > 0]
    if not FEWEST_PATTERNS <= len(counts) < len(twins):
        return everyone
    copies = int(np.gcd.reduce(counts)) if counts.min() < counts.max() else 1
    if copies > 1:
        return _deal(twins, copies)
    return everyone if _by_chance(problem) else twins


def _deal(patterns: Indices, copies: int) -> Indices:
    """Every pattern occurs a multiple of `copies` times, so the whole table was repeated."""
    together = np.argsort(patterns, kind="stable")
    originals = np.empty_like(together)
    originals[together] = np.repeat(together[::copies], copies)
    return originals


def _by_chance(problem: Problem) -> bool:
    space, generator = problem.space, np.random.default_rng(0)
    size = min(space.n_rows, SAMPLE_ROWS, max(FEWEST_PATTERNS, SAMPLE_CELLS // space.n_features))
    rows = generator.choice(space.n_rows, size, replace=False)
    cells = _hash_cells(
        np.ascontiguousarray(np.column_stack([space.dense(rows), problem.target.values[rows]]))
    )
    whole, cells = cells.sum(axis=1, keepdims=True), cells[:, :-1]
    agreement = _equal_pairs(cells) / (size * (size - 1) / 2)
    if space.n_rows * np.prod(agreement) > 2:
        return True  # There are more rows than patterns to choose from.
    # Copies agree in every column. Rows that meet by chance agree in all columns but one about
    # as often as that column's own spread suggests, however correlated the others are.
    exact = _equal_pairs(whole)
    near = _equal_pairs(whole - cells) - exact
    surely_near = np.maximum(near - 3 * np.sqrt(near), 0)
    return bool(np.any(surely_near * agreement > exact * (1 - agreement) / 2))


def _equal_pairs(hashes: NDArray[np.uint64]) -> Floats:
    """The number of pairs of rows that are equal, for each column."""
    ordered = np.sort(hashes, axis=0)
    places = np.arange(1, len(ordered))[:, None]
    starts = np.maximum.accumulate(places * (ordered[1:] != ordered[:-1]), axis=0)
    return np.asarray((places - starts).sum(axis=0), dtype=np.float64)


@kernel
def _hash_cells(cells: Floats) -> NDArray[np.uint64]:
    """A row's hash is their sum, so a subtraction leaves a column out."""
    hashes = np.empty(cells.shape, np.uint64)
    for row in range(len(cells)):
        for column in range(cells.shape[1]):
            hashes[row, column] = cell_hash(cells[row, column], column)
    return hashes

"""Tells copied rows from rows that are equal by chance, as in a few discrete columns."""

import numpy as np

from relief_core.data.sampling import some_rows
from relief_core.data.table import Flags, Floats, Indices
from relief_core.engine.duplicates import Fingerprints, cell_hash
from relief_core.engine.space import Space
from relief_core.preparation.prepared import Prepared
from relief_core.runtime.compiling import kernel

FEWEST_PATTERNS = 16
SAMPLE_ROWS = 10_000
SAMPLE_CELLS = 1 << 19
# Correlated columns may agree this much more often than independent ones.
CORRELATION_ALLOWANCE = 5
# Replicates need evidence beyond doubt: a row may expect no more equal rows than this by chance.
MOST_CHANCE_REPLICATES = 1e-4
CHANCE_RATIO, MOST_INCOMPLETE = 4, 32
# Or else a label and the first column could swap values and leave their sum the same.
_LABEL_SALT = np.uint64(3)


def find_originals(prepared: Prepared, groups: Indices | None) -> Indices:
    """For each row, the first row of which it is a copy, or else itself."""
    everyone, labels = np.arange(prepared.space.n_rows), prepared.target.values
    if groups is not None:
        labels = np.unique(labels + 1j * groups, return_inverse=True)[1].astype(np.float64)
    duplicates = prepared.space.first_duplicates(labels)
    if duplicates is None or not FEWEST_PATTERNS <= len(counts := _counts(duplicates)) < len(
        duplicates
    ):
        return everyone
    # Equal counts are a designed experiment, or else `_by_chance` will see the copies.
    copies = int(np.gcd.reduce(counts)) if counts.min() < counts.max() else 1
    if copies > 1:
        return _deal(duplicates, copies)
    if _by_chance(prepared.space, labels):
        return everyone
    return np.where(
        _equal_for_lack_of_cells(prepared.space, duplicates != everyone), everyone, duplicates
    )


def find_replicates(space: Space, rows: Indices) -> Indices | None:
    """Groups of rows with the same features and different targets, if most `rows` are in one."""
    no_labels = np.zeros(space.n_rows)
    duplicates = space.first_duplicates(no_labels)
    if duplicates is None:
        return None
    counts = _counts(duplicates[rows])
    # One large pattern is a common value, such as all zeros.
    if not FEWEST_PATTERNS <= len(counts) <= len(rows) / 1.5 or counts.max() > len(rows) / 5:
        return None
    agreement = _agreement(_hash_variables(space.dense(_some_rows(space))))
    unlikely = space.n_rows * np.prod(agreement) < MOST_CHANCE_REPLICATES
    return duplicates if unlikely and not _by_chance(space, no_labels) else None


def _equal_for_lack_of_cells(space: Space, repeats: Flags) -> Flags:
    """Flags the rows that miss a feature, where those repeat far more often than the others.

    Copying does not favour them, while chance does: they have less to differ in.
    """
    flags = np.zeros(space.n_rows, np.bool_)
    incomplete = np.flatnonzero(space.features.incomplete)[:MOST_INCOMPLETE]
    if len(incomplete):
        for missing in np.isnan(space.select(incomplete).dense(np.arange(space.n_rows))).T:
            minority = 0 < missing.sum() < len(missing) / 2
            if minority and repeats[missing].mean() > CHANCE_RATIO * repeats[~missing].mean():
                flags |= missing
    return flags


def _counts(duplicates: Indices) -> Indices:
    counts = np.bincount(duplicates)
    return counts[counts > 0]


def _deal(duplicates: Indices, copies: int) -> Indices:
    """Every pattern occurs a multiple of `copies` times, so the whole table was repeated."""
    together = np.argsort(duplicates, kind="stable")
    originals = np.empty_like(together)
    originals[together] = np.repeat(together[::copies], copies)
    return originals


def _by_chance(space: Space, labels: Floats) -> bool:
    rows = _some_rows(space)
    cells, label = _hash_variables(space.dense(rows)), _hash_variables(labels[rows].reshape(-1, 1))
    whole = cells.sum(axis=1, keepdims=True) + label * _LABEL_SALT
    agreement, exact = _agreement(cells), _equal_pairs(whole)[0]
    if space.n_rows * np.prod(agreement) > 2:
        return True  # There are more rows than patterns to choose from.
    if np.prod(agreement) * _agreement(label)[0] * CORRELATION_ALLOWANCE > _agreement(whole)[0] > 0:
        return True
    # Copies agree in every column. Rows that meet by chance agree in all columns but one about
    # as often as that column's own spread suggests, however correlated the others are.
    near = _equal_pairs(whole - cells) - exact
    surely_near = np.maximum(near - 3 * np.sqrt(near), 0)
    return bool(np.any(surely_near * agreement > exact * (1 - agreement) / 2))


def _some_rows(space: Space) -> Indices:
    size = min(SAMPLE_ROWS, max(FEWEST_PATTERNS, SAMPLE_CELLS // space.n_features))
    return some_rows(space.n_rows, size)


def _agreement(hashes: Fingerprints) -> Floats:
    """The chance that two rows are equal, for each column."""
    return _equal_pairs(hashes) / (len(hashes) * (len(hashes) - 1) / 2)


def _equal_pairs(hashes: Fingerprints) -> Floats:
    ordered = np.sort(hashes, axis=0)
    positions = np.arange(1, len(ordered))[:, None]
    starts = np.maximum.accumulate(positions * (ordered[1:] != ordered[:-1]), axis=0)
    return np.asarray((positions - starts).sum(axis=0), dtype=np.float64)


@kernel
def _hash_variables(cells: Floats) -> Fingerprints:
    """A hash for each row and variable. Their sum is a row's, so a subtraction leaves one out.

    Adjacent columns of which at most one is ever set, as in one-hot coding, are one variable.
    """
    hashes = np.zeros(cells.shape, np.uint64)
    variable, taken = 0, np.zeros(len(cells), np.bool_)
    for column in range(cells.shape[1]):
        clash = False
        for row in range(len(cells)):
            clash |= taken[row] and cells[row, column] != 0
        variable += clash
        for row in range(len(cells)):
            taken[row] = (taken[row] and not clash) or cells[row, column] != 0
            hashes[row, variable] += cell_hash(cells[row, column], column)
    return hashes[:, : variable + 1]

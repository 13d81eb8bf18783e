"""Finds duplicate rows, which are searched once so that groups of ties do not grow quadratic.

Equal 64-bit hashes count as equal rows. A collision is only plausible among many millions of rows,
where confusing two of them moves no weight by 1e-6.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from relief_core.data.table import Floats, Indices
from relief_core.runtime.compiling import inline, kernel

Fingerprints: TypeAlias = NDArray[np.uint64]

_SALT = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MIXER = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MIXER = np.uint64(0x94D049BB133111EB)


@inline
def cell_hash(value: float, column: int) -> np.uint64:
    """The SplitMix64 finaliser over a cell's bits and its column. A row's hash is their sum."""
    bits = np.float64(value).view(np.uint64)
    # Zero has two signs, and NaN many forms.
    bits = bits if abs(value) > 0 else np.uint64(value != value)
    bits += np.uint64(column + 1) * _SALT
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST_MIXER
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND_MIXER
    return bits ^ (bits >> np.uint64(31))


def have_repeats(hashes: Fingerprints) -> bool:
    ordered = np.sort(hashes)
    return bool((ordered[1:] == ordered[:-1]).any())


@kernel
def first_equal_rows(fingerprints: Fingerprints, labels: Floats) -> Indices:
    """For each row, the first row with the same fingerprint and label."""
    size = 4
    while size < 2 * len(fingerprints):
        size *= 2
    seen, firsts = np.zeros(size, np.intp), np.empty(len(fingerprints), np.intp)
    for row in range(len(fingerprints)):
        slot = np.intp(fingerprints[row] + cell_hash(labels[row], -2)) & (size - 1)
        while seen[slot] and not (
            fingerprints[seen[slot] - 1] == fingerprints[row]
            and labels[seen[slot] - 1] == labels[row]
        ):
            slot = (slot + 1) & (size - 1)
        seen[slot] = seen[slot] or row + 1
        firsts[row] = seen[slot] - 1
    return firsts

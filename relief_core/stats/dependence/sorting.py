"""Finds what a file is sorted by. Sorting makes neighbours alike, though they are independent."""

from dataclasses import dataclass

import numpy as np

from relief_core.data.table import Flags, Floats, Indices
from relief_core.preparation.target import Target

DEEPEST_SORT = 12
# A key with more values than this hides clusters that are better treated as dependent.
COARSE_KEY_VALUES = 20
# Sorted classes change once each, and a few sorted files may have been joined.
CHANGES_PER_CLASS = 3
# A number that follows the row number this closely is a clock or a counter, not a measurement.
CLOCK_CORRELATION = 0.995


@dataclass(frozen=True)
class Sorting:
    """`keys` flags the features that the rows are sorted by, at any depth.

    The `coarse` ones split the file into a few `runs`. `by_measurement` says that one with many
    values gives every related feature a smooth trend.
    """

    keys: Flags
    coarse: Indices
    runs: int
    by_measurement: bool


def is_sorted(target: Target, rows: Indices) -> bool:
    steps = np.diff(target.unit_values[rows])
    if target.task == "classification":
        return bool(np.count_nonzero(steps) < CHANGES_PER_CLASS * len(target.labels))
    return bool((steps >= 0).all() or (steps <= 0).all())


def find_sorting(cells: Floats, categorical: Flags, inside: Flags) -> Sorting:
    """`cells` are rows in file order. `inside` flags the steps that stay within a known run."""
    steps = np.diff(cells, axis=0)
    keys = np.zeros(len(categorical), dtype=np.bool_)
    coarse, runs, by_measurement = [], 1, False
    for depth in range(DEEPEST_SORT):
        found = _in_order(cells, steps, categorical, inside)
        if inside.mean() <= 0.5 or not found.any():
            break
        # The key that changes least comes first, and the others may be sorted within it.
        changes = inside[:, None] & (np.abs(steps[:, found]) > 0)
        first = changes.sum(axis=0).argmin()
        key = int(np.flatnonzero(found)[first])
        keys |= found
        inside = inside & ~changes[:, first]
        if np.count_nonzero(~inside) < COARSE_KEY_VALUES:
            coarse.append(key)
            runs = 1 + int(np.count_nonzero(~inside))
        elif depth == len(coarse) and not categorical[key]:
            by_measurement = not _is_clock(cells[:, key])
    return Sorting(keys, np.array(coarse, dtype=np.intp), runs, by_measurement)


def _in_order(cells: Floats, steps: Floats, categorical: Flags, inside: Flags) -> Flags:
    """Which features, within every run, only rise, only fall or never return to a category."""
    within = steps[inside]
    rises, falls = (within > 0).sum(axis=0), (within < 0).sum(axis=0)
    changes = rises + falls
    found: Flags = (rises == 0) != (falls == 0)
    runs = np.concatenate([[0], np.cumsum(~inside)])
    most_changes = np.fmax.reduce(cells, axis=0) * (runs[-1] + 1)
    for f in np.flatnonzero(categorical & (changes > 0) & (changes <= most_changes)):
        visited = np.unique(runs + 1j * cells[:, f])
        found[f] |= len(visited) >= changes[f] + runs[-1] + 1
    return found


def _is_clock(values: Floats) -> bool:
    known = np.flatnonzero(values == values)
    return bool(abs(np.corrcoef(known, values[known])[0, 1]) > CLOCK_CORRELATION)

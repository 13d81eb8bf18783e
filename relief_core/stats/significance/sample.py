"""Which rows a test reads, in what order, and which of them are separate evidence."""

from dataclasses import dataclass

import numpy as np

from relief_core.data.table import Indices
from relief_core.job.plan import Problem
from relief_core.stats.dependence import Dependence


@dataclass(frozen=True)
class Sample:
    """`rows` are laid out unit by unit: single rows or groups at random, blocks of time in order.

    `unit_starts` are the places in `rows` at which each unit begins.
    """

    rows: Indices
    unit_starts: Indices
    grouped: bool
    ordered: bool

    @property
    def strangers(self) -> Indices:
        """For each place, how many of the rows before it are independent of it."""
        starts = self.unit_starts
        sizes = np.diff(starts, append=len(self.rows))
        if self.ordered and not self.grouped:
            starts = np.concatenate([[0], starts[:-1]])  # The block before touches this one.
        return np.repeat(starts, sizes)


def draw(problem: Problem, dependence: Dependence, size: int) -> Sample:
    """At most `size` rows, none a copy of another."""
    generator = np.random.default_rng(problem.seed)
    rows = generator.permutation(dependence.distinct)
    # Favouring a class would crowd the sample into the times when it occurs.
    if len(rows) > size and problem.target.task == "classification" and not dependence.ordered:
        rows = rows[_evenly_by_class(problem.target.classes[rows], size)]
    rows = np.sort(rows[:size]) if dependence.ordered else rows[:size]
    grouped = dependence.groups is not None
    units = dependence.units[rows]
    if grouped:
        units = generator.permutation(units.max() + 1)[units]
        together = np.argsort(units, kind="stable")
        rows, units = rows[together], units[together]
    return Sample(rows, np.flatnonzero(np.diff(units, prepend=-1)), grouped, dependence.ordered)


def _evenly_by_class(classes: Indices, size: int) -> Indices:
    """Places of about the same number of rows from each class, so a rare class is kept whole."""
    counts = np.bincount(classes)
    ordered = np.sort(counts)
    spare = size - (ordered.cumsum() - ordered)
    quota = (spare / np.arange(len(counts), 0, -1)).max()
    # Taking each class's first rows would leave only the rare classes at the end.
    turns = np.empty(len(classes))
    by_class = np.argsort(classes.astype(np.min_scalar_type(len(counts))), kind="stable")
    turns[by_class] = np.arange(len(classes)) - np.repeat(counts.cumsum() - counts, counts)
    rates = np.minimum(quota / np.maximum(counts, 1), 1)[classes]
    return np.flatnonzero(np.floor((turns + 1) * rates) > np.floor(turns * rates))

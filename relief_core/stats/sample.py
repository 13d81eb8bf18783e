"""Which rows a test reads, in what order, and which of them are separate evidence."""

from dataclasses import dataclass

import numpy as np

from relief_core.data.sampling import balanced_quotas, draw_rows
from relief_core.data.table import Indices
from relief_core.preparation.prepared import Prepared
from relief_core.stats.dependence import Dependence


@dataclass(frozen=True)
class TestedRows:
    """`rows` are laid out unit by unit: single rows or groups at random, blocks of time in order.

    `unit_starts` are the positions in `rows` at which each unit begins.
    """

    rows: Indices
    unit_starts: Indices
    grouped: bool
    ordered: bool

    @property
    def dependent(self) -> bool:
        return self.grouped or self.ordered

    @property
    def independent(self) -> Indices:
        """For each place, how many of the rows before it are independent of it."""
        starts = self.unit_starts
        sizes = np.diff(starts, append=len(self.rows))
        if self.ordered and not self.grouped:
            starts = np.concatenate([[0], starts[:-1]])  # The block before touches this one.
        return np.repeat(starts, sizes)


def draw(prepared: Prepared, dependence: Dependence, size: int) -> TestedRows:
    """At most `size` rows, none a copy of another."""
    generator = np.random.default_rng(prepared.seed)
    rows = generator.permutation(dependence.distinct)
    # Favouring a class would crowd the sample into the times when it occurs.
    if len(rows) > size and prepared.target.task == "classification" and not dependence.ordered:
        classes = prepared.target.classes[rows]
        quotas = balanced_quotas(np.bincount(classes), size)
        rows = rows[np.sort(draw_rows(classes, quotas, generator))]
    rows = dependence.in_time_order(rows[:size]) if dependence.ordered else rows[:size]
    grouped = dependence.groups is not None
    units = dependence.units[rows]
    if grouped:
        units = generator.permutation(units.max() + 1)[units]
        together = np.argsort(units, kind="stable")
        rows, units = rows[together], units[together]
    return TestedRows(rows, np.flatnonzero(np.diff(units, prepend=-1)), grouped, dependence.ordered)

"""Statistics on totals by unit: as they are, and under random reassignment between the sides."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.special import stdtr

from relief_core.data.table import Floats
from relief_core.drift.units import Units
from relief_core.runtime.run import Run

LEAST_REASSIGNMENTS = 2_000
# How many reassignments are expected beyond the critical value.
TAIL_COUNT = 20
CHUNK = 512
LEAST_UNITS = 3
# Keeps a statistic finite when each side holds one value, and is well above float32's rounding.
VARIANCE_FLOOR = 1e-4
TIE = 1e-3


@dataclass(frozen=True)
class Reassignments:
    """`count` random ways to deal the units to the two sides, which are the same on every call."""

    units: Units
    count: int
    seed: int

    @classmethod
    def draw(cls, units: Units, alpha: float, random: Generator) -> "Reassignments":
        count = max(LEAST_REASSIGNMENTS, math.ceil(TAIL_COUNT / alpha))
        return cls(units, CHUNK * math.ceil(count / CHUNK), int(random.integers(2**32)))

    def largest(self, totals: Any, run: Run) -> Floats:
        """The largest absolute change of any column, in each reassignment."""
        standard = _standardised(totals)

        def largest_in(chunk: int) -> Any:
            random = np.random.default_rng([self.seed, chunk])
            sides = random.permuted(np.tile(_true_sides(self.units), (CHUNK, 1)), axis=1)
            return np.abs(_welch(standard, sides, self.units)).max(axis=1, initial=0)

        return np.concatenate(list(run.map(largest_in, range(self.count // CHUNK))))


def can_reach(units: Units, level: float) -> bool:
    """Whether there are enough ways to deal the units for one to stand out at this level."""
    ways = math.comb(units.before + units.after, units.after)
    # A dealing ties with its mirror image, and the two need some room to spare.
    return min(units.before, units.after) >= LEAST_UNITS and ways >= 4 / level


def changes(totals: Any, units: Units) -> Floats:
    """Welch's t of each column, window against baseline."""
    return np.asarray(_welch(_standardised(totals), _true_sides(units), units), np.float64)


def exceedance(observed: Floats, largest: Floats) -> Floats:
    """The share of reassignments, the true one included, whose largest change is as large."""
    smaller = np.searchsorted(np.sort(largest), np.abs(observed) * (1 - TIE))
    return np.asarray((1 + len(largest) - smaller) / (1 + len(largest)))


def student_p_values(totals: Any, units: Units) -> Floats:
    """Two-sided p-values for a difference between the sides, with no reassignment."""
    correlation = _true_sides(units) @ _standardised(totals) / math.sqrt(units.before * units.after)
    freedom = len(totals) - 1
    t = np.abs(correlation) * np.sqrt((freedom - 1) / np.maximum(1 - correlation**2, 1e-6))
    return 2 * upper_tail(t.astype(np.float64), freedom)


def standard_error(totals: Any, n_rows: int) -> Floats:
    """The standard error of each column's mean over the rows that were added up in `totals`."""
    variance = totals.var(axis=0, ddof=int(len(totals) > 1), dtype=np.float64)
    return np.asarray(np.sqrt(variance * len(totals)) / n_rows)


def upper_tail(t: Floats, n_units: int) -> Floats:
    return np.asarray(stdtr(max(n_units - 1, 1), -t))


def _true_sides(units: Units) -> Any:
    return np.repeat(np.array([0, 1], np.float32), [units.before, units.after])


def _standardised(totals: Any) -> Any:
    centred = totals - totals.mean(axis=0, dtype=np.float64)
    return (centred / (centred.std(axis=0) + 1e-12)).astype(np.float32)


def _welch(standard: Any, sides: Any, units: Units) -> Any:
    """`sides` flags the window's units. The columns sum to 0, which gives the baseline's sums."""
    squares = standard**2
    sums, square_sums = sides @ standard, sides @ squares
    late, early = sums / units.after, -sums / units.before
    late_variance = square_sums / units.after - late**2
    early_variance = (squares.sum(axis=0) - square_sums) / units.before - early**2
    error = (late_variance + VARIANCE_FLOOR) / max(units.after - 1, 1)
    error += (early_variance + VARIANCE_FLOOR) / max(units.before - 1, 1)
    return (late - early) / np.sqrt(error)

"""The scaled features of a table: the one interface to its distances and its sums."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from relief_core.data.table import Flags, Floats, Indices
from relief_core.engine.difference import METRICS, Geometry
from relief_core.engine.duplicates import Fingerprints, first_equal_rows, have_repeats
from relief_core.engine.lanes import aligned
from relief_core.engine.options import Options

# Kernels load whole lanes, so per-feature arrays and the last row have this much room after them.
PADDING = 64


def padded(shape: tuple[int, ...], dtype: Any) -> Any:
    """An empty array with zeros after it."""
    size = math.prod(shape)
    flat = aligned((size + PADDING,), dtype)
    flat[size:] = 0
    return flat[:size].reshape(shape)


def padded_copy(values: Any, dtype: Any = np.float64) -> Any:
    copy = padded(values.shape, dtype)
    copy[:] = values
    return copy


class Pairs(NamedTuple):
    """Groups of neighbours. Group g is `neighbours[starts[g]:starts[g + 1]]` of row `targets[g]`.

    `weights` are how much each neighbour counts within its group. A neighbour stands for its exact
    duplicates too, so a row appears among its own neighbours when it has some.
    """

    targets: Indices
    starts: Indices
    neighbours: Indices
    weights: Any

    @property
    def totals(self) -> Floats:
        """Each group's weight."""
        totals, filled = np.zeros(len(self.targets)), self.starts[1:] > self.starts[:-1]
        totals[filled] = np.add.reduceat(self.weights, self.starts[:-1][filled])
        return totals


class Features(NamedTuple):
    """One value per feature. See `Geometry` for the last three."""

    categorical: Flags
    incomplete: Flags
    # Codes run up to this, and numbers lie on this many equal steps, or else it is 0.
    steps: Indices
    unit: Floats
    centre: Floats
    unknown: Floats

    def select(self, chosen: Indices) -> "Features":
        return Features._make(values[chosen] for values in self)


@dataclass(frozen=True)
class Space(ABC):
    """Rows keep the table's order. `cells` is the matrix, as the subclass stores it."""

    features: Features
    options: Options
    cells: Any
    # A factor on each feature's share of the distance.
    emphasis: Floats | None = field(default=None, kw_only=True)

    @property
    def n_rows(self) -> int:
        return int(self.cells.shape[0])

    @property
    def n_features(self) -> int:
        return len(self.features.categorical)

    @property
    def cells_per_row(self) -> int:
        """How many cells a row stores, on average."""
        return max(1, int(self.cells.size) // self.n_rows)

    @property
    def slowness(self) -> float:
        """Roughly how many times longer a scan takes than over complete rows under `manhattan`."""
        return 1 + 2 * self.geometry.skips_missing + (self.options.metric != "manhattan")

    @property
    def sums_in_float32(self) -> bool:
        """Whether plain differences in float32 move no sum by 1e-7."""
        return False

    def emphasised(self, emphasis: Floats) -> Self:
        return replace(self, emphasis=emphasis)

    @cached_property
    def geometry(self) -> Geometry:
        features, options = self.features, self.options
        incomplete, shares = bool(features.incomplete.any()), self._shares()
        share, unit, weight, centre, unknown = rows = np.zeros((5, self.n_features + PADDING))[
            :, :-PADDING
        ]
        rows[:] = shares, features.unit, shares * features.unit, features.centre, features.unknown
        return Geometry(
            metric=METRICS[options.metric],
            skips_missing=incomplete and options.missing == "skip",
            guesses_missing=incomplete and options.missing == "weka",
            squares=options.diff == "squared",
            share=share,
            unit=unit,
            weight=weight,
            centre=centre,
            unknown=unknown,
        )

    def _shares(self) -> Floats:
        categorical, numeric_share = self.features.categorical, self.options.numeric_share
        shares = np.ones(self.n_features)
        if numeric_share is not None and 0 < (count := categorical.sum()) < self.n_features:
            numeric = numeric_share / (self.n_features - count)
            shares = np.where(categorical, (1 - numeric_share) / count, numeric)
        if self.emphasis is not None and (shares * self.emphasis).any():
            shares = shares * self.emphasis
        return shares / float(shares.sum())

    def mean_differences(self, pairs: Pairs, factors: Floats) -> Floats:
        """Per feature, the sum over groups of `factors` x the group's mean diff where known."""
        means: Floats = self._in_units(self._add_differences(pairs, factors, True))[0]
        return means

    def summed_differences(self, pairs: Pairs, factors: Floats) -> Floats:
        """Two rows, summed over groups times `factors`: weight x diff, and weight where known."""
        return self._in_units(self._add_differences(pairs, factors, False))

    def _in_units(self, sums: Floats) -> Floats:
        if self.options.scaling == "zscore":
            sums[0] *= self.features.unit ** (2 if self.geometry.squares else 1)
        return sums

    def count_duplicates(self, labels: Floats) -> int:
        """How many rows repeat an earlier row and its label."""
        firsts = self.first_duplicates(labels)
        return 0 if firsts is None else int((firsts != np.arange(self.n_rows)).sum())

    def first_duplicates(self, labels: Floats) -> Indices | None:
        """For each row, the first with the same cells and label. None if no two rows are alike."""
        return first_equal_rows(self.fingerprints, labels) if self._has_duplicates else None

    @cached_property
    def _has_duplicates(self) -> bool:
        return self._may_have_duplicates() and have_repeats(self.fingerprints)

    def _may_have_duplicates(self) -> bool:
        return True

    @cached_property
    def fingerprints(self) -> Fingerprints:
        """A 64-bit hash of each row's cells."""
        return self._fingerprints()

    @abstractmethod
    def _fingerprints(self) -> Fingerprints: ...

    @abstractmethod
    def _add_differences(self, pairs: Pairs, factors: Floats, as_means: bool) -> Floats: ...

    @abstractmethod
    def dense(self, rows: Indices) -> Floats:
        """A float64 copy of some rows."""

    @abstractmethod
    def take(self, rows: Indices) -> Self:
        """Some rows, under the same scaling."""

    @abstractmethod
    def select(self, features: Indices) -> Self:
        """Some features."""

    @abstractmethod
    def distances(self, rows: Indices, others: Indices) -> Floats:
        """From each of `rows` to each of `others`, under any options. `tiles` is faster."""

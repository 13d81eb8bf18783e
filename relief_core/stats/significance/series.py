"""Tests that read a feature row by row, since counts say nothing of groups, time or covariates."""

from functools import cached_property

import numpy as np

from relief_core.data.table import Floats, Indices, ratio
from relief_core.preparation.prepared import Prepared
from relief_core.stats.covariates import adjustment
from relief_core.stats.dependence.sorting import is_sorted
from relief_core.stats.inflation import Inflation, unit_length, whitened
from relief_core.stats.levels import cut_target
from relief_core.stats.sample import TestedRows
from relief_core.stats.significance.contrasts import contrasts_of

# Rows of whitened series still share calm and stormy spells, so their products are added in runs.
RUN_ROWS = 6


class TargetSeries:
    """The target in the tested rows: its levels, and each of its contrasts as a series."""

    def __init__(self, prepared: Prepared, sample: TestedRows) -> None:
        self.sample, self.levels = sample, cut_target(prepared.target, sample.rows)
        self.adjustment = adjustment(prepared, sample.rows)
        self.stepped = sample.ordered and is_sorted(prepared.target, sample.rows)
        self.whitens = sample.ordered and not self.stepped

    @cached_property
    def series(self) -> Floats:
        """Contrasts by rows, with the covariates held fixed."""
        whole = contrasts_of(self.levels, self.levels.counts)
        return self.adjusted((whole.scores[0] - whole.mean.T)[:, self.levels.codes[0]])

    @cached_property
    def innovations(self) -> Floats:
        """`series` without its own memory."""
        return unit_length(whitened(self.series))

    @cached_property
    def inflation(self) -> Inflation:
        return Inflation(self.sample, self.series, self.stepped)

    @cached_property
    def _inflation_of_innovations(self) -> Inflation:
        return Inflation(self.sample, self.innovations)

    def adjusted(self, series: Floats) -> Floats:
        return self.adjustment.residuals(series) if self.adjustment else series

    def partial_z(self, series: Floats, contrasts: Indices) -> Floats:
        """Of `adjusted` series with the target's, whose spread may change with the covariates."""
        assert self.adjustment
        n_rows, n_terms = self.adjustment.basis.shape
        products = unit_length(series) * unit_length(self.series)[contrasts]
        variances = np.maximum((products**2).sum(axis=1), 1 / n_rows)
        return np.asarray(products.sum(axis=1) * np.sqrt(max(1 - n_terms / n_rows, 0) / variances))

    def whitened_z(self, series: Floats, contrasts: Indices) -> Floats:
        """Whether the surprises of each series come with those of the target."""
        ours, n_rows = unit_length(whitened(series)), series.shape[1]
        products = ours * self.innovations[contrasts]
        runs = np.add.reduceat(products, np.arange(0, n_rows, RUN_ROWS), axis=1)
        factors = self._inflation_of_innovations(ours, contrasts)
        return ratio(products.sum(axis=1), np.sqrt(np.maximum((runs**2).sum(1), factors / n_rows)))

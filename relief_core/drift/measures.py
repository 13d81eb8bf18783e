"""Measures every feature on both sides of a pool, for `findings` to judge."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import ndtri

from relief_core.data.table import Flags, Floats, Indices
from relief_core.drift.encoding import Encoded, encode
from relief_core.drift.evidence import EvidenceRows, evidence
from relief_core.drift.pool import PooledRows
from relief_core.drift.reassignment import Reassignments, changes, exceedance, standard_error
from relief_core.drift.stuck import chance_of_standing_still, varies
from relief_core.drift.units import Units, totals_by
from relief_core.preparation.prepared import Prepared
from relief_core.runtime.run import Run

# A wide table is measured a panel of features at a time, which bounds the memory.
PANEL = 1_024
# The chance that any noise feature passes for relevant on one side.
RELEVANCE_LEVEL = 0.05
# A feature's emphasis grows from nothing to full between these numbers of standard errors.
STANDING_OUT = (2.5, 5.5)

# One record for each feature. A pair holds the baseline's figure, then the window's.
Measures = NDArray[np.void]
_RECORD = np.dtype(
    [
        ("strength", float, 2),  # The mean evidence of a side's rows among themselves,
        ("strength_error", float, 2),  # and its standard error if the units were independent.
        ("relevant", bool, 2),
        ("cross", float),  # The strength of the window's rows among the baseline's.
        ("cross_error", float),
        ("change_t", float),  # The change in the evidence that rows give in the pool.
        ("change_p", float),
        ("missing", float, 2),
        ("missing_t", float),
        ("missing_p", float),
        ("varies", bool),  # In the window.
        ("stuck_p", float),
        ("shift", float),
        ("shift_p", float),
    ]
)


@dataclass(frozen=True)
class Examination:
    """`prepared` is the pool, prepared. Relevance takes most of the time, and needs labels."""

    pool: PooledRows
    prepared: Prepared
    units: Units
    alpha: float
    random: Generator
    with_relevance: bool

    def measure(self, run: Run) -> tuple[Measures, Encoded]:
        """The features' measures, and the target as it was encoded."""
        features = self.pool.features
        target = self._encoded(
            self.prepared.target.values[:, None], np.array([self._classifies], np.bool_)
        )
        reassignments = Reassignments.draw(self.units, self.alpha, self.random)
        measures = np.zeros(len(features), _RECORD)
        largest = np.zeros(reassignments.count)
        count = -(-len(features) // PANEL)
        panels = zip(np.array_split(features, count), np.array_split(measures, count), strict=True)
        for number, (columns, panel) in enumerate(panels):
            part = run.part(number / count, (number + 1) / count)
            totals = self._fill(panel, columns, target.cells[:, 0], part.part(0, 0.8))
            largest = np.maximum(largest, reassignments.largest(totals, part.part(0.8, 1)))
        measures["change_p"] = exceedance(measures["change_t"], largest)
        measures["missing_p"] = exceedance(measures["missing_t"], largest)
        return measures, target

    @property
    def _classifies(self) -> bool:
        return self.prepared.target.task == "classification"

    def _encoded(self, values: Floats, categorical: Flags) -> Encoded:
        values = np.asfortranarray(values[self.units.rows])
        tests = len(self.pool.features) + 1
        return encode(values, categorical, self.units, self.alpha, tests, self.random)

    def _fill(self, panel: Measures, columns: Indices, targets: Any, run: Run) -> Any:
        """Fills in `panel`. Returns the totals by unit of all that is to be reassigned."""
        table = self.pool.table
        values = table.dense(columns)
        moving = panel["varies"] = varies(values[self.pool.split :])
        panel["stuck_p"] = self._stuck_p_values(values, varies(values[: self.pool.split]) & ~moving)
        encoded = self._encoded(values, np.array([at in table.levels for at in columns.tolist()]))
        panel["shift"], panel["shift_p"] = encoded.shift, encoded.shift_p
        if not self.with_relevance:
            return self._fill_missing(panel, np.isnan(values))
        # A column that is dead in the window would only keep the two sides' rows apart.
        rows = EvidenceRows.of(encoded.cells[:, moving], targets, self.units.clusters)
        self._fill_strengths(panel, moving, rows, run.part(0, 0.5))
        # An irrelevant column blurs every neighbourhood, and a misshapen one more so on one side.
        if (blurring := moving & encoded.misshapen & ~panel["relevant"].any(axis=1)).any():
            moving &= ~blurring
            rows = EvidenceRows.of(encoded.cells[:, moving], targets, self.units.clusters)
            self._fill_strengths(panel, moving, rows, run.part(0.5, 0.6))
        return np.hstack(
            [
                self._fill_changes(panel, moving, rows, run.part(0.6, 1)),
                self._fill_missing(panel, np.isnan(values)),
            ]
        )

    def _stuck_p_values(self, values: Floats, stopped: Flags) -> Floats:
        split, groups = self.pool.split, self.prepared.groups
        # A column that only differs between groups moves once for each.
        order = np.arange(split) if groups is None else np.argsort(groups[:split], kind="stable")
        p_values = np.ones(len(stopped))
        for at in np.flatnonzero(stopped).tolist():
            p_values[at] = chance_of_standing_still(values[order, at], values[split:, at])
        return p_values

    def _fill_strengths(self, panel: Measures, moving: Flags, rows: EvidenceRows, run: Run) -> None:
        early, late = np.split(np.arange(len(self.units.rows)), [self.units.split])
        comparisons = [
            (early, early, panel["strength"][:, 0], panel["strength_error"][:, 0]),
            (late, late, panel["strength"][:, 1], panel["strength_error"][:, 1]),
            (late, early, panel["cross"], panel["cross_error"]),
        ]
        for step, (judged, others, means, errors) in enumerate(comparisons):
            lines = evidence(rows, judged, others, self.random, run.part(step / 3, (step + 1) / 3))
            means[moving] = lines.mean(axis=0)
            totals = totals_by(self.units.numbers[judged], lines - means[moving])
            errors[moving] = standard_error(totals, len(judged))
        # Every pair of rows counts in the evidence of both, which doubles the variance of noise.
        cut = -np.sqrt(2) * ndtri(RELEVANCE_LEVEL / len(self.pool.features))
        panel["relevant"] = panel["strength"] > cut * panel["strength_error"]

    def _fill_changes(self, panel: Measures, moving: Flags, rows: EvidenceRows, run: Run) -> Any:
        """Looks twice: with every feature in the distance, then with those that stand out."""
        totals, standing = self._pooled_totals(rows, run.part(0, 0.5))
        change = changes(totals, self.units)
        emphasis = np.clip(standing, *STANDING_OUT) - STANDING_OUT[0]
        if emphasis.any():
            focused = rows._replace(emphasis=emphasis.astype(np.float32))
            sharper, _ = self._pooled_totals(focused, run.part(0.5, 1))
            second = changes(sharper, self.units)
            change = np.where(np.abs(second) > np.abs(change), second, change)
            totals = np.hstack([totals, sharper])
        panel["change_t"][moving] = change
        return totals

    def _pooled_totals(self, rows: EvidenceRows, run: Run) -> tuple[Any, Floats]:
        """Each unit's evidence in the pool, and each feature's in standard errors."""
        everyone = np.arange(len(self.units.rows))
        lines = evidence(rows, everyone, everyone, self.random, run)
        strength = lines.mean(axis=0)
        # Rare classes give more evidence a row, and a new mix of classes is no new relationship.
        classes = rows.targets if self._classifies else np.zeros(len(everyone))
        for label in np.unique(classes):
            lines[classes == label] -= lines[classes == label].mean(axis=0)
        totals = self.units.totals(lines)
        return totals, strength / (standard_error(totals, len(everyone)) + 1e-12)

    def _fill_missing(self, panel: Measures, gaps: Flags) -> Any:
        sides = np.split(gaps, [self.pool.split])
        panel["missing"] = np.column_stack([side.mean(axis=0) for side in sides])
        incomplete = gaps.any(axis=0)
        cells = gaps[:, incomplete][self.units.rows]
        totals = self.units.totals(cells - cells.mean(axis=0))
        panel["missing_t"][incomplete] = changes(totals, self.units)
        return totals

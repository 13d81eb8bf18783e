"""Measures every feature on both sides of a pool, for `findings` to judge."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from relief_core.drift.encoding import Encoded, encode
from relief_core.drift.evidence import Rows, evidence
from relief_core.drift.pool import Pool
from relief_core.drift.reassignment import Reassignments, above_zero, changes, exceedance
from relief_core.drift.stuck import chance_of_standing_still, varies
from relief_core.drift.units import Units
from relief_core.problem import Problem
from relief_core.run import Run
from relief_core.table import Flags, Floats, Indices

# A wide table is measured a panel of features at a time, which bounds the memory.
PANEL = 1_024

# One record for each feature. A pair holds the baseline's figure, then the window's.
Measures = NDArray[np.void]
_RECORD = np.dtype(
    [
        ("strength", float, 2),  # The mean evidence of a side's rows among themselves,
        ("strength_t", float, 2),  # and how far that stands above 0.
        ("cross", float),  # The same for the window's rows among the baseline's.
        ("cross_t", float),
        ("change_t", float),  # The change in the evidence that rows give in the pool.
        ("change_p", float),
        ("missing", float, 2),
        ("missing_t", float),
        ("missing_p", float),
        ("stuck_p", float),
        ("shift", float),
        ("shift_p", float),
    ]
)


@dataclass(frozen=True)
class Examination:
    """`problem` is the pool, prepared."""

    pool: Pool
    problem: Problem
    units: Units
    alpha: float
    random: Generator

    def measure(self, run: Run) -> tuple[Measures, Encoded]:
        """The features' measures, and the target as it was encoded."""
        features = self.pool.features
        target = self._encoded(
            self.problem.target.values[:, None], np.array([self._classifies], np.bool_)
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
        return self.problem.target.task == "classification"

    def _encoded(self, values: Floats, categorical: Flags) -> Encoded:
        values = np.asfortranarray(values[self.units.rows])
        tests = len(self.pool.features) + 1
        return encode(values, categorical, self.units, self.alpha, tests, self.random)

    def _fill(self, panel: Measures, columns: Indices, targets: Any, run: Run) -> Any:
        """Fills in `panel`. Returns the totals by unit of all that is to be reassigned."""
        table = self.pool.table
        values = table.dense(columns)
        moving = varies(values[self.pool.split :])
        panel["stuck_p"] = self._stuck_p_values(values, varies(values[: self.pool.split]) & ~moving)
        encoded = self._encoded(values, np.array([at in table.levels for at in columns.tolist()]))
        panel["shift"], panel["shift_p"] = encoded.shift, encoded.shift_p
        # A column that is dead in the window would only keep the two sides' rows apart.
        rows = Rows.of(encoded.cells[:, moving], targets, self.units.kin)
        self._fill_strengths(panel, moving, rows, run.part(0, 0.6))
        return np.hstack(
            [
                self._fill_changes(panel, moving, rows, run.part(0.6, 1)),
                self._fill_missing(panel, np.isnan(values)),
            ]
        )

    def _stuck_p_values(self, values: Floats, stopped: Flags) -> Floats:
        split, groups = self.pool.split, self.problem.groups
        # A column that only differs between groups moves once for each.
        order = np.arange(split) if groups is None else np.argsort(groups[:split], kind="stable")
        p_values = np.ones(len(stopped))
        for at in np.flatnonzero(stopped).tolist():
            p_values[at] = chance_of_standing_still(values[order, at], values[split:, at])
        return p_values

    def _fill_strengths(self, panel: Measures, moving: Flags, rows: Rows, run: Run) -> None:
        units = self.units
        early, late = np.split(np.arange(len(units.rows)), [units.split])
        before = evidence(rows, early, early, self.random, run.part(0, 1 / 3))
        after = evidence(rows, late, late, self.random, run.part(1 / 3, 2 / 3))
        cross = evidence(rows, late, early, self.random, run.part(2 / 3, 1))
        sides = np.split(units.totals(np.vstack([before, after])), [units.before])
        panel["strength"][moving] = np.column_stack([before.mean(axis=0), after.mean(axis=0)])
        panel["strength_t"][moving] = np.column_stack([above_zero(side) for side in sides])
        panel["cross"][moving] = cross.mean(axis=0)
        cross_totals = units.totals(np.vstack([before, cross]))[units.before :]
        panel["cross_t"][moving] = above_zero(cross_totals)

    def _fill_changes(self, panel: Measures, moving: Flags, rows: Rows, run: Run) -> Any:
        everyone = np.arange(len(self.units.rows))
        lines = evidence(rows, everyone, everyone, self.random, run)
        # Rare classes give more evidence a row, and a new mix of classes is no new relationship.
        classes = rows.targets if self._classifies else np.zeros(len(everyone))
        for label in np.unique(classes):
            lines[classes == label] -= lines[classes == label].mean(axis=0)
        totals = self.units.totals(lines)
        panel["change_t"][moving] = changes(totals, self.units)
        return totals

    def _fill_missing(self, panel: Measures, gaps: Flags) -> Any:
        sides = np.split(gaps, [self.pool.split])
        panel["missing"] = np.column_stack([side.mean(axis=0) for side in sides])
        gappy = gaps.any(axis=0)
        cells = gaps[:, gappy][self.units.rows]
        totals = self.units.totals(cells - cells.mean(axis=0))
        panel["missing_t"][gappy] = changes(totals, self.units)
        return totals

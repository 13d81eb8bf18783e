"""Columns that matter and have moved to where the baseline has few rows. It needs no labels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from relief_core.drift import shares
from relief_core.drift.deviation import Deviation
from relief_core.drift.models import Models
from relief_core.drift.options import DriftOptions
from relief_core.drift.pool import PooledRows
from relief_core.drift.report import Finding
from relief_core.drift.skill import long_run_variance
from relief_core.drift.support import Overhang, is_beyond_chance, overhang
from relief_core.drift.wording import move
from relief_core.runtime.run import Run


@dataclass(frozen=True)
class ShiftTest:
    pool: PooledRows
    models: Models
    options: DriftOptions
    window_units: int
    run: Run

    @cached_property
    def findings(self) -> list[Finding]:
        """A column needs two tests to be named, that it moved and that it matters."""
        models, level = self.models, self.options.alpha * shares.SHIFTED
        related = [name for name, p_value in models.p_values.items() if p_value <= level]
        output = [self.options.prediction] if self.options.prediction else []
        watched = list(dict.fromkeys([*models.stand_in.emphasis, *related, *output]))
        moved = {
            name: found for name in watched if (found := self.moved(name, level / len(watched)))
        }
        costs = {name: self._cost(name, level / len(moved)) for name in moved}
        return [
            Finding(
                kind="shifted", feature=name, message=f"{self.describe(name, moved[name])} {cost}"
            )
            for name, cost in costs.items()
            if cost
        ]

    def moved(self, name: str, level: float) -> Overhang | None:
        found, models = self._overhang(name), self.models
        if found is None:
            return None
        baseline, ordered = self.pool.sides(name)[0], models.dependence.ordered
        least = self.options.min_change
        return (
            found
            if is_beyond_chance(found, baseline, models.units, ordered, level, least)
            else None
        )

    def describe(self, name: str, found: Overhang) -> str:
        baseline, window = self.pool.sides(name)
        return (
            f"'{name}' {move(baseline, window, self.pool.levels(name))}: "
            f"{found.window:.0%} of the window's rows lie where {found.baseline.mean():.1%} of the "
            "baseline's do."
        )

    def deviation(self, name: str) -> Deviation | None:
        if (found := self._overhang(name)) is None:
            return None
        size = max(found.size, found.far)
        return Deviation(size, float(np.sqrt(max(size, 0.05) * (1 - size) / self.window_units)))

    def _overhang(self, name: str) -> Overhang | None:
        baseline, window = self.pool.sides(name)
        return overhang(baseline, window, self.pool.levels(name) is not None)

    def _cost(self, name: str, level: float) -> str | None:
        """What the move costs and what to look at. None if the column is not shown to matter."""
        models, advice = self.models, "Look at how it is measured and exported."
        if name == self.options.prediction:
            return "Look at the model that makes these predictions, and at its inputs."
        related = models.p_values.get(name, 1) <= level
        if name in models.stand_in.emphasis:
            baseline = models.stand_in.baseline
            others = models.stand_in.without(name).neighbours(
                baseline, np.arange(baseline.n_rows), self.run
            )
            added = models.losses(others, models.loss.baseline) - models.record.losses
            variance, n_units = long_run_variance(added, models.units)
            error = np.sqrt(variance / len(added))
            if added.mean() > -stdtrit(max(n_units - 1, 1), level) * error:
                return (
                    f"It carries {added.mean():.2f} of the baseline's skill of "
                    f"{models.record.skill:.2f}, and a model can only guess there. {advice}"
                )
        said = f"It bears on '{self.pool.request.target}', and a model can only guess there."
        return f"{said} {advice}" if related else None

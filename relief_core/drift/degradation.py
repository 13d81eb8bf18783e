"""Whether what the baseline taught still predicts, whether the target has changed, and why."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from relief_core.data.sampling import some_rows
from relief_core.data.table import Floats, Indices
from relief_core.drift import shares
from relief_core.drift.deviation import Deviation
from relief_core.drift.models import Models
from relief_core.drift.options import DriftOptions
from relief_core.drift.pool import PooledRows
from relief_core.drift.report import Finding
from relief_core.drift.shifted import ShiftTest
from relief_core.drift.skill import Drop
from relief_core.drift.targets import recoding, rescaling, sticking, swapping
from relief_core.drift.wording import number
from relief_core.runtime.run import Run

# A cause is a change that leaves at most this share of the drop once it is undone or left out.
UNEXPLAINED = 0.3
CAUSE_ROWS = 1_000
FEWEST_PREDICTIONS = 20


@dataclass(frozen=True)
class SkillTest:
    """`units` number the window's rows that belong together. `broken` names the columns with a
    finding of their own that needs no label, and `lost` those that have lost their relevance."""

    pool: PooledRows
    models: Models
    options: DriftOptions
    units: Indices
    shift_test: ShiftTest
    broken: list[str]
    lost: list[str]
    run: Run

    @cached_property
    def drop(self) -> Drop:
        """That of the user's model where there is one, else the stand-in's."""
        return self.predictions_drop or self._stand_in_drop

    @cached_property
    def predictions_drop(self) -> Drop | None:
        predictions, record = self.models.predictions, self.models.predictions_record
        if predictions is None or record is None:
            return None
        losses = predictions.losses(self.pool.table)[self.pool.split :]
        rows = np.flatnonzero(~np.isnan(losses))
        if len(rows) < FEWEST_PREDICTIONS:
            return None
        strictness = self._level, self.options.min_change
        return record.drop(losses[rows], self._neighbours[rows], self.units[rows], *strictness)

    @cached_property
    def relabelled(self) -> str | None:
        """How the labels themselves are broken, which leaves relevance nothing to compare."""
        pool, level = self.pool, self.options.alpha * shares.TARGET_CHANGED / 2
        return sticking(pool, self.models.dependence, level) or recoding(pool)

    @cached_property
    def findings(self) -> list[Finding]:
        found, target = [], self.pool.request.target
        if self._target_change:
            message = f"{self._target_change} Look at how the labels are made and joined."
            found.append(Finding(kind="target_changed", feature=target, message=message))
        if self.predictions_drop and self.predictions_drop.found:
            found.append(self._degraded(f"'{self.options.prediction}'", self.predictions_drop))
        elif self._stand_in_drop.found and self.models.has_skill:
            found.append(self._degraded("A model built on the baseline", self._stand_in_drop))
        return found

    @property
    def deviation(self) -> Deviation:
        drops = [drop for drop in (self._stand_in_drop, self.predictions_drop) if drop]
        return max(Deviation(drop.size, drop.error) for drop in drops)

    @property
    def target_deviation(self) -> Deviation | None:
        if self._target_change:
            return Deviation(
                max(self.deviation.size, 1 if self.relabelled else self.options.min_change)
            )
        return self.deviation if np.ptp(self._targets / 2) else None

    @property
    def _level(self) -> float:
        return self.options.alpha * shares.DEGRADED / (2 if self.models.predictions else 1)

    @cached_property
    def _targets(self) -> Floats:
        return self.pool.sides(self.pool.request.target)[1]

    @cached_property
    def _neighbours(self) -> Any:
        return self.models.stand_in.neighbours(self.pool.table, self.pool.window_rows, self.run)

    @cached_property
    def _stand_in_drop(self) -> Drop:
        losses = self.models.losses(self._neighbours, self._targets)
        strictness = self._level, self.options.min_change
        return self.models.record.drop(losses, self._neighbours, self.units, *strictness)

    @cached_property
    def _target_change(self) -> str | None:
        """A broken feature comes first: it too can make the target seem to have moved."""
        if self.relabelled or self._broken_features:
            return self.relabelled
        drop, target, loss = self._stand_in_drop, self.pool.request.target, self.models.loss
        if drop.found:
            votes = loss.votes(self._neighbours)
            if loss.task == "classification":
                repair = swapping(self.pool, votes)
            else:
                repair = (
                    None
                    if self._misleading
                    else rescaling(self.pool, loss, loss.trust * votes, drop.expected)
                )
            if (
                repair
                and loss.of_votes(votes, repair.targets).mean() - drop.expected
                <= UNEXPLAINED * drop.size
            ):
                return repair.message
        moved = self.shift_test.moved(target, self.options.alpha * shares.TARGET_CHANGED / 2)
        return self.shift_test.describe(target, moved) if moved else None

    @property
    def _broken_features(self) -> list[str]:
        return [name for name in self.models.stand_in.emphasis if name in self.broken]

    @cached_property
    def _misleading(self) -> str | None:
        """The one feature without which the window is predicted about as well as the baseline."""
        table, split = self.pool.table, self.pool.split
        early, late = (
            some_rows(split, CAUSE_ROWS),
            split + some_rows(len(self._targets), CAUSE_ROWS),
        )
        drop = self._stand_in_drop
        margin = UNEXPLAINED * (drop.baseline_skill - drop.window_skill)
        rows, remaining = np.concatenate([early, late]), {}
        targets = table.column(table.positions[self.pool.request.target])[rows]
        for name in self.models.stand_in.emphasis:
            neighbours = self.models.stand_in.without(name).neighbours(
                table, rows, self.run.part(1, 1)
            )
            losses = self.models.losses(neighbours, targets)
            before, after = losses[: len(early)].mean(), losses[len(early) :].mean()
            if after - before <= margin:
                remaining[name] = after
        # The partners of an interaction fail together. The cause is one that has lost its
        # relevance, or else the one that the model is clearly best off without.
        suspects = [name for name in remaining if name in self.lost] or list(remaining)
        best = min((remaining[name] for name in suspects), default=0)
        causes = [name for name in suspects if remaining[name] < best + margin]
        return causes[0] if len(causes) == 1 else None

    def _degraded(self, model: str, drop: Drop) -> Finding:
        target = self.pool.request.target
        said = (
            f"{model} predicts '{target}' clearly worse: its skill fell from "
            f"{drop.baseline_skill:.2f} to {drop.window_skill:.2f}"
        )
        if drop.expected > 0:
            factor = number(1 + drop.size / drop.expected, 2)
            said += f", and its loss is about {factor} times that on like rows"
        cause, advice = self._cause()
        return Finding(kind="degraded", feature=cause, message=f"{said}. {advice}")

    def _cause(self) -> tuple[str | None, str]:
        target = self.pool.request.target
        if self._target_change:
            return target, f"The likeliest cause is the change in '{target}' itself."
        if broken := self._broken_features or self.broken:
            return broken[0], f"The likeliest cause is the change in '{broken[0]}'."
        if not self._stand_in_drop.found:
            return (
                None,
                "The baseline's own relationships hold, so look at the model and its inputs.",
            )
        if name := self._misleading:
            return name, (
                f"Without '{name}' little of the drop is left, so look at whether it is coded, "
                "timed or measured differently."
            )
        return None, (
            f"No one column explains it, so look at how '{target}' is defined, or retrain."
        )

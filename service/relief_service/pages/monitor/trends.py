"""The charts of skill and weights over time."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property

from relief_core.drift import Skill
from relief_service.pages.charts import Axis, Plot
from relief_service.pages.monitor.check import ShownCheck

LINES = 6
# A broken model's skill has no lower bound, and would flatten the rest of the line.
LOWEST_SKILL = -1.0

ChartLine = list[tuple[float, float]]


@dataclass(frozen=True)
class Trends:
    """The checks with a verdict stand at 1, 2, ..., and what the first was held to at 0."""

    checks: list[ShownCheck]
    baseline_set_at: datetime

    @cached_property
    def skills(self) -> list[tuple[int, Skill]]:
        results = ((place, check.result) for place, check in enumerate(self.checks, 1))
        return [(place, result.skill) for place, result in results if result and result.skill]

    @property
    def baseline_skill(self) -> ChartLine:
        return [(0, self.skills[0][1].baseline), *((x, s.baseline) for x, s in self.skills)]

    @property
    def window_skill(self) -> ChartLine:
        return [self.baseline_skill[0], *((x, skill.window) for x, skill in self.skills)]

    @property
    def is_clipped(self) -> bool:
        return any(skill.window < LOWEST_SKILL for _, skill in self.skills)

    @property
    def skill_plot(self) -> Plot:
        skills = (max(skill, LOWEST_SKILL) for _, skill in self.window_skill + self.baseline_skill)
        return Plot(self.time_axis, Axis.around([0, *skills]))

    @cached_property
    def weights(self) -> dict[str, ChartLine]:
        """Of a few features. Those that ever changed come first."""
        weighed = [check for check in self.checks if check.features]
        if not weighed:
            return {}
        first, last = weighed[0], weighed[-1]
        changed = [name for check in reversed(weighed) for name in check.changed]
        names = [name for name in dict.fromkeys(changed + last.notable) if name in last.features]
        lines: dict[str, ChartLine] = {name: [] for name in names[:LINES]}
        for name, points in lines.items():
            if name in first.features:
                points.append((0, first.features[name].baseline_weight))
            for place, check in enumerate(self.checks, 1):
                if name in check.features:
                    points.append((place, check.features[name].weight))
        return lines

    @property
    def weight_plot(self) -> Plot:
        weights = (weight for points in self.weights.values() for _, weight in points)
        return Plot(self.time_axis, Axis.around([0, *weights]))

    @property
    def new_baseline_at(self) -> float | None:
        places = enumerate(self.checks, 1)
        earlier = [x for x, check in places if check.work.created_at < self.baseline_set_at]
        return min(earlier[-1] + 0.5, len(self.checks)) if earlier else None

    @cached_property
    def time_axis(self) -> Axis:
        times, count = [check.time.astimezone(UTC) for check in self.checks], len(self.checks)
        form = "%H:%M"
        if times[-1] - times[0] > timedelta(days=300):
            form = "%b %Y"
        elif times[-1].date() != times[0].date():
            form = "%d %b"
        places = sorted({round(count * third / 3) for third in (1, 2, 3)} - {0})
        return Axis(0, count, [(0, "baseline"), *((x, f"{times[x - 1]:{form}}") for x in places)])

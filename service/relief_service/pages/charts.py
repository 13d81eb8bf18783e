"""Where things go in a chart. templates/charts.html draws them.

Places are percentages, so a chart fills any width while its text keeps its size.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from relief_service.pages.rendering import number

MOST_STEPS = 5


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: Sequence[tuple[float, str]] = ()
    logarithmic: bool = False

    @classmethod
    def around(cls, values: Iterable[float]) -> Self:
        """From one round number to another, with all the values between them."""
        ordered = sorted(values)
        low, high = ordered[0], max(ordered[-1], ordered[0] + 1e-6)
        power = 10.0 ** math.floor(math.log10((high - low) / MOST_STEPS))
        step = next(n * power for n in (1, 2, 5, 10, 20) if n * power * MOST_STEPS >= high - low)
        decimals = max(0, -math.floor(math.log10(step)))
        marks = [n * step for n in range(math.floor(low / step), math.ceil(high / step) + 1)]
        return cls(marks[0], marks[-1], [(mark, number(mark, decimals)) for mark in marks])

    @classmethod
    def of_bars(cls, values: Iterable[float]) -> Self:
        """Just wide enough for bars that start at 0."""
        ends = [0, 1e-9, *values]
        return cls(min(ends), max(ends))

    @classmethod
    def counting_to(cls, last: float) -> Self:
        """From 1, with most room for the first few."""
        powers = [10**exponent for exponent in range(len(str(int(last))))]
        factors = (1, 2, 3, 5, 7) if last < 10 else (1, 2, 5) if last <= 200 else (1,)
        marks = [n * power for power in powers for n in factors if n * power <= last]
        labels = [f"{mark // 1000}k" if mark >= 1000 else str(mark) for mark in marks]
        return cls(1, max(last, 2), list(zip(marks, labels, strict=True)), logarithmic=True)

    def across(self, value: float) -> float:
        """From the left. A value beyond the axis lies at its end."""
        scale = math.log if self.logarithmic else float
        value = min(max(value, self.low), self.high)
        share = (scale(value) - scale(self.low)) / (scale(self.high) - scale(self.low))
        return round(100 * share, 2)

    def down(self, value: float) -> float:
        """From the top."""
        return round(100 - self.across(value), 2)


@dataclass(frozen=True)
class Plot:
    x: Axis
    y: Axis

    def path(self, points: Iterable[tuple[float, float]]) -> str:
        """The `points` attribute of an SVG line or polygon."""
        return " ".join(f"{self.x.across(x)},{self.y.down(y)}" for x, y in points)

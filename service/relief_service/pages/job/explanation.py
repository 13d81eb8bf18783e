"""The shortlist's effects and the best pairs, laid out for the job report."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from relief_core.data.display import show_number
from relief_core.job.result import Feature, Ranking
from relief_core.selection.effects import Effect
from relief_core.stats.pairs.grid import Pair, PairGrid
from relief_service.pages.charts import Axis
from relief_service.pages.job.features import Features

MOST_EFFECTS = 12
MOST_MAPS = 4
SHADES = 6
# A cell of fewer rows is too uncertain to be shaded, or to set the scale of the others.
FEWEST_ROWS = 5


@dataclass(frozen=True)
class Scale:
    """The span of some rates of a class, or of some means of a numeric target."""

    low: float
    high: float
    of_class: str | None

    def show(self, value: float) -> str:
        if self.of_class is None:
            return show_number(value).replace("-", "−")
        return f"{value:.0%}" if self.high - self.low >= 0.1 else f"{value:.1%}"

    @property
    def line_axis(self) -> Axis:
        return Axis(self.low, self.high) if self.low < self.high else self.bar_axis

    @property
    def bar_axis(self) -> Axis:
        return Axis.of_bars([self.low, self.high])

    def shade(self, value: float) -> int:
        return round(self.line_axis.across(value) / 100 * (SHADES - 1))


@dataclass(frozen=True)
class Shortlisted:
    """A feature of the shortlist, with those that could replace it and those it works with."""

    feature: Feature
    stand_ins: list[str]
    partners: list[str]


@dataclass(frozen=True)
class HeatMap:
    features: list[str]
    grid: PairGrid

    @cached_property
    def lines(self) -> list[list[tuple[float | None, int, bool]]]:
        """Each cell's value, its rows, and whether those are enough."""
        enough = min(FEWEST_ROWS, max(map(max, self.grid.rows)))
        return [
            [(value, rows, rows >= enough) for value, rows in zip(*line, strict=True)]
            for line in zip(self.grid.target, self.grid.rows, strict=True)
        ]

    @cached_property
    def scale(self) -> Scale:
        sure = [value or 0.0 for line in self.lines for value, _, enough in line if enough]
        return Scale(min(sure), max(sure), self.grid.of_class)


@dataclass(frozen=True)
class Explanation:
    ranking: Ranking
    features: Features

    @cached_property
    def shortlisted(self) -> list[Shortlisted]:
        return [
            Shortlisted(
                feature,
                self.features.where(pl.col("stands_in_for") == feature.name).names,
                self._partners(feature.name),
            )
            for feature in self.features.named((self.ranking.shortlist or [])[:MOST_EFFECTS])
        ]

    def _partners(self, name: str) -> list[str]:
        pairs = (pair.features for pair in self.ranking.pairs if name in pair.features)
        return [other for pair in pairs for other in pair if other != name]

    def scale(self, effect: Effect) -> Scale:
        """One for all the charts of a class, so that a faint effect looks faint."""
        effects = (each.feature.effect for each in self.shortlisted)
        alike = [other for other in effects if other and other.of_class == effect.of_class]
        values = [point.target for other in alike for point in other.points]
        return Scale(min(values), max(values), effect.of_class)

    @cached_property
    def heat_maps(self) -> list[HeatMap]:
        """One for each pair that is not a better pair again, with stand-ins for its features."""
        paired = self.features.named(name for pair in self.ranking.pairs for name in pair.features)
        original = {feature.name: feature.stands_in_for or feature.name for feature in paired}
        maps: dict[frozenset[str], HeatMap] = {}
        for pair in self.ranking.pairs:
            if pair.grid:
                originals = frozenset(original[name] for name in pair.features)
                maps.setdefault(originals, HeatMap(pair.features, pair.grid))
        return list(maps.values())[:MOST_MAPS]

    @property
    def further_pairs(self) -> list[Pair]:
        drawn = [heat_map.features for heat_map in self.heat_maps]
        return [pair for pair in self.ranking.pairs if pair.features not in drawn]

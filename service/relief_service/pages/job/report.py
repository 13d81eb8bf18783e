"""What the job report shows of a ranking. Its size does not grow with the table's width."""

import sys
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import NormalDist
from typing import Any, Self

import numpy as np
import polars as pl

from relief_core.data.notes import Note
from relief_core.job.reselection import amended, reselect
from relief_core.job.result import Feature, Ranking
from relief_core.selection.rules import Selection
from relief_core.stats.chances import FALSE_DISCOVERY_RATE
from relief_service.pages.charts import Axis, Plot
from relief_service.pages.job.explanation import Explanation
from relief_service.pages.job.features import FeatureQuery, Features, is_named
from relief_service.pages.job.origin import Origin
from relief_service.pages.rendering import render
from relief_worker.store.tables import load_table

BEST_ROWS = 20
FURTHER_ROWS = 20
CURVE_POINTS = 200
# The evidence bars end at this many noise floors, so that one giant does not flatten the rest.
LONGEST_EVIDENCE = 10


@dataclass(frozen=True)
class JobReport:
    """`ranking` lists only the best few, and `features` all.

    `selection` chose `selected`. The reader may have asked for another than the job's.
    """

    ranking: Ranking
    features: Features
    selection: Selection
    selected: list[str]

    @classmethod
    def read(cls, result: bytes, asked: Selection, scored: Path | None) -> Self:
        """`scored` is the job's own table, which only `max_correlation` needs."""
        ranking = Ranking.model_validate_json(result)
        selected = reselect(ranking, asked, load_table(scored) if scored else None)
        features = Features.of(ranking.features)
        return cls(_abridged(ranking), features, amended(ranking, asked), selected)

    @property
    def is_jobs_own(self) -> bool:
        return self.selection == self.ranking.selection

    @cached_property
    def kept(self) -> set[str]:
        return set(self.selected)

    @cached_property
    def false_discovery_rate(self) -> float:
        """A lax selection keeps more features, but must not get noise called a finding."""
        asked = self.selection.value if self.selection.rule == "significant" else None
        return min(asked or 1, FALSE_DISCOVERY_RATE)

    def stands_out(self, feature: Feature) -> bool:
        return feature.name in self._standing_out

    @property
    def _passes(self) -> pl.Expr:
        return (pl.col("q_value") <= self.false_discovery_rate).fill_null(False)

    @cached_property
    def standing_out(self) -> list[str]:
        return self.features.where(self._passes).names

    @cached_property
    def _standing_out(self) -> set[str]:
        return set(self.standing_out)

    def verdict(self, feature: Feature) -> str | None:
        return _verdict(self.stands_out(feature), feature.verdict)

    @cached_property
    def verdicts(self) -> Counter[str | None]:
        counts: Counter[str | None] = Counter()
        alike = self.features.frame.group_by(self._passes, "verdict").len()
        for stands_out, stored, count in alike.rows():
            counts[_verdict(stands_out, stored)] += count
        return counts

    @property
    def also_related(self) -> list[str]:
        return [name for name in self.standing_out if name not in (self.ranking.shortlist or ())]

    def notes(self, code: str) -> list[Note]:
        return [note for note in self.ranking.notes if note.code == code]

    @property
    def kept_noise(self) -> int:
        """How many selected features the test does not back."""
        return len(self.kept.difference(self.standing_out))

    @cached_property
    def noise_floor(self) -> float | None:
        """The z-score that parts the features that stand out from the rest.

        The test gives no such floor for weights. Benjamini-Hochberg finds k of m features exactly
        when they have p <= k * rate / m, and a first one would need p <= rate / m.
        """
        test = self.ranking.significance
        if test is None:
            return None
        share = max(len(self.standing_out), 1) / max(test.tested, 1)
        return -NormalDist().inv_cdf(max(share * self.false_discovery_rate, sys.float_info.min))

    @cached_property
    def rows(self) -> list[Feature]:
        """The best features, and those further down that are selected or stand out."""
        features = self.features
        if len(features) <= BEST_ROWS + FURTHER_ROWS:
            return list(features)
        further = features[BEST_ROWS:].where(is_named(self.kept) | self._passes)
        return [*features[:BEST_ROWS], *further[:FURTHER_ROWS]]

    @cached_property
    def cut(self) -> int:
        """The rank of the last selected feature, or 0."""
        return int(max(self.features.named(self.kept).span("rank"), default=0))

    @cached_property
    def weight_axis(self) -> Axis:
        return Axis.of_bars(self.features.span("weight"))

    @cached_property
    def gain_axis(self) -> Axis:
        return Axis.of_bars(self.features.span("gain"))

    @cached_property
    def evidence_axis(self) -> Axis:
        floor = self.noise_floor or 1
        highest = max([1.5 * floor, *self.features.span("z_score")])
        return Axis(0, min(highest, LONGEST_EVIDENCE * floor))

    @cached_property
    def curve(self) -> list[tuple[float, float]]:
        """Rank and weight, at ranks that are evenly spaced on a logarithmic axis."""
        weights = self.features.frame["weight"]
        ranks = np.unique(np.geomspace(1, len(weights), CURVE_POINTS).round().astype(int))
        return [(rank, weights[rank - 1]) for rank in ranks.tolist()]

    @cached_property
    def kept_on_curve(self) -> list[Feature]:
        ranks = {int(rank) for rank, _ in self.curve} | {feature.rank for feature in self.rows}
        return list(self.features.where(pl.col("rank").is_in(ranks)).named(self.kept))

    @cached_property
    def noise_weights(self) -> list[float]:
        """The lowest and highest weight among the features that the test takes for noise."""
        noise = self.features.where(~self._passes)
        return noise.span("weight") if self.ranking.significance else []

    @cached_property
    def explanation(self) -> Explanation:
        return Explanation(self.ranking, self.features)

    @property
    def overview(self) -> Plot:
        weights = [0.0, *(weight for _, weight in self.curve), *self.noise_weights]
        return Plot(Axis.counting_to(len(self.features)), Axis.around(weights))

    @property
    def validation_curve(self) -> list[tuple[float, float]]:
        validation = self.ranking.validation
        return [(score.n_features, score.mean) for score in validation.curve] if validation else []

    @property
    def validation_plot(self) -> Plot:
        validation = self.ranking.validation
        assert validation is not None
        curve = validation.curve
        ends = [score.mean + side * score.standard_error for score in curve for side in (-1, 1)]
        # Without a least span, wobbles around chance would fill the chart and look like findings.
        scores = Axis.around([validation.chance, validation.chance + 0.25, *ends])
        return Plot(Axis.counting_to(max(score.n_features for score in curve)), scores)


def _abridged(ranking: Ranking) -> Ranking:
    """The comparison keeps the features that its text names, too."""
    best, comparison = ranking.top(BEST_ROWS), ranking.comparison
    if comparison is None:
        return best
    shown = {*comparison.interactions[:BEST_ROWS], *(feature.name for feature in best.features)}
    rows = [feature for feature in comparison.features if feature.name in shown]
    return best.model_copy(update={"comparison": comparison.model_copy(update={"features": rows})})


def _verdict(stands_out: bool, stored: str | None) -> str | None:
    """Results from before there were verdicts have none for what does not stand out."""
    if stands_out:
        return "related"
    # It is related at the usual rate, and the reader has asked for a stricter one.
    return "unclear" if stored == "related" else stored


def job_report(result: bytes, origin: Origin, asked: Selection, scored: Path | None) -> str:
    report = JobReport.read(result, asked, scored)
    return render("job.html", **_context(report, origin), query=None, settings=None)


def job_view(
    report: JobReport,
    origin: Origin,
    asked: Selection,
    query: FeatureQuery,
    settings: dict[str, Any] | None,
) -> str:
    """The report with its controls. `settings` would score the table again, if it is there."""
    return render(
        "views/job.html",
        **_context(report, origin),
        query=query,
        columns=query.apply(report.features),
        settings=settings,
        cut=asked.model_dump(exclude_none=True),
    )


def _context(report: JobReport, origin: Origin) -> dict[str, Any]:
    return {
        "report": report,
        "ranking": report.ranking,
        "total": len(report.features),
        "explanation": report.explanation,
        "origin": origin,
        "shares": Axis(0, 1),
    }

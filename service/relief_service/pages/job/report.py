"""What the job report shows of a ranking. Its size does not grow with the table's width."""

import sys
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import NormalDist
from typing import Any

import numpy as np

from relief_core.data.notes import Note
from relief_core.job.reselection import amended, reselect
from relief_core.job.result import Feature, Ranking
from relief_core.selection.rules import Selection
from relief_core.stats.chances import FALSE_DISCOVERY_RATE
from relief_service.pages.charts import Axis, Plot
from relief_service.pages.job.columns import ColumnQuery
from relief_service.pages.job.explanation import ShortlistView
from relief_service.pages.rendering import render
from relief_worker.jobs.models import Job
from relief_worker.store.tables import load_table

BEST_ROWS = 20
FURTHER_ROWS = 20
CURVE_POINTS = 200
# The evidence bars end at this many noise floors, so that one giant does not flatten the rest.
LONGEST_EVIDENCE = 10


@dataclass(frozen=True)
class Origin:
    """Where a ranking came from. Inline data and deleted datasets have no `file`."""

    job: Job
    file: str | None


@dataclass(frozen=True)
class JobReport:
    """`selection` chose `selected`. The reader may have asked for another than the job's."""

    ranking: Ranking
    selection: Selection
    selected: list[str]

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
        return feature.q_value is not None and feature.q_value <= self.false_discovery_rate

    @cached_property
    def standing_out(self) -> list[str]:
        return [feature.name for feature in self.ranking.features if self.stands_out(feature)]

    def verdict(self, feature: Feature) -> str | None:
        """Results from before there were verdicts have none for what does not stand out."""
        if self.stands_out(feature):
            return "related"
        # It is related at the usual rate, and the reader has asked for a stricter one.
        return "unclear" if feature.verdict == "related" else feature.verdict

    @cached_property
    def verdicts(self) -> Counter[str | None]:
        return Counter(map(self.verdict, self.ranking.features))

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
        features = self.ranking.features
        if len(features) <= BEST_ROWS + FURTHER_ROWS:
            return features
        further = [f for f in features[BEST_ROWS:] if f.name in self.kept or self.stands_out(f)]
        return features[:BEST_ROWS] + further[:FURTHER_ROWS]

    @property
    def analysed_rows(self) -> list[Feature]:
        return self.rows[:BEST_ROWS]

    @property
    def compared_rows(self) -> list[Feature]:
        """These include the features that the comparison's text names."""
        named = self.ranking.comparison.interactions[:BEST_ROWS] if self.ranking.comparison else []
        shown = {*named, *(feature.name for feature in self.analysed_rows)}
        return [feature for feature in self.ranking.features if feature.name in shown]

    @cached_property
    def cut(self) -> int:
        """The rank of the last selected feature, or 0."""
        return max((f.rank for f in self.ranking.features if f.name in self.kept), default=0)

    @cached_property
    def weight_axis(self) -> Axis:
        return Axis.of_bars(feature.weight for feature in self.ranking.features)

    @cached_property
    def gain_axis(self) -> Axis:
        return Axis.of_bars(feature.gain or 0 for feature in self.ranking.features)

    @cached_property
    def evidence_axis(self) -> Axis:
        floor = self.noise_floor or 1
        highest = max(feature.z_score or 0 for feature in self.ranking.features)
        return Axis(0, min(max(highest, 1.5 * floor), LONGEST_EVIDENCE * floor))

    @cached_property
    def curve(self) -> list[tuple[float, float]]:
        """Rank and weight, at ranks that are evenly spaced on a logarithmic axis."""
        features = self.ranking.features
        ranks = np.unique(np.geomspace(1, len(features), CURVE_POINTS).round().astype(int))
        return [(rank, features[rank - 1].weight) for rank in ranks.tolist()]

    @property
    def kept_on_curve(self) -> list[Feature]:
        ranks = {int(rank) for rank, _ in self.curve} | {feature.rank for feature in self.rows}
        features = (self.ranking.features[rank - 1] for rank in sorted(ranks))
        return [feature for feature in features if feature.name in self.kept]

    @cached_property
    def noise_weights(self) -> tuple[float, float] | None:
        """The lowest and highest weight among the features that the test takes for noise."""
        weights = [f.weight for f in self.ranking.features if not self.stands_out(f)]
        return (min(weights), max(weights)) if weights and self.ranking.significance else None

    @property
    def overview(self) -> Plot:
        weights = [0.0, *(weight for _, weight in self.curve), *(self.noise_weights or ())]
        return Plot(Axis.counting_to(len(self.ranking.features)), Axis.around(weights))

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


def job_report(result: bytes, origin: Origin, asked: Selection, scored: Path | None) -> str:
    """`scored` is the job's own table, which only `max_correlation` needs."""
    return render("job.html", **_context(result, origin, asked, scored), query=None, settings=None)


def job_view(
    result: bytes,
    origin: Origin,
    asked: Selection,
    scored: Path | None,
    query: ColumnQuery,
    settings: dict[str, Any] | None,
) -> str:
    """The report with its controls. `settings` would score the table again, if it is there."""
    context = _context(result, origin, asked, scored)
    return render(
        "views/job.html",
        **context,
        query=query,
        columns=query.apply(context["ranking"].features),
        settings=settings,
        cut=asked.model_dump(exclude_none=True),
    )


def _context(
    result: bytes, origin: Origin, asked: Selection, scored: Path | None
) -> dict[str, Any]:
    ranking = Ranking.model_validate_json(result)
    selected = reselect(ranking, asked, load_table(scored) if scored else None)
    return {
        "report": JobReport(ranking, amended(ranking, asked), selected),
        "ranking": ranking,
        "explanation": ShortlistView(ranking),
        "origin": origin,
        "shares": Axis(0, 1),
    }

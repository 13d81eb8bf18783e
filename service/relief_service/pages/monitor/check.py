"""One check, as the pages show it."""

import json
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from relief_core.drift import DriftReport, FeatureChange
from relief_core.drift.report import Histogram
from relief_service.pages.charts import Axis
from relief_worker.store.work import Work

ROWS = 20


@dataclass(frozen=True)
class ShownCheck:
    work: Work
    result: DriftReport | None

    @property
    def state(self) -> str:
        return self.result.verdict if self.result else self.work.status

    @property
    def is_verdict(self) -> bool:
        return self.state in ("stable", "drift")

    @cached_property
    def backfill_id(self) -> str | None:
        id: str | None = json.loads(self.work.summary).get("backfill_id")
        return id

    @property
    def time(self) -> datetime:
        """When its last row happened, if the rows say so."""
        return (self.result and self.result.to) or self.work.created_at

    @property
    def rows(self) -> int:
        return self.result.window_rows + (self.result.unlabelled_rows or 0) if self.result else 0

    @property
    def reason(self) -> str:
        """Why it has no verdict."""
        notes = self.result.notes if self.result else []
        return self.work.error or " ".join(note.message for note in notes)

    @cached_property
    def features(self) -> dict[str, FeatureChange]:
        return {feature.name: feature for feature in self.result.features} if self.result else {}

    @cached_property
    def changed(self) -> list[str]:
        findings = self.result.findings if self.result else []
        return list(dict.fromkeys(finding.feature for finding in findings if finding.feature))

    @property
    def heaviest_changes(self) -> list[FeatureChange]:
        return [self.features[name] for name in self.notable if name in self.features][:ROWS]

    @property
    def weight_axis(self) -> Axis:
        changes = self.heaviest_changes
        return Axis.of_bars(w for each in changes for w in (each.baseline_weight, each.weight))

    @property
    def histograms(self) -> list[tuple[Histogram, Axis]]:
        found = self.result.histograms if self.result else []
        return [(each, Axis.of_bars([*each.baseline, *each.window])) for each in found]

    @property
    def notable(self) -> list[str]:
        """The features that changed, then those that weigh most, then or now."""
        heaviest = sorted(self.features.values(), key=lambda f: -max(f.weight, f.baseline_weight))
        return list(dict.fromkeys([*self.changed, *(feature.name for feature in heaviest)]))

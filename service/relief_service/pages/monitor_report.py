"""What the monitor report shows of a monitor's checks and alerts."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from itertools import groupby

from relief_core.drift import DriftReport, FeatureChange
from relief_service.pages.charts import Axis, Plot
from relief_service.pages.rendering import render
from relief_worker.monitors import alerts, checks, records
from relief_worker.monitors.models import Alert, Monitor
from relief_worker.store.backend import Backend
from relief_worker.store.work import Work

MOST_CHECKS = 100
MOST_ALERTS = 20
# Checks of very wide tables shorten the history, so that the report stays quick.
MOST_BYTES = 32 * 2**20
LINES = 8
ROWS = 20


@dataclass(frozen=True)
class History:
    """A monitor as it is stored, newest first. `results` holds JSON by the id of its check."""

    monitor: Monitor
    checks: list[Work]
    results: dict[str, bytes]
    has_older: bool
    alerts: list[Alert]

    @property
    def size(self) -> int:
        return sum(map(len, self.results.values()))


def read_history(backend: Backend, tenant: str, id: str) -> History:
    monitor = records.get(backend, tenant, id)
    recent, older = backend.work.page(checks.listing(id), MOST_CHECKS, None)
    # Any number of idle checks may have followed the verdict, which is always shown.
    judged = backend.work.find(monitor.verdict_check_id) if monitor.verdict_check_id else None
    works, results, size = {}, {}, 0
    for work in [judged, *recent] if judged else recent:
        if size > MOST_BYTES:
            older = work.id
            break
        works[work.id] = work
        if work.result and work.id not in results:
            with suppress(FileNotFoundError):  # trimmed meanwhile
                results[work.id] = backend.files.document(work.result)
                size += len(results[work.id])
    listed = [
        *alerts.page(backend, tenant, MOST_ALERTS, None, id, "open")[0],
        *alerts.page(backend, tenant, MOST_ALERTS, None, id, "closed")[0],
    ]
    newest_first = sorted(works.values(), key=lambda work: work.id, reverse=True)
    return History(monitor, newest_first, results, older is not None, listed)


@dataclass(frozen=True)
class Entry:
    """One check."""

    work: Work
    result: DriftReport | None

    @property
    def state(self) -> str:
        return self.result.verdict if self.result else self.work.status

    @property
    def is_verdict(self) -> bool:
        return self.state in ("stable", "drift")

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
    def notable(self) -> list[str]:
        """The features that changed, then those that weigh most, then or now."""
        heaviest = sorted(self.features.values(), key=lambda f: -max(f.weight, f.baseline_weight))
        return list(dict.fromkeys([*self.changed, *(feature.name for feature in heaviest)]))


@dataclass(frozen=True)
class MonitorReport:
    monitor: Monitor
    entries: list[Entry]

    @cached_property
    def judged(self) -> Entry | None:
        """The check that gave the monitor's verdict."""
        return next((e for e in self.entries if e.work.id == self.monitor.verdict_check_id), None)

    @cached_property
    def rows(self) -> list[FeatureChange]:
        features = self.judged.features if self.judged else {}
        names = self.judged.notable[:ROWS] if self.judged else []
        return [features[name] for name in names if name in features]

    @property
    def weight_axis(self) -> Axis:
        return Axis.of_bars(w for row in self.rows for w in (row.baseline_weight, row.weight))

    @property
    def runs(self) -> list[list[Entry]]:
        """The checks, with neighbours that gave no verdict for the same reason put together."""
        alike = groupby(self.entries, lambda e: e.work.id if e.is_verdict else (e.state, e.reason))
        return [list(run) for _, run in alike]

    @cached_property
    def plotted(self) -> list[Entry]:
        """Oldest first. The chart puts them at 1, 2, ..., and what the first was held to at 0."""
        return [entry for entry in reversed(self.entries) if entry.is_verdict and entry.features]

    @cached_property
    def lines(self) -> dict[str, list[tuple[float, float]]]:
        """The weights of a few features over time. Those that ever changed come first."""
        first, last = self.plotted[0], self.plotted[-1]
        changed = [name for entry in reversed(self.plotted) for name in entry.changed]
        names = [name for name in dict.fromkeys(changed + last.notable) if name in last.features]
        lines: dict[str, list[tuple[float, float]]] = {name: [] for name in names[:LINES]}
        for name, points in lines.items():
            if name in first.features:
                points.append((0, first.features[name].baseline_weight))
            for place, entry in enumerate(self.plotted, 1):
                if name in entry.features:
                    points.append((place, entry.features[name].weight))
        return lines

    @property
    def new_baseline_at(self) -> float | None:
        since = self.monitor.baseline.created_at
        earlier = sum(entry.work.created_at < since for entry in self.plotted)
        return min(earlier + 0.5, len(self.plotted)) if earlier else None

    @property
    def plot(self) -> Plot:
        times, count = [entry.work.created_at for entry in self.plotted], len(self.plotted)
        form = "%d %b" if times[-1] - times[0] > timedelta(days=1) else "%H:%M"
        places = {round(count * third / 3) for third in (1, 2, 3)} - {0}
        ticks = [(0, "baseline"), *((place, f"{times[place - 1]:{form}}") for place in places)]
        weights = [weight for points in self.lines.values() for _, weight in points]
        return Plot(Axis(0, count, ticks), Axis.around([0, *weights]))


def monitor_report(history: History) -> str:
    results = {id: DriftReport.model_validate_json(json) for id, json in history.results.items()}
    entries = [Entry(work, results.get(work.id)) for work in history.checks]
    report = MonitorReport(history.monitor, entries)
    return render("monitor.html", report=report, monitor=history.monitor, history=history)

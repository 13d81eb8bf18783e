"""What the monitor report shows of a monitor's checks and alerts."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

from relief_core.drift import DriftReport
from relief_service.pages.browsing import Paged
from relief_service.pages.monitor.entry import Entry
from relief_service.pages.monitor.history import History
from relief_service.pages.monitor.trends import Trends
from relief_service.pages.rendering import render
from relief_worker.monitors.models import Monitor


@dataclass(frozen=True)
class MonitorReport:
    """`entries` are newest first."""

    monitor: Monitor
    entries: list[Entry]

    def entry(self, check_id: str | None) -> Entry | None:
        return next((e for e in self.entries if e.work.id == check_id and e.is_verdict), None)

    @cached_property
    def judged(self) -> Entry | None:
        """The check that gave the monitor's verdict."""
        return self.entry(self.monitor.verdict_check_id)

    @property
    def last_error(self) -> str | None:
        return next((entry.work.error for entry in self.entries if entry.work.error), None)

    @property
    def is_busy(self) -> bool:
        return not all(entry.work.ended for entry in self.entries)

    @property
    def runs(self) -> list[list[Entry]]:
        """The checks, with neighbours that gave no verdict for the same reason put together."""
        alike = groupby(self.entries, lambda e: e.work.id if e.is_verdict else (e.state, e.reason))
        return [list(run) for _, run in alike]

    @cached_property
    def trends(self) -> Trends:
        """Only the latest backfill is drawn, since several may cover the same rows."""
        latest = next((entry.backfill_id for entry in self.entries if entry.backfill_id), None)
        drawn = [e for e in self.entries if e.is_verdict and e.backfill_id in (None, latest)]
        drawn.sort(key=lambda entry: (entry.time, entry.work.id))
        return Trends(drawn, self.monitor.baseline.created_at)


def monitor_report(history: History) -> str:
    return render("monitor.html", **_context(history, None, 1), live=False)


def monitor_view(history: History, check_id: str | None, page: int) -> str:
    """The report with its controls, and the details of any one check."""
    return render("views/monitor.html", **_context(history, check_id, page), live=True)


def _context(history: History, check_id: str | None, page: int) -> dict[str, Any]:
    results = {id: DriftReport.model_validate_json(json) for id, json in history.results.items()}
    entries = [Entry(work, results.get(work.id)) for work in history.checks]
    report = MonitorReport(history.status.monitor, entries)
    return {
        "report": report,
        "monitor": report.monitor,
        "history": history,
        "detailed": report.entry(check_id) or report.judged,
        "runs": Paged(report.runs, page),
    }

"""What the monitor report shows of a monitor's checks and alerts."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

from relief_core.drift import DriftReport
from relief_service.pages.browsing import Paged
from relief_service.pages.monitor.check import ShownCheck
from relief_service.pages.monitor.history import History
from relief_service.pages.monitor.trends import Trends
from relief_service.pages.rendering import render
from relief_worker.monitors.models import Monitor


@dataclass(frozen=True)
class MonitorReport:
    """`checks` are newest first."""

    monitor: Monitor
    checks: list[ShownCheck]

    def check(self, check_id: str | None) -> ShownCheck | None:
        return next((c for c in self.checks if c.work.id == check_id and c.is_verdict), None)

    @cached_property
    def judged(self) -> ShownCheck | None:
        """The check that gave the monitor's verdict."""
        return self.check(self.monitor.verdict_check_id)

    @property
    def last_error(self) -> str | None:
        return next((check.work.error for check in self.checks if check.work.error), None)

    @property
    def is_busy(self) -> bool:
        return not all(check.work.ended for check in self.checks)

    @property
    def runs(self) -> list[list[ShownCheck]]:
        """The checks, with neighbours that gave no verdict for the same reason put together."""
        alike = groupby(self.checks, lambda c: c.work.id if c.is_verdict else (c.state, c.reason))
        return [list(run) for _, run in alike]

    @cached_property
    def trends(self) -> Trends:
        """Only the latest backfill is drawn, since several may cover the same rows."""
        latest = next((check.backfill_id for check in self.checks if check.backfill_id), None)
        drawn = [c for c in self.checks if c.is_verdict and c.backfill_id in (None, latest)]
        drawn.sort(key=lambda check: (check.time, check.work.id))
        return Trends(drawn, self.monitor.baseline.created_at)


def monitor_report(history: History) -> str:
    return render("monitor.html", **_context(history, None, 1), live=False)


def monitor_view(history: History, check_id: str | None, page: int) -> str:
    """The report with its controls, and the details of any one check."""
    return render("views/monitor.html", **_context(history, check_id, page), live=True)


def _context(history: History, check_id: str | None, page: int) -> dict[str, Any]:
    results = {id: DriftReport.model_validate_json(json) for id, json in history.results.items()}
    checks = [ShownCheck(work, results.get(work.id)) for work in history.checks]
    report = MonitorReport(history.status.monitor, checks)
    return {
        "report": report,
        "monitor": report.monitor,
        "history": history,
        "detailed": report.check(check_id) or report.judged,
        "runs": Paged(report.runs, page),
    }

"""All that is read from the store for one monitor's page."""

from contextlib import suppress
from dataclasses import dataclass

from relief_service.pages.monitor.status import MonitorStatus, OpenAlert
from relief_worker.monitors import alerts, backfills, checks, records
from relief_worker.monitors.models import Alert, Backfill
from relief_worker.store.backend import Backend
from relief_worker.store.work import Work

MOST_ALERTS = 20
# Checks of very wide tables shorten the history, so that the page stays quick.
MOST_BYTES = 32 * 2**20


@dataclass(frozen=True)
class History:
    """Newest first. `results` holds JSON by the id of its check."""

    status: MonitorStatus
    checks: list[Work]
    results: dict[str, bytes]
    has_older: bool
    open_alerts: list[OpenAlert]
    closed_alerts: list[Alert]
    backfill: Backfill | None

    @property
    def size(self) -> int:
        return sum(map(len, self.results.values()))


def read_history(backend: Backend, tenant: str, id: str, chosen: str | None = None) -> History:
    """The check that gave the verdict, and the `chosen` one, are there however old they are."""
    status = MonitorStatus.of(records.load(backend, tenant, id), backend.database.now())
    listed, _ = backend.work.page(checks.listing(id), 2 * backend.settings.max_history, None)
    wanted = (status.monitor.verdict_check_id, chosen)
    works, results, size = [], {}, 0
    for work in sorted(listed, key=lambda work: work.id not in wanted):
        if size > MOST_BYTES and work.id not in wanted:
            break
        works.append(work)
        if work.result:
            with suppress(FileNotFoundError):  # trimmed meanwhile
                results[work.id] = backend.files.document(work.result)
                size += len(results[work.id])
    opened, closed = (
        alerts.page(backend, tenant, MOST_ALERTS, None, id, each)[0] for each in ("open", "closed")
    )
    replays, _ = backend.work.page(backfills.listing(id), 1, None)
    return History(
        status=status,
        checks=sorted(works, key=lambda work: work.id, reverse=True),
        results=results,
        has_older=len(works) < len(listed),
        open_alerts=[OpenAlert.of(backend, alert) for alert in opened],
        closed_alerts=closed,
        backfill=backfills.shown(backend, replays[0]) if replays else None,
    )

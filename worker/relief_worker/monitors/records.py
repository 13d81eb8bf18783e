"""A monitor as it is stored. Every change requires the revision that it was worked out from."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar

from relief_core.data.model import Model
from relief_core.data.table import Table
from relief_core.drift import Skill, Verdict, without_roles
from relief_core.job.request import ScoreRequest
from relief_worker.errors import NotFound
from relief_worker.execution.outbound import masked
from relief_worker.monitors.episodes import Watch
from relief_worker.monitors.models import AlertKind, Baseline, Monitor, MonitorOptions
from relief_worker.monitors.rows import WatchedSchema, last
from relief_worker.store import clock, keys, updates
from relief_worker.store.backend import Backend
from relief_worker.store.updates import Stale, Update

Reply = TypeVar("Reply")

URL_FIELDS = ("source_url", "webhook_url")


class StoredRows(Model):
    """A stored table. `count` is how many of its last rows are the ones in question."""

    file: str
    count: int


class State(Model):
    """All of a monitor that is neither a batch nor its next run."""

    created_at: datetime
    options: MonitorOptions
    baseline: Baseline
    baseline_file: str
    width: int  # the baseline's columns
    request: str  # the baseline's `ScoreRequest`, for `Files.document`

    waiting: StoredRows | None = None  # taken by checks that reached no verdict
    late: StoredRows | None = None  # judged on their columns, but not yet on their labels
    # The labelled rows of the latest verdict on labels, after any that slid out of its window.
    judged: StoredRows | None = None
    recent: StoredRows | None = None  # likewise all rows of a sliding window, if some lack labels
    # The rows of the source's latest file, after earlier ones that it has dropped.
    fetched: StoredRows | None = None
    fetched_unlabelled: StoredRows | None = None
    fetched_under: str | None = None  # the baseline's job at that time

    held: list[StoredRows] = []  # noqa: RUF012  # rows that await their labels, oldest first
    early_labels: StoredRows | None = None  # labels that await their rows
    seen: StoredRows | None = None  # the ids of the latest rows

    suspects: int = 0  # how many of the first batches may be making checks fail
    suspect_failures: int = 0
    set_aside: list[StoredRows] = []  # noqa: RUF012

    skill: Skill | None = None
    verdict_at: datetime | None = None
    labels_at: datetime | None = None  # of the latest verdict on labelled rows
    verdict: Verdict | None = None
    verdict_check_id: str | None = None
    latest_check_id: str = ""  # the latest that the two counts below include
    failures: int = 0  # in a row
    idle_checks: int = 0  # in a row
    open_alerts: dict[str, AlertKind] = {}  # noqa: RUF012
    watches: dict[str, list[Watch]] = {}  # noqa: RUF012  # by open drift alert

    def files(self) -> set[str]:
        """The tables that the monitor holds itself."""
        values = [*(value for _, value in self), *self.held, *self.set_aside]
        held = {rows.file for rows in values if isinstance(rows, StoredRows)}
        return held if self.baseline.dataset_id else held | {self.baseline_file}

    def has_grown(self, pending_rows: int) -> bool:
        fraction = self.options.schedule and self.options.schedule.new_rows_fraction
        return bool(fraction and pending_rows >= round(fraction * self.baseline.rows, 6))

    def first_run(self, now: datetime, pending_rows: int) -> datetime | None:
        """When a schedule that starts now is first due."""
        if self.options.schedule is None or self.options.paused:
            return None
        return now if self.has_grown(pending_rows) else self.options.schedule.after(now)


@dataclass(frozen=True)
class Record:
    id: str
    tenant: str
    revision: int
    state: State
    next_run_at: datetime | None = None
    batch_rows: int = 0
    batch_at: datetime | None = None  # when the latest batch came

    @property
    def key(self) -> str:
        return keys.MONITOR + self.id

    @property
    def pending_rows(self) -> int:
        return self.batch_rows + sum(
            rows.count for rows in (self.state.waiting, self.state.late) if rows
        )

    def exists(self) -> Update:
        return updates.expect(self.key, tenant=self.tenant)

    def unchanged(self) -> Update:
        return updates.expect(self.key, revision=self.revision or "")

    def save(self, state: State) -> Update:
        revision, json = self.revision + 1, state.model_dump_json()
        return self.unchanged() + updates.put(self.key, revision=revision, state=json)

    def run_next(self, at: datetime | None) -> Update:
        if at is None:
            return updates.unset(self.key, "next_run") + updates.unschedule(keys.SCHEDULE, self.id)
        due = updates.schedule(keys.SCHEDULE, self.id, at)
        return due + updates.put(self.key, next_run=clock.to_stored(at))

    def shown(self) -> Monitor:
        state = self.state
        fields = dict(state.options)
        fields.update({name: masked(fields[name]) for name in URL_FIELDS if fields[name]})
        headers = fields.pop("source_headers")
        return Monitor(
            **fields,
            source_header_names=list(headers or ()),
            awaiting_labels=sum(rows.count for rows in state.held),
            set_aside_rows=sum(rows.count for rows in state.set_aside),
            skill=state.skill,
            id=self.id,
            created_at=state.created_at,
            baseline=state.baseline,
            next_run_at=self.next_run_at,
            pending_rows=self.pending_rows,
            verdict=state.verdict,
            verdict_check_id=state.verdict_check_id,
            open_alerts=len(state.open_alerts),
        )


def listing(tenant: str) -> str:
    return f"monitors:{tenant}"


def find(backend: Backend, id: str) -> Record | None:
    fields = backend.database.record(keys.MONITOR + id)
    return parse(id, fields) if "revision" in fields else None


def parse(id: str, fields: dict[str, str]) -> Record:
    return Record(
        id=id,
        tenant=fields["tenant"],
        revision=int(fields.get("revision", 0)),
        state=State.model_validate_json(fields["state"]),
        next_run_at=clock.from_stored(fields["next_run"]) if "next_run" in fields else None,
        batch_rows=int(fields["batch_rows"]),
        batch_at=clock.from_stored(fields["batch_at"]) if "batch_at" in fields else None,
    )


def load(backend: Backend, tenant: str, id: str) -> Record:
    record = find(backend, id)
    if record is None or record.tenant != tenant:
        raise NotFound.of("monitor", id)
    return record


def get(backend: Backend, tenant: str, id: str) -> Monitor:
    return load(backend, tenant, id).shown()


def page(
    backend: Backend, tenant: str, limit: int, after: str | None
) -> tuple[list[Monitor], str | None]:
    ids, last = backend.database.page(listing(tenant), limit, after)
    return [record.shown() for id in ids if (record := find(backend, id))], last


def every(backend: Backend, tenant: str) -> list[Record]:
    ids = backend.database.listed(listing(tenant))
    found = zip(ids, backend.database.records(keys.MONITOR + id for id in ids), strict=True)
    return [parse(id, fields) for id, fields in found if "revision" in fields]


def change(backend: Backend, tenant: str, id: str, how: Callable[[Record], Reply]) -> Reply:
    """Calls `how` again, on the monitor as it is then, whenever another change came first."""
    while True:
        with suppress(Stale):
            return how(load(backend, tenant, id))


def request_of(backend: Backend, state: State) -> ScoreRequest:
    return ScoreRequest.model_validate_json(backend.files.document(state.request))


def schema(backend: Backend, state: State) -> WatchedSchema:
    baseline = backend.files.table(state.baseline_file)
    request = without_roles(request_of(backend, state), state.options, baseline)
    return WatchedSchema(baseline, request, state.options, state.baseline.task)


def verdict_time(backend: Backend, state: State) -> datetime | None:
    """Format 1 keeps it only with the check."""
    if state.verdict_at or not state.verdict_check_id:
        return state.verdict_at
    work = backend.work.find(state.verdict_check_id)
    return work.finished_at if work else None


def latest_window(backend: Backend, state: State) -> Table | None:
    """The rows of the latest verdict."""
    judged = state.judged
    return last(backend.files.table(judged.file), judged.count) if judged else None

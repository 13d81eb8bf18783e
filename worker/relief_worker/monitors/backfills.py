"""Replays a history, one check for each period. The monitor's verdict and alerts stay."""

import json
from collections.abc import Iterator

import numpy as np

from relief_core.data.model import Model
from relief_core.data.table import Floats, Indices, Table
from relief_core.drift import Checked, check_window, timeline
from relief_core.errors import InputError
from relief_worker.errors import NotFound
from relief_worker.execution.attempts import Attempt, Completion, Postponed
from relief_worker.execution.states import state_of
from relief_worker.monitors import checks, records
from relief_worker.monitors.episodes import Watch, advance, subject
from relief_worker.monitors.models import Backfill, BackfillRequest, Episode, Every, Period, Replay
from relief_worker.monitors.rows import WatchedSchema
from relief_worker.monitors.windows import reference_for
from relief_worker.store.backend import Backend
from relief_worker.store.database import new_id
from relief_worker.store.updates import NOTHING, Stale
from relief_worker.store.work import Idempotency, Order, Work

KIND = "backfill"
MOST_PERIODS = 1_000
SECONDS_PER_PERIOD = 0.2
SECONDS_PER_DAY = 86_400
# 1 January 1970 was a Thursday.
DAYS_AFTER_MONDAY = 3


class BackfillPayload(Model):
    table_file: str
    every: Every


def listing(monitor_id: str) -> str:
    return f"backfills:{monitor_id}"


def submit(
    backend: Backend,
    tenant: str,
    monitor_id: str,
    request: BackfillRequest,
    idempotency: Idempotency | None = None,
    request_id: str = "",
) -> Work:
    record = records.load(backend, tenant, monitor_id)
    if first := backend.work.repeated(tenant, idempotency):
        return first
    source, schema = request.open(backend, tenant), records.schema(backend, record.state)
    schema.refuse_misfit(source.table, needs_ids=False)
    count = len(_periods(source.table, schema.time, request.every))
    if count > (most := min(MOST_PERIODS, backend.settings.max_history)):
        raise InputError(
            f"That makes {count:,} periods, and a backfill may have {most:,}. Choose a longer "
            "`every`, or send a shorter history."
        )
    id = new_id(KIND)
    file, keep, on_end = source.keep_for(backend, id)
    summary = {"monitor_id": monitor_id, "dataset_id": source.dataset_id, "every": request.every}
    order = Order(
        id=id,
        kind=KIND,
        tenant=tenant,
        listing=listing(monitor_id),
        payload=BackfillPayload(table_file=file, every=request.every).model_dump_json().encode(),
        seconds=count * SECONDS_PER_PERIOD,
        summary=json.dumps(summary),
        request_id=request_id,
        ttl_seconds=backend.settings.history_seconds,
        idempotency=idempotency,
        on_submit=keep + record.exists(),
        on_end=on_end,
    )
    try:
        return backend.work.submit(order)
    except Stale:
        records.load(backend, tenant, monitor_id)
        raise NotFound.of("dataset", str(source.dataset_id)) from None


def find(backend: Backend, tenant: str, monitor_id: str, id: str) -> Work:
    return checks.find(backend, tenant, monitor_id, id, KIND)


def shown(backend: Backend, work: Work) -> Backfill:
    replay = work.result and Replay.model_validate_json(backend.files.document(work.result))
    return Backfill.model_validate(state_of(work) | json.loads(work.summary) | dict(replay or {}))


def run_backfill(attempt: Attempt) -> Completion:
    backend, payload = attempt.backend, BackfillPayload.model_validate_json(attempt.payload())
    if (record := records.find(backend, checks.monitor_of(attempt.work))) is None:
        raise Postponed  # until it is deleted with its monitor
    schema, history = records.schema(backend, record.state), backend.files.table(payload.table_file)
    periods, episodes, update = [], _Episodes(schema), NOTHING
    for checked in _replay(schema, history, payload.every, attempt):
        id, stored = checks.replayed(backend, record, attempt.work, checked.report)
        report, update = checked.report, update + stored
        kinds = list(dict.fromkeys(finding.kind for finding in report.findings))
        periods.append(
            Period(
                check_id=id,
                from_=report.from_,
                to=report.to,
                verdict=report.verdict,
                kinds=kinds,
                skill=report.skill,
            )
        )
        episodes.take(id, checked)
    verdicts = [period.verdict for period in periods if period.verdict != "insufficient_data"]
    replay = Replay(
        periods=periods,
        drift_share=verdicts.count("drift") / len(verdicts) if verdicts else None,
        alerts=list(episodes.all.values()),
    )
    return Completion(replay.model_dump_json().encode(), update)


def _replay(
    schema: WatchedSchema, history: Table, every: Every, attempt: Attempt
) -> Iterator[Checked]:
    periods, previous = _periods(history, schema.time, every), None
    reference, _ = reference_for(schema, None, attempt.run.part(0, 0))
    for number, rows in enumerate(periods):
        run = attempt.run.part(number / len(periods), (number + 1) / len(periods))
        if previous and schema.options.compare_to == "previous":
            reference, _ = reference_for(schema, previous, run.part(0, 0))
        window = schema.without_keys(schema.join([history.take_rows(rows)]))
        yield (checked := check_window(reference, window, run))
        previous = schema.labelled(window) if checked.used_labels else previous


def _periods(history: Table, time: str | None, every: Every) -> list[Indices]:
    """The rows of each period that has any, in order."""
    seconds = timeline.times(history, time)
    order = np.argsort(seconds, kind="stable")
    if isinstance(every, int):
        return [order[start : start + every] for start in range(0, len(order), every)]
    if time is None or timeline.span(seconds) is None:
        lack = f"'{time}' holds no dates in this table" if time else "the monitor has no `time`"
        raise InputError(
            f"A backfill by {every} needs dates, and {lack}. Set the monitor's `time` to a column "
            "of dates, or give `every` as a number of rows."
        )
    if undated := int((~timeline.is_date(seconds)).sum()):
        raise InputError(
            f"{undated:,} of the rows have no date in '{time}', so they belong to no {every}. "
            "Leave them out, or give `every` as a number of rows."
        )
    return np.split(order, np.flatnonzero(np.diff(_numbered(seconds[order], every))) + 1)


def _numbered(seconds: Floats, every: Every) -> Indices:
    """In UTC, with weeks from Monday."""
    days = (seconds // SECONDS_PER_DAY).astype(np.intp)
    if every == "month":
        return days.astype("datetime64[D]").astype("datetime64[M]").astype(np.intp)
    return (days + DAYS_AFTER_MONDAY) // 7 if every == "week" else days


class _Episodes:
    """The alerts that the checks would have opened, by the id of the check that opened each."""

    def __init__(self, schema: WatchedSchema) -> None:
        self._options = schema.options
        self._open: dict[str, list[Watch]] = {}
        self._subjects: dict[str, set[str]] = {}
        self.all: dict[str, Episode] = {}

    def take(self, check_id: str, checked: Checked) -> None:
        report = checked.report
        if report.verdict == "insufficient_data":
            return
        alerted = set().union(*(self._subjects[id] for id in self._open))
        turn = advance(self._open, alerted, checked, self._options)
        for id in self._open.keys() - turn.open.keys():
            ending = {"closed_by": check_id, "until": report.from_}
            self.all[id] = self.all[id].model_copy(update=ending)
        self._open = turn.open
        if turn.new:
            self._open[check_id] = turn.watches
            self._subjects[check_id] = set(map(subject, turn.new))
            self.all[check_id] = Episode(
                message=turn.message, check_id=check_id, since=report.from_
            )

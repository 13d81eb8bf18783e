"""Checks, as they are started and read."""

import json

from relief_core.data.model import Model
from relief_core.drift import DriftReport
from relief_worker.errors import NotFound, TooBusy
from relief_worker.execution.states import state_of
from relief_worker.monitors import records
from relief_worker.monitors.models import Check, Trigger
from relief_worker.monitors.records import Record
from relief_worker.store import keys, updates
from relief_worker.store.backend import Backend
from relief_worker.store.database import new_id
from relief_worker.store.history import finished
from relief_worker.store.updates import Update
from relief_worker.store.work import Idempotency, Order, Work

KIND = "check"
PAGE_FEATURES = 200_000
MOST_UNFINISHED = 100
# A check that reached no verdict is kept only until this many have followed it.
RECENT = 100


class CheckPayload(Model):
    """What was so when the check was asked for. Later batches are the next check's."""

    last_batch: str | None
    fetches: bool


def listing(monitor_id: str) -> str:
    return f"checks:{monitor_id}"


def monitor_of(work: Work) -> str:
    return str(json.loads(work.summary)["monitor_id"])


def submit(
    backend: Backend,
    tenant: str,
    monitor_id: str,
    idempotency: Idempotency | None = None,
    request_id: str = "",
) -> Work:
    def once(record: Record) -> Work:
        if first := backend.work.repeated(tenant, idempotency):
            return first
        if backend.database.length(keys.TURNS + monitor_id) >= MOST_UNFINISHED:
            raise TooBusy(
                f"This monitor has {MOST_UNFINISHED} unfinished checks, which is the limit. "
                "Wait for one with `?wait=`, or cancel some."
            )
        return start(backend, record, "request", record.unchanged(), idempotency, request_id)

    return records.change(backend, tenant, monitor_id, once)


def start(
    backend: Backend,
    record: Record,
    trigger: Trigger,
    update: Update,
    idempotency: Idempotency | None = None,
    request_id: str = "",
) -> Work:
    """Queues a check together with `update`, and trims the history."""
    id, turns = new_id(KIND), keys.TURNS + record.id
    payload = CheckPayload(
        last_batch=backend.database.item(keys.BATCHES + record.id, -1) or None,
        fetches=record.state.options.source_url is not None,
    )
    update += updates.append(turns, id)
    on_end = updates.remove(turns, id) + updates.exclude(keys.LARGE, id)
    if payload.fetches:
        update += updates.schedule(keys.DOWNLOADS, id)
        on_end += updates.unschedule(keys.DOWNLOADS, id) + updates.discard(download_folder(id))
    order = Order(
        id=id,
        kind=KIND,
        tenant=record.tenant,
        listing=listing(record.id),
        payload=payload.model_dump_json().encode(),
        seconds=0,  # always the short pool: see `_make_room` in checking.py
        summary=json.dumps({"monitor_id": record.id, "trigger": trigger}),
        request_id=request_id,
        ttl_seconds=backend.settings.history_seconds,
        idempotency=idempotency,
        on_submit=update,
        on_end=on_end + updates.schedule(keys.UNSETTLED, id),
        on_delete=settled(id),
    )
    work = backend.work.submit(order)
    _trim(backend, record)
    return work


def replayed(
    backend: Backend, record: Record, backfill: Work, report: DriftReport
) -> tuple[str, Update]:
    """The id of a check that a backfill has done, and the update that adds it to the history."""
    summary = {"monitor_id": record.id, "trigger": "backfill", "backfill_id": backfill.id}
    order = Order(
        id=new_id(KIND),
        kind=KIND,
        tenant=record.tenant,
        listing=listing(record.id),
        payload=b"{}",
        seconds=0,
        summary=json.dumps(summary),
        request_id=backfill.request_id,
        ttl_seconds=backend.settings.history_seconds,
    )
    return order.id, finished(backend, order, report.model_dump_json().encode())


def settled(id: str) -> Update:
    """Says that the monitor has taken account of how this check ended."""
    return updates.unschedule(keys.UNSETTLED, id)


def download_folder(id: str) -> str:
    return f"{id}/source"


def _trim(backend: Backend, record: Record) -> None:
    """Spares the latest verdict, however many idle checks have followed it."""
    for id in backend.database.page(listing(record.id), RECENT + 1, None)[0][RECENT:]:
        if (work := backend.work.find(id)) and work.ended and _is_empty(backend, work):
            backend.work.delete(id)
    for id in backend.database.listed(listing(record.id), but_newest=backend.settings.max_history):
        if id != record.state.verdict_check_id and (work := backend.work.find(id)) and work.ended:
            backend.work.delete(id)


def _is_empty(backend: Backend, work: Work) -> bool:
    try:
        check = shown(backend, work)
    except FileNotFoundError:  # trimmed meanwhile
        return False
    return check.verdict in (None, "insufficient_data") and check.trigger != "backfill"


def find(backend: Backend, tenant: str, monitor_id: str, id: str, kind: str = KIND) -> Work:
    work = backend.work.get(tenant, kind, id)
    if monitor_of(work) != monitor_id:
        raise NotFound.of(kind, id)
    return work


def shown(backend: Backend, work: Work) -> Check:
    report = work.result and DriftReport.model_validate_json(backend.files.document(work.result))
    return Check.model_validate(state_of(work) | json.loads(work.summary) | dict(report or {}))


def page(
    backend: Backend, tenant: str, monitor_id: str, limit: int, after: str | None
) -> tuple[list[Check], str | None]:
    """Newest first. Checks of very wide tables make a page shorter than `limit`."""
    records.load(backend, tenant, monitor_id)
    works, last = backend.work.page(listing(monitor_id), limit, after)
    found, features = [], 0
    for work in works:
        try:
            found.append(shown(backend, work))
        except FileNotFoundError:  # trimmed meanwhile
            continue
        features += len(found[-1].features)
        if features > PAGE_FEATURES and work is not works[-1]:
            return found, work.id
    return found, last

"""Making, changing and deleting a monitor."""

import httpx

from relief_core.drift import check_roles
from relief_core.errors import InputError
from relief_worker.errors import Conflict, NotFound
from relief_worker.execution.outbound import check_allowed, masked
from relief_worker.jobs.models import Job
from relief_worker.monitors import alerts, backfills, baselines, checks, records
from relief_worker.monitors.changes import Change
from relief_worker.monitors.models import Monitor, MonitorOptions, MonitorPatch, MonitorRequest
from relief_worker.monitors.records import Record, State
from relief_worker.settings import Settings
from relief_worker.store import keys, updates
from relief_worker.store.backend import Backend
from relief_worker.store.database import new_id
from relief_worker.store.updates import Stale
from relief_worker.store.work import Idempotency

OWN_HEADERS = ("host", "connection", "content-length", "transfer-encoding", "accept-encoding")


def create(
    backend: Backend, tenant: str, request: MonitorRequest, idempotency: Idempotency | None = None
) -> Monitor:
    job = backend.work.repeated(tenant, idempotency)
    if job is None:
        options = MonitorOptions(**{name: value for name, value in request if name != "baseline"})
        _check(options, request.model_fields_set, backend.settings)
        _check_count(backend, tenant)
        id, now = new_id("monitor"), backend.database.now()
        source = request.baseline.open(backend, tenant)
        draft = baselines.draft(backend, id, source, request.baseline, options)
        state = State.model_validate({"created_at": now, "options": options, **draft.fields})
        record = Record(id, tenant, 0, state)
        update = record.save(state) + updates.put(record.key, tenant=tenant, batch_rows=0)
        update += updates.enlist(records.listing(tenant), id) + record.run_next(
            state.first_run(now, 0)
        )
        try:
            job = draft.submit(backend, update, idempotency)
        except Stale:
            raise NotFound.of("dataset", str(source.dataset_id)) from None
    return records.get(backend, tenant, str(Job.of(job).monitor_id))


def _check_count(backend: Backend, tenant: str) -> None:
    most = backend.settings.max_monitors
    if backend.database.size(keys.LISTING + records.listing(tenant)) >= most:
        raise Conflict(
            f"You have {most:,} monitors, which is the limit (RELIEF_MAX_MONITORS). Delete one."
        )


def _check(options: MonitorOptions, given: set[str], settings: Settings) -> None:
    """Only URLs that are `given`, so that a monitor whose host was delisted can be paused."""
    for field in given.intersection(records.URL_FIELDS):
        check_allowed(settings, getattr(options, field), field)
    if options.source_headers and not options.source_url:
        raise InputError("`source_headers` go with a `source_url`. Give that too.")
    for name in options.source_headers or ():
        if name.lower() in OWN_HEADERS:
            raise InputError(
                f"The service sets the header '{name}' itself. Take it out of `source_headers`."
            )
    if options.window_rows and options.window_rows < options.min_rows:
        raise InputError(
            f"`window_rows` is below `min_rows` ({options.min_rows:,}), so no check could reach a "
            "verdict. Raise the one or lower the other."
        )
    if options.source_url and options.schedule and options.schedule.new_rows_fraction:
        raise InputError(
            "`new_rows_fraction` counts pushed batches, and a source's growth shows only when it "
            "is fetched. Use `every_seconds` or `cron`, and `min_rows` for the rows to wait for."
        )


def amend(backend: Backend, tenant: str, id: str, patch: MonitorPatch) -> Monitor:
    def once(record: Record) -> None:
        old, change = record.state.options, Change(backend, record)
        given = {name: getattr(patch, name) for name in patch.model_fields_set}
        for field in records.URL_FIELDS:
            # A URL that is sent back as it was shown keeps its password and query.
            if (url := getattr(old, field)) and given.get(field) == masked(url):
                del given[field]
        new = old.model_copy(update=given)
        if "source_headers" not in given and _host(new.source_url) != _host(old.source_url):
            new = new.model_copy(update={"source_headers": None})
        _check(new, set(given), backend.settings)
        if new.roles != old.roles:
            baseline = backend.files.table(record.state.baseline_file)
            check_roles(baseline, records.request_of(backend, record.state), new)
        if new.row_id != old.row_id:
            change.set(held=[], early_labels=None, seen=None)
        change.set(options=new)
        if (new.schedule, new.paused) != (old.schedule, old.paused):
            first = change.state.first_run(backend.database.now(), record.pending_rows)
            change.add(record.run_next(first))
        change.commit()

    records.change(backend, tenant, id, once)
    return records.get(backend, tenant, id)


def _host(url: str | None) -> object:
    return url and (httpx.URL(url).scheme, httpx.URL(url).netloc)


def delete(backend: Backend, tenant: str, id: str) -> None:
    """Without its revision a monitor is gone, and no update can add to it."""

    def once(record: Record) -> None:
        update = record.unchanged() + updates.unset(record.key, "revision") + record.run_next(None)
        update += updates.delist(records.listing(tenant), id) + baselines.let_go(record)
        backend.database.apply(update + updates.schedule(keys.DELETED, id))

    records.change(backend, tenant, id, once)
    _purge(backend, id)


def purge_deleted(backend: Backend) -> None:
    """Finishes the deletions that a crash cut short."""
    for id in backend.database.due(keys.DELETED):
        _purge(backend, id)


def _purge(backend: Backend, id: str) -> None:
    if not (fields := backend.database.record(keys.MONITOR + id)):
        return
    record = records.parse(id, fields)
    for listing in (backfills.listing(id), baselines.listing(id), checks.listing(id)):
        for work in reversed(backend.database.listed(listing)):
            backend.work.delete(work)
    for alert in backend.database.listed(alerts.listing(record.tenant, id)):
        backend.database.apply(alerts.deletion(backend, record, alert))
    owned = (prefix + id for prefix in (keys.MONITOR, keys.BATCHES, keys.RECEIPTS, keys.ALERTED))
    backend.database.apply(
        updates.erase(*owned) + updates.unschedule(keys.DELETED, id) + updates.discard(id)
    )
    backend.files.discard(id)

"""Pushed rows and labels. The monitor keeps its own copy until a check has taken them."""

from dataclasses import dataclass, replace

from relief_core.data.table import ColumnType, Table
from relief_core.errors import InputError
from relief_core.reading.limits import TooLarge
from relief_worker.datasets.sources import RequestedTable
from relief_worker.errors import NotFound, OverQuota, TooBusy
from relief_worker.monitors import records
from relief_worker.monitors.changes import Change
from relief_worker.monitors.models import Batch, BatchRequest, LabelsRequest
from relief_worker.monitors.records import Record
from relief_worker.monitors.rows import WatchedSchema
from relief_worker.store import clock, keys, updates
from relief_worker.store.backend import Backend
from relief_worker.store.database import new_id
from relief_worker.store.updates import NOTHING, Update
from relief_worker.store.work import Idempotency

RECEIPTS_KEPT = 1_000
# A check holds the batches, their aligned copies and the joined window, in float64.
BYTES_PER_CELL = 3 * 8


@dataclass(frozen=True)
class Pending:
    file: str
    rows: int

    @property
    def id(self) -> str:
        return self.file.rpartition("/")[2]

    @property
    def holds_labels(self) -> bool:
        return self.id.startswith("labels_")

    def appended_to(self, record: Record) -> Update:
        update = updates.append(keys.BATCHES + record.id, f"{self.file} {self.rows}")
        return update + updates.increase(record.key, "batch_rows", self.rows)


def column_types(backend: Backend, tenant: str, monitor_id: str) -> dict[str, ColumnType]:
    """What `BatchRequest.read` needs."""
    return records.schema(backend, records.load(backend, tenant, monitor_id).state).categories


def add(
    backend: Backend,
    tenant: str,
    monitor_id: str,
    request: BatchRequest,
    idempotency: Idempotency | None = None,
) -> Batch:
    record = records.load(backend, tenant, monitor_id)
    if first := _repeated(backend, record, idempotency):
        return first
    source, schema = request.open(backend, tenant), records.schema(backend, record.state)
    if isinstance(request, LabelsRequest):
        source, id = replace(source, table=_labels(source.table, schema)), new_id("labels")
    else:
        schema.refuse_misfit(source.table)
        id = new_id("batch")
    n_rows, n_labelled = source.table.n_rows, int(schema.has_label(source.table).sum())
    _check_room(backend, record, source)
    file = f"{monitor_id}/{id}"
    keep = backend.files.put_table(file, source.table) + backend.files.within_quota(tenant)

    def once(record: Record) -> Batch:
        if first := _repeated(backend, record, idempotency):
            backend.files.abandon(keep)
            return first
        total = record.pending_rows + n_rows
        batch = Batch(
            id=id,
            monitor_id=monitor_id,
            rows=n_labelled,
            unlabelled_rows=n_rows - n_labelled,
            pending_rows=total,
            notes=source.notes,
        )
        update = _appended(backend, record, Pending(file, n_rows)) + keep
        backend.database.apply(update + _receipt(backend, record, batch, idempotency))
        return batch

    try:
        return records.change(backend, tenant, monitor_id, once)
    except (NotFound, InputError, OverQuota):
        backend.files.abandon(keep)
        raise


def _labels(table: Table, schema: WatchedSchema) -> Table:
    if schema.options.row_id is None:
        raise InputError(
            "Labels find their rows by `row_id`, which this monitor does not have. Set it to the "
            "column that identifies a row, or send whole rows as a batch."
        )
    positions = [
        table.position(schema.options.row_id, "row_id"),
        table.position(schema.target, "target"),
    ]
    labels = schema.labelled(table.take_columns(positions))
    if not labels.n_rows:
        raise InputError(f"No row has a value for '{schema.target}', so there is no label to add.")
    return labels


def _check_room(backend: Backend, record: Record, source: RequestedTable) -> None:
    settings, table = backend.settings, source.table
    if backend.database.length(keys.BATCHES + record.id) >= settings.max_batches:
        raise TooBusy(
            f"{settings.max_batches:,} batches wait for a check, which is the limit "
            "(RELIEF_MAX_BATCHES). Run a check, or give the monitor a schedule."
        )
    cells = table.values.size * (1 + record.pending_rows / table.n_rows)
    if cells * BYTES_PER_CELL > settings.max_job_bytes:
        raise TooLarge(
            f"With this batch, a check would need more than {settings.max_job_bytes / 1e6:,.0f} MB "
            "of memory (RELIEF_MAX_JOB_BYTES). Run a check first, or send fewer rows."
        )


def _appended(backend: Backend, record: Record, batch: Pending) -> Update:
    """It leaves the revision alone, so that a stream of batches cannot starve a check."""
    now = backend.database.now()
    update = record.unchanged() + updates.expect(record.key, batch_rows=record.batch_rows)
    update += batch.appended_to(record) + updates.put(record.key, batch_at=clock.to_stored(now))
    schedule = record.state.options.schedule
    if schedule and schedule.new_rows_fraction:
        update += record.run_next(record.state.first_run(now, record.pending_rows + batch.rows))
    return update


def _repeated(backend: Backend, record: Record, idempotency: Idempotency | None) -> Batch | None:
    if idempotency is None:
        return None
    receipt = backend.database.field(keys.RECEIPTS + record.id, idempotency.key)
    if not receipt:
        return None
    id, fingerprint, json = receipt.split(" ", 2)
    idempotency.check_repeats(fingerprint, f"added '{id}'")
    return Batch.model_validate_json(json)


def _receipt(
    backend: Backend, record: Record, batch: Batch, idempotency: Idempotency | None
) -> Update:
    """A receipt begins with the batch's id, so receipts sort by age."""
    if idempotency is None:
        return NOTHING
    database, key = backend.database, keys.RECEIPTS + record.id
    receipt = f"{batch.id} {idempotency.fingerprint} {batch.model_dump_json()}"
    update = updates.expect(key, **{idempotency.key: ""}) + updates.put(
        key, **{idempotency.key: receipt}
    )
    if database.field_count(key) >= 2 * RECEIPTS_KEPT:
        receipts = database.record(key)
        update += updates.unset(key, *sorted(receipts, key=receipts.__getitem__)[:RECEIPTS_KEPT])
    return update


def pending(backend: Backend, monitor_id: str, through: str | None) -> list[Pending]:
    """The batches up to the list's entry `through`. None are left if that one has gone."""
    entries = backend.database.items(keys.BATCHES + monitor_id) if through else []
    wanted = entries[: entries.index(through) + 1] if through in entries else []
    return [Pending(file, int(count)) for file, count in map(str.split, wanted)]


def removed(record: Record, batches: list[Pending]) -> Update:
    """Takes the oldest batches off the list."""
    update = updates.remove_first(keys.BATCHES + record.id, len(batches))
    return update + updates.increase(
        record.key, "batch_rows", -sum(batch.rows for batch in batches)
    )


def taken(record: Record, batches: list[Pending]) -> Update:
    """Removes the oldest batches, and their files."""
    return removed(record, batches) + updates.discard(*(batch.file for batch in batches))


def restore(backend: Backend, tenant: str, monitor_id: str) -> None:
    """Gives the batches that were set aside to the next check."""

    def once(record: Record) -> None:
        change = Change(backend, record)
        for rows in record.state.set_aside:
            change.add(Pending(rows.file, rows.count).appended_to(record))
        change.set(set_aside=[])
        change.close_alerts("batch_set_aside", "restored")
        backend.database.apply(change.update(spared=[rows.file for rows in record.state.set_aside]))

    records.change(backend, tenant, monitor_id, once)


def discard(backend: Backend, tenant: str, monitor_id: str) -> None:
    """Forgets every row that waits for a verdict, or was set aside."""

    def once(record: Record) -> None:
        change = Change(backend, record)
        newest = backend.database.item(keys.BATCHES + monitor_id, -1)
        change.add(taken(record, pending(backend, monitor_id, newest)))
        change.set(waiting=None, late=None, set_aside=[], suspects=0, suspect_failures=0)
        change.close_alerts("batch_set_aside", "discarded")
        change.commit()

    records.change(backend, tenant, monitor_id, once)

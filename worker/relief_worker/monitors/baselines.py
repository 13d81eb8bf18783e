"""A monitor's baseline. It is set by the update that submits the job which scores it."""

from dataclasses import dataclass, replace

from relief_core.drift import DriftOptions, check_roles, without_roles
from relief_core.drift.options import FEWEST_ROWS
from relief_core.errors import InputError
from relief_core.job.plan import plan
from relief_core.job.request import ScoreRequest
from relief_worker.datasets import lifecycle as datasets
from relief_worker.datasets.sources import RequestedTable
from relief_worker.errors import Conflict
from relief_worker.jobs import lifecycle as jobs
from relief_worker.jobs.models import JobRequest
from relief_worker.monitors import records, rows
from relief_worker.monitors.changes import Change
from relief_worker.monitors.models import Baseline, BaselineRequest, Monitor
from relief_worker.monitors.records import Record, State
from relief_worker.store.backend import Backend
from relief_worker.store.updates import NOTHING, Update
from relief_worker.store.work import Idempotency, Order, Work


@dataclass(frozen=True)
class Draft:
    """A baseline that is ready to be set: its job, and the fields of `State` that describe it."""

    order: Order
    fields: dict[str, object]

    def submit(self, backend: Backend, before: Update, idempotency: Idempotency | None) -> Work:
        update = before + self.order.on_submit
        return backend.work.submit(replace(self.order, on_submit=update, idempotency=idempotency))


def listing(monitor_id: str) -> str:
    return f"baselines:{monitor_id}"


def draft(
    backend: Backend,
    monitor_id: str,
    source: RequestedTable,
    request: JobRequest,
    options: DriftOptions,
) -> Draft:
    scored = check_roles(source.table, request, options)
    planned = plan(source.table, scored)
    if len(planned.rows) < FEWEST_ROWS:
        raise InputError(
            f"The baseline has {len(planned.rows)} rows with a target, and a check needs at least "
            f"{FEWEST_ROWS}. Give it more; several hundred make a sensitive monitor."
        )
    order = jobs.order(backend, source, scored, monitor_id)
    name = f"{monitor_id}/{order.id}"
    if source.dataset_id:
        file = datasets.table_file(source.dataset_id)
        keep = datasets.hold(source.tenant, source.dataset_id, monitor_id)
    else:
        file, keep = name, backend.files.put_table(name, source.table)
    json = request.model_dump_json(include=set(ScoreRequest.model_fields), exclude_unset=True)
    document, keep_document = backend.files.put_document(f"{name}.json", json.encode())
    baseline = Baseline(
        job_id=order.id,
        dataset_id=source.dataset_id,
        target=request.target,
        task=planned.target.task,
        rows=len(planned.rows),
        created_at=backend.database.now(),
    )
    update = order.on_submit + keep + keep_document
    return Draft(
        replace(order, listing=listing(monitor_id), on_submit=update),
        {
            "baseline": baseline,
            "baseline_file": file,
            "width": len(source.table.names),
            "request": document,
        },
    )


def let_go(record: Record) -> Update:
    dataset_id = record.state.baseline.dataset_id
    return datasets.let_go(dataset_id, record.id) if dataset_id else NOTHING


def replace_baseline(
    backend: Backend,
    tenant: str,
    id: str,
    asked: BaselineRequest,
    idempotency: Idempotency | None = None,
) -> Monitor:
    def once(record: Record) -> None:
        if backend.work.repeated(tenant, idempotency):
            return
        source, request = _resolve(backend, record, asked)
        new, change = (
            draft(backend, id, source, request, record.state.options),
            Change(backend, record),
        )
        change.add(let_go(record))
        change.close_alerts("drift", "baseline_replaced")
        change.set(**new.fields, judged=None, recent=None, skill=None)
        change.set(verdict=None, verdict_check_id=None, verdict_at=None, labels_at=None)
        if not _watches_no_more(backend, record.state, source, request):
            change.set(waiting=None, late=None, held=[], early_labels=None)
        new.submit(backend, change.update(), idempotency)

    records.change(backend, tenant, id, once)
    return records.get(backend, tenant, id)


def _resolve(
    backend: Backend, record: Record, asked: BaselineRequest
) -> tuple[RequestedTable, JobRequest]:
    given = {name: getattr(asked, name) for name in asked.model_fields_set - {"data", "dataset_id"}}
    present = records.request_of(backend, record.state)
    if asked.dataset_id or asked.data:
        source = asked.open(backend, record.tenant)
        if asked.target is not None:
            return source, asked
    elif window := records.latest_window(backend, record.state):
        source = RequestedTable(window, [], record.tenant, None)
        present = without_roles(present, record.state.options, window)
        present = rows.for_window(present, window, record.state.baseline.task)
    else:
        raise Conflict(
            "No check has reached a verdict under this baseline, so there is no window to take "
            "its place. Give `dataset_id` or `data`."
        )
    fields = {name: getattr(present, name) for name in present.model_fields_set} | given
    fields["target"] = asked.target or present.target
    try:
        return source, BaselineRequest.model_validate(fields)
    except ValueError:
        raise InputError(
            "These fields conflict with the present baseline's `selection`. Give that too, or a "
            "whole job body with `target`."
        ) from None


def _watches_no_more(
    backend: Backend, state: State, source: RequestedTable, request: JobRequest
) -> bool:
    """Waiting rows hold only the columns that were watched, and would seem to lack any others."""
    before = records.request_of(backend, state)
    names = backend.files.table(state.baseline_file).names

    def columns(all_names: list[str], one: ScoreRequest) -> set[str | None]:
        return {*(one.features or all_names), one.group} - {*one.exclude}

    now = columns(list(source.table.names), request) - {request.target, None}
    now -= set(state.options.roles.values())
    return request.target == before.target and now <= columns(list(names), before)

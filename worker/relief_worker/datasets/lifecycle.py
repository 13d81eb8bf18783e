"""Uploaded tables. A dataset never changes, and stays until it is deleted."""

from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

from relief_core.data.notes import Note
from relief_core.reading.limits import TableLimits
from relief_core.reading.options import ReadOptions
from relief_core.reading.read import read_file
from relief_core.reading.result import ReadTable
from relief_worker.datasets.models import Dataset, JoinRequest
from relief_worker.errors import Conflict, NotFound
from relief_worker.store import keys, updates
from relief_worker.store.backend import Backend
from relief_worker.store.tables import load_table, save_table
from relief_worker.store.updates import Update

PAGE_BYTES = 32 * 2**20
_NOTES = TypeAdapter(list[Note])


class Stored(NamedTuple):
    """A dataset as a helper process can take it."""

    id: str
    notes: list[Note]
    path: Path


def listing(tenant: str) -> str:
    return f"datasets:{tenant}"


def table_file(id: str) -> str:
    """Where the table of a dataset, or the inline table of some work, is stored."""
    return f"{id}/table"


def convert(
    id: str, upload: Path, name: str, options: ReadOptions, limits: TableLimits
) -> tuple[bytes, bytes]:
    """Replaces an upload with its stored form. Returns the dataset and its notes, as JSON."""
    return _save(id, name, read_file(upload, name, options, limits), upload)


def opened(backend: Backend, tenant: str, id: str) -> Stored:
    return Stored(id, notes(backend, tenant, id), backend.files.path(table_file(id)))


def join(
    id: str, left: Stored, right: Stored, request: JoinRequest, path: Path, limits: TableLimits
) -> tuple[bytes, bytes]:
    """Saves the joined table at `path`, and returns what `convert` does."""
    first, second = (ReadTable(load_table(each.path), each.notes) for each in (left, right))
    joined = first.join(second, request.on, request.right_on, limits=limits)
    return _save(id, request.name or f"{left.id} + {right.id}", joined, path)


def _save(id: str, name: str, read: ReadTable, path: Path) -> tuple[bytes, bytes]:
    converted = path.with_name("converted")
    save_table(read.table, converted)
    converted.replace(path)
    dataset = Dataset(
        id=id,
        name=name,
        created_at=datetime.now(UTC),
        rows=read.table.n_rows,
        columns=read.columns,
        notes=read.notes,
        reading=read.reading,
    )
    return dataset.model_dump_json().encode(), _NOTES.dump_json(read.notes)


def add(backend: Backend, tenant: str, id: str, table: Path, dataset: bytes, notes: bytes) -> None:
    """Stores what `convert` or `join` made."""
    update = backend.files.put(table_file(id), table) + updates.enlist(listing(tenant), id)
    for field, json in {"dataset": dataset, "notes": notes}.items():
        value, keep = backend.files.put_document(f"{id}/{field}.json", json)
        update += keep + updates.put(keys.DATASET + id, tenant=tenant, **{field: value})
    backend.files.apply(update + backend.files.within_quota(tenant))


def _field(backend: Backend, tenant: str, id: str, field: str) -> bytes:
    owner, value = backend.database.fields(keys.DATASET + id, "tenant", field)
    if owner != tenant:
        raise NotFound.of("dataset", id)
    return backend.files.document(value)


def describe(backend: Backend, tenant: str, id: str) -> bytes:
    """A `Dataset` as JSON."""
    return _field(backend, tenant, id, "dataset")


def notes(backend: Backend, tenant: str, id: str) -> list[Note]:
    return _NOTES.validate_json(_field(backend, tenant, id, "notes"))


def check_owner(backend: Backend, tenant: str, id: str) -> None:
    if backend.database.field(keys.DATASET + id, "tenant") != tenant:
        raise NotFound.of("dataset", id)


def page(
    backend: Backend, tenant: str, limit: int, after: str | None
) -> tuple[list[bytes], str | None]:
    """Very wide datasets make a page shorter than `limit`."""
    ids, last = backend.database.page(listing(tenant), limit, after)
    found, size = [], 0
    for id in ids:
        try:
            found.append(describe(backend, tenant, id))
        except (NotFound, FileNotFoundError):  # deleted meanwhile
            continue
        size += len(found[-1])
        if size > PAGE_BYTES and id != ids[-1]:
            return found, id
    return found, last


def hold(tenant: str, id: str, holder: str) -> Update:
    """Keeps the dataset from being deleted until `let_go`. Stale if it is gone already."""
    exists = updates.expect(keys.DATASET + id, tenant=tenant)
    return exists + updates.include(keys.HOLDERS + id, holder)


def let_go(id: str, holder: str) -> Update:
    return updates.exclude(keys.HOLDERS + id, holder)


def delete(backend: Backend, tenant: str, id: str) -> None:
    check_owner(backend, tenant, id)
    gone = (
        updates.erase(keys.DATASET + id) + updates.delist(listing(tenant), id) + updates.discard(id)
    )
    if holder := backend.database.apply_if_empty(keys.HOLDERS + id, gone):
        raise Conflict(f"'{holder}' still needs this dataset. Let it finish, or delete it first.")
    backend.files.discard(id)

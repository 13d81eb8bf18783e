"""The two ways in which a request names a table: a dataset's id, or rows in the body."""

from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256
from typing import Annotated, Self, TypeAlias

from pydantic import ConfigDict, FailFast, Field, PrivateAttr, ValidationInfo, model_validator

from relief_core.data.model import Model
from relief_core.data.notes import Note
from relief_core.data.table import ColumnType, Table
from relief_core.reading.limits import TableLimits
from relief_core.reading.read import read_inline
from relief_worker.datasets import lifecycle as datasets
from relief_worker.store.backend import Backend
from relief_worker.store.database import NOTHING, Step
from relief_worker.store.tables import save_table

Id: TypeAlias = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,100}$")]
Row: TypeAlias = Annotated[list[int | float | str | bool | None], FailFast()]


class InlineTable(Model):
    """A small table, sent in the request."""

    model_config = ConfigDict(
        allow_inf_nan=True,
        json_schema_extra={
            "examples": [{"columns": ["a", "b", "churn"], "rows": [[1.5, "x", 0], [None, "y", 1]]}]
        },
    )

    columns: Annotated[list[str], FailFast()]
    """The names of the columns."""
    rows: Annotated[list[Row], FailFast()]
    """One list of cells for each row. `null` is a missing cell."""

    _table: Table = PrivateAttr()
    _notes: list[Note] = PrivateAttr()

    @model_validator(mode="after")
    def _read_when_parsed(self, info: ValidationInfo) -> Self:
        """A request is parsed with the limits as the context."""
        return self.read(info.context) if isinstance(info.context, TableLimits) else self

    def read(self, limits: TableLimits, types: Mapping[str, ColumnType] | None = None) -> Self:
        """Trades the rows for a table, which is far smaller.

        A digest stays in their place, so that a dump still tells different requests apart.
        """
        read = read_inline(self.columns, self.rows, limits, types)
        self._table, self._notes = read.table, read.notes
        self.rows[:] = [[sha256(self.model_dump_json().encode()).hexdigest()]]
        return self


@dataclass(frozen=True)
class Source:
    """A request's table, opened."""

    table: Table
    notes: list[Note]
    tenant: str
    dataset_id: str | None

    def keep_for(self, backend: Backend, owner: str) -> tuple[str, Step, Step]:
        """The table's file, the step that keeps it for `owner`, and the step that lets it go."""
        if id := self.dataset_id:
            hold = datasets.hold(self.tenant, id, owner)
            return datasets.table_file(id), hold, datasets.let_go(id, owner)
        file = datasets.table_file(owner)
        return file, keep_table(backend, file, self.table), NOTHING


def keep_table(backend: Backend, file: str, table: Table) -> Step:
    """Stores a table. It stays only if the returned step is run."""
    with backend.files.scratch() as folder:
        save_table(table, folder / "table")
        return backend.files.put(file, folder / "table")


class TableRequest(Model):
    """A request that brings a table."""

    dataset_id: Id | None = None
    """An uploaded dataset. Give this or `data`."""
    data: InlineTable | None = None
    """The table itself. Give this or `dataset_id`."""

    @model_validator(mode="after")
    def _has_one_table(self) -> Self:
        if (self.dataset_id is None) == (self.data is None):
            raise ValueError(
                "Give exactly one of `dataset_id` (from POST /v1/datasets) and `data` "
                "(columns and rows)."
            )
        return self

    def open(self, backend: Backend, tenant: str) -> Source:
        if self.data:
            return Source(self.data._table, self.data._notes, tenant, None)
        id = str(self.dataset_id)
        notes = datasets.notes(backend, tenant, id)
        return Source(backend.files.table(datasets.table_file(id)), notes, tenant, id)

"""The two ways in which a request names a table: a dataset's id, or rows in the body."""

from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256
from typing import Annotated, Self, TypeAlias

from pydantic import (
    AfterValidator,
    ConfigDict,
    FailFast,
    Field,
    InstanceOf,
    ValidationInfo,
    model_validator,
)

from relief_core.data.model import Model
from relief_core.data.notes import Note
from relief_core.data.table import ColumnType, Table
from relief_core.reading.limits import TableLimits
from relief_core.reading.read import read_inline
from relief_worker.datasets import lifecycle as datasets
from relief_worker.datasets.models import Id
from relief_worker.store.backend import Backend
from relief_worker.store.updates import NOTHING, Update

InlineRow: TypeAlias = Annotated[list[int | float | str | bool | None], FailFast()]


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
    rows: Annotated[list[InlineRow], FailFast()]
    """One list of cells for each row. `null` is a missing cell."""

    def read(
        self, limits: TableLimits, types: Mapping[str, ColumnType] | None = None
    ) -> "ParsedTable":
        read = read_inline(self.columns, self.rows, limits, types)
        digest = sha256(self.model_dump_json().encode()).hexdigest()
        return ParsedTable.model_construct(
            columns=self.columns, rows=[[digest]], table=read.table, notes=read.notes
        )


class ParsedTable(InlineTable):
    """Far smaller than the rows. Their digest stays, so a dump still tells requests apart."""

    table: InstanceOf[Table] = Field(exclude=True)
    notes: list[Note] = Field(exclude=True)

    def read(self, limits: TableLimits, types: Mapping[str, ColumnType] | None = None) -> Self:
        return self


@dataclass(frozen=True)
class RequestedTable:
    """A request's table, opened."""

    table: Table
    notes: list[Note]
    tenant: str
    dataset_id: str | None

    def keep_for(self, backend: Backend, owner: str) -> tuple[str, Update, Update]:
        """The table's file, an update that keeps it for `owner`, and one that lets it go."""
        if id := self.dataset_id:
            hold = datasets.hold(self.tenant, id, owner)
            return datasets.table_file(id), hold, datasets.let_go(id, owner)
        file = datasets.table_file(owner)
        return file, backend.files.put_table(file, self.table), NOTHING


def _read_when_parsed(data: InlineTable, info: ValidationInfo) -> InlineTable:
    """A request is parsed with the limits as the context, where it holds up no other."""
    return data.read(info.context) if isinstance(info.context, TableLimits) else data


class TableRequest(Model):
    """A request that brings a table."""

    dataset_id: Id | None = None
    """An uploaded dataset. Give this or `data`."""
    data: Annotated[InlineTable, AfterValidator(_read_when_parsed)] | None = None
    """The table itself. Give this or `dataset_id`."""

    @model_validator(mode="after")
    def _has_one_table(self) -> Self:
        if (self.dataset_id is None) == (self.data is None):
            raise ValueError(
                "Give exactly one of `dataset_id` (from POST /v1/datasets) and `data` "
                "(columns and rows)."
            )
        return self

    def open(self, backend: Backend, tenant: str) -> RequestedTable:
        if self.data:
            parsed = self.data.read(backend.settings)
            return RequestedTable(parsed.table, parsed.notes, tenant, None)
        id = str(self.dataset_id)
        notes = datasets.notes(backend, tenant, id)
        return RequestedTable(backend.files.table(datasets.table_file(id)), notes, tenant, id)

"""A table with the account of how it was read."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from relief_core.data.model import Model, for_example
from relief_core.data.notes import Note
from relief_core.data.table import ColumnType, Table
from relief_core.reading.join import join
from relief_core.reading.limits import TableLimits
from relief_core.reading.options import Reading

_CELLS_AT_ONCE = 2**18


class ColumnInfo(Model):
    """One column of a dataset."""

    model_config = for_example({"name": "tenure", "type": "numeric", "missing": 11})

    name: str
    """The name, without padding."""
    type: ColumnType
    """Text and booleans are categorical. Numbers and dates are numeric."""
    missing: int
    """How many of its cells are missing."""


@dataclass(frozen=True)
class ReadTable:
    """What `read_table` returns. A selector takes it as X, with the name of a column as y."""

    table: Table = field(repr=False)
    notes: list[Note] = field(default_factory=list)
    reading: Reading = field(default=Reading(format="inline"))

    @property
    def shape(self) -> tuple[int, int]:
        return self.table.n_rows, len(self.table.names)

    @cached_property
    def columns(self) -> list[ColumnInfo]:
        values = self.table.values
        if sparse.issparse(values):
            ends = np.searchsorted(np.flatnonzero(~np.isfinite(values.data)), values.indptr)
            missing = np.diff(ends).tolist()
        else:
            step = max(1, _CELLS_AT_ONCE // len(values))
            strips = (values[:, at : at + step] for at in range(0, values.shape[1], step))
            missing = np.concatenate([(~np.isfinite(x)).sum(axis=0) for x in strips]).tolist()
        return [
            ColumnInfo(name=name, type=self.table.type_of(position), missing=missing[position])
            for position, name in enumerate(self.table.names)
        ]

    def join(
        self,
        right: "ReadTable",
        on: str,
        right_on: str | None = None,
        *,
        limits: TableLimits | None = None,
    ) -> "ReadTable":
        """The rows of both that have the same cell in `on`, such as samples and their labels."""
        table, notes = join(self.table, right.table, on, right_on, limits or TableLimits())
        return ReadTable(table, [*self.notes, *right.notes, *notes], Reading(format="join"))

    def to_polars(self) -> Any:
        """A data frame with labels as categoricals, and dates as seconds."""
        import polars as pl

        def series(position: int, name: str) -> pl.Series:
            cells = pl.Series(name, self.table.column(position), nan_to_null=True)
            if (labels := self.table.levels.get(position)) is None:
                return cells
            return pl.Series(name, labels, pl.Enum(labels)).gather(cells.cast(pl.UInt32))

        return pl.DataFrame([series(*column) for column in enumerate(self.table.names)])

    def to_pandas(self) -> Any:
        return self.to_polars().to_pandas()

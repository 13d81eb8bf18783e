"""Datasets, as clients see them."""

from datetime import datetime
from typing import Annotated, TypeAlias

from pydantic import Field

from relief_core.data.model import Model, for_example
from relief_core.data.notes import Note
from relief_core.reading.options import Reading
from relief_core.reading.result import ColumnInfo

Id: TypeAlias = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,100}$")]


class Dataset(Model):
    """An uploaded table, and how it was read."""

    model_config = for_example(
        {
            "id": "dataset_0665f1c2a9b3d47c1e0a52b9f3",
            "name": "machines.csv",
            "created_at": "2027-01-04T09:30:00Z",
            "rows": 600,
            "columns": [{"name": "vibration", "type": "numeric", "missing": 0}],
            "notes": [],
            "reading": {"format": "csv"},
        }
    )

    id: str
    """Goes in a job's `dataset_id`."""
    name: str
    """The name of the uploaded file, or of the join."""
    created_at: datetime
    """When it was uploaded."""
    rows: int
    """How many rows it has."""
    columns: list[ColumnInfo]
    """Its columns, in order."""
    notes: list[Note]
    """What was changed or assumed while reading."""
    reading: Reading
    """The choices that reading made. Upload fields override them."""


class JoinRequest(Model):
    """Two datasets, and the column by which their rows are matched."""

    model_config = for_example(
        {
            "left": "dataset_0665f1c2a9b3d47c1e0a52b9f3",
            "right": "dataset_0665f1c2b04e19a7d3c58f6e21",
            "on": "sample",
        }
    )

    left: Id
    """The dataset whose columns come first, and whose order the rows keep."""
    right: Id
    """The dataset with the other columns, such as labels or covariates."""
    on: str
    """The key: a column of both, in which no cell repeats."""
    right_on: str | None = None
    """The key's name in the right dataset, if it is another."""
    name: str | None = Field(default=None, max_length=255)
    """The name of the new dataset. By default, the two ids."""

"""Datasets, as clients see them."""

from datetime import datetime

from relief_core.data.model import Model, for_example
from relief_core.data.notes import Note
from relief_core.reading.options import Reading
from relief_core.reading.result import ColumnInfo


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
    """The name of the uploaded file."""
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

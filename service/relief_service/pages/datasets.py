"""A dataset as a person knows it."""

from datetime import datetime

from pydantic import BaseModel
from pydantic_core import from_json

from relief_service.http.dependencies import Call
from relief_worker.datasets import lifecycle as datasets
from relief_worker.errors import NotFound

# These fields come before the columns, whose list can run to many megabytes.
HEAD_BYTES = 4096


class DatasetHead(BaseModel):
    id: str
    name: str
    created_at: datetime
    rows: int

    @classmethod
    def of(cls, described: bytes) -> "DatasetHead":
        return cls.model_validate(from_json(described[:HEAD_BYTES], allow_partial=True))


def file_name(call: Call, dataset_id: str | None) -> str | None:
    """None for inline data, and for a dataset that has been deleted."""
    if dataset_id is None:
        return None
    try:
        return DatasetHead.of(datasets.describe(call.backend, call.tenant, dataset_id)).name
    except NotFound:
        return None

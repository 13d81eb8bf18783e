"""The name by which a person knows a dataset."""

from pydantic_core import from_json

from relief_service.http.dependencies import Call
from relief_worker.datasets import lifecycle as datasets
from relief_worker.errors import NotFound

# The name comes before the columns, whose list can run to many megabytes.
HEAD_BYTES = 4096


def file_name(call: Call, dataset_id: str | None) -> str | None:
    """None for inline data, and for a dataset that has been deleted."""
    if dataset_id is None:
        return None
    try:
        described = datasets.describe(call.backend, call.tenant, dataset_id)
    except NotFound:
        return None
    name: str | None = from_json(described[:HEAD_BYTES], allow_partial=True).get("name")
    return name

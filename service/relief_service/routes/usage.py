"""What a tenant uses of its limits."""

from relief_core.data.model import Model, for_example
from relief_service.http.dependencies import Caller
from relief_service.routes import resource

router = resource("/usage", "operations")


class Usage(Model):
    """The storage that this tenant takes."""

    model_config = for_example({"stored_bytes": 52_428_800, "max_stored_bytes": 107_374_182_400})

    stored_bytes: int
    """The files of its datasets, jobs and monitors."""
    max_stored_bytes: int | None
    """Its quota, past which uploads, jobs and batches are refused. Null if there is none."""


@router.get("")
def get_usage(call: Caller) -> Usage:
    """Get this tenant's use of storage, and its quota."""
    files = call.backend.files
    return Usage(stored_bytes=files.stored_bytes(call.tenant), max_stored_bytes=files.quota())

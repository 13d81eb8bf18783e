"""What a client sees of any work."""

from datetime import datetime

from relief_core.data.model import Model
from relief_worker.store.work import Status, Work


class WorkState(Model):
    id: str
    """Names it in URLs."""
    status: Status
    """`queued` and `running` may change. The other three are final."""
    progress: float
    """The finished fraction, from 0 to 1."""
    eta_seconds: float | None
    """The estimated time left, while it runs."""
    error: str | None
    """Why it failed, and what to do."""
    created_at: datetime
    """When it was accepted."""
    started_at: datetime | None
    """When a worker first took it."""
    finished_at: datetime | None
    """When it ended."""
    expires_at: datetime | None
    """When it will be deleted with its result. Set once it has ended."""


def state_of(work: Work) -> dict[str, object]:
    """The fields of `WorkState`, to build a subclass from."""
    return {name: getattr(work, name) for name in WorkState.model_fields}

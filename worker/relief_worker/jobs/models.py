"""Jobs, as clients send and see them."""

import json
from typing import Literal

from relief_core.data.model import Model, for_example
from relief_core.data.notes import Note
from relief_core.job.request import ScoreRequest
from relief_worker.datasets.sources import TableRequest
from relief_worker.execution.outbound import Url
from relief_worker.execution.states import WorkState, state_of
from relief_worker.store.work import Work
from relief_worker.webhooks.models import Event


class JobRequest(ScoreRequest, TableRequest):
    """What to score. Only a table and `target` are needed."""

    model_config = for_example(
        {"dataset_id": "dataset_0665f1c2a9b3d47c1e0a52b9f3", "target": "fault"}
    )

    webhook_url: Url | None = None
    """Gets a signed POST when the job ends. Its host must be in RELIEF_OUTBOUND_HOSTS."""


class Job(WorkState):
    """A scoring job. Once it has succeeded, its weights can be fetched."""

    model_config = for_example(
        {
            "id": "job_0665f1c2b07e11d94f3a60c8e2",
            "status": "running",
            "progress": 0.4,
            "eta_seconds": 12.5,
            "error": None,
            "created_at": "2027-01-04T09:30:05Z",
            "started_at": "2027-01-04T09:30:05Z",
            "finished_at": None,
            "expires_at": None,
            "dataset_id": "dataset_0665f1c2a9b3d47c1e0a52b9f3",
            "target": "fault",
        }
    )

    dataset_id: str | None
    """The dataset that is scored, unless the data came inline."""
    target: str
    """The column that the features are scored against."""
    monitor_id: str | None = None
    """The monitor whose baseline it scores, if any."""

    @classmethod
    def of(cls, work: Work) -> "Job":
        return cls.model_validate(state_of(work) | json.loads(work.summary))


class JobEvent(Event):
    """The body of a job's webhook."""

    type: Literal["job.succeeded", "job.failed", "job.cancelled"]
    """How it ended."""
    data: Job
    """The job."""

    @classmethod
    def of(cls, work: Work) -> "JobEvent":
        event = {"type": f"job.{work.status}", "timestamp": work.finished_at, "data": Job.of(work)}
        return cls.model_validate(event)


class JobPayload(Model):
    """All that a worker needs."""

    request: ScoreRequest
    table_file: str
    notes: list[Note]
    shareable: bool

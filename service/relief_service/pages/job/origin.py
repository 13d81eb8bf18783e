"""Where a result came from: its job, its file and the settings that would score it again."""

from dataclasses import dataclass
from typing import Any, Self

from relief_service.http.dependencies import Call
from relief_service.pages.datasets import file_name
from relief_worker.jobs import lifecycle as jobs
from relief_worker.jobs.models import Job, JobPayload


@dataclass(frozen=True)
class Origin:
    """Inline data and deleted datasets have no `file`."""

    job: Job
    file: str | None

    @classmethod
    def of(cls, call: Call, job: Job) -> Self:
        return cls(job, file_name(call, job.dataset_id))


def settings_of(call: Call, job_id: str) -> dict[str, Any]:
    """The body that would score the job's dataset again."""
    work = call.backend.work.get(call.tenant, jobs.KIND, job_id)
    request = JobPayload.model_validate_json(call.backend.files.document(work.payload)).request
    given = request.model_dump(mode="json", exclude_unset=True)
    return given | {"dataset_id": Job.of(work).dataset_id}

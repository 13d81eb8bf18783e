"""Scoring jobs, as workers run them."""

from contextlib import suppress
from dataclasses import replace

from relief_core.errors import InputError
from relief_core.job.steps import assist, score
from relief_core.runtime.run import Run, all_cores
from relief_worker.errors import DiskFull, Unavailable
from relief_worker.execution.attempts import Attempt, Completion
from relief_worker.execution.heartbeat import Stopped
from relief_worker.execution.sharding import Helper, Owner
from relief_worker.jobs.models import JobPayload
from relief_worker.store.backend import Backend


def score_job(attempt: Attempt) -> Completion:
    payload = JobPayload.model_validate_json(attempt.payload())
    table = attempt.backend.files.table(payload.table_file)
    owner = Owner(attempt.backend, attempt.work.id, attempt.heartbeat)
    attempt.on_beat.append(owner.renew)
    try:
        run = replace(attempt.run, share=owner if payload.shareable else None)
        ranking = score(table, payload.request, run)
    finally:
        with suppress(Unavailable):
            owner.leave()
    ranking = ranking.model_copy(update={"notes": [*payload.notes, *ranking.notes]})
    return Completion(ranking.model_dump_json().encode())


def assist_job(backend: Backend, id: str) -> None:
    """Computes shards of another worker's job. Whatever is wrong with it, its owner reports."""
    helper = Helper(backend, id)
    with suppress(Stopped, Unavailable, DiskFull, InputError, FileNotFoundError):
        try:
            if helper.renew() and (work := backend.work.find(id)):
                with helper.heartbeat:
                    payload = JobPayload.model_validate_json(backend.files.document(work.payload))
                    run = Run(backend.settings.threads or all_cores(), helper.report, helper)
                    assist(backend.files.table(payload.table_file), payload.request, run)
        finally:
            helper.leave()

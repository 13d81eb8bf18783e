"""Scoring jobs, as workers run them."""

import time
from contextlib import suppress
from dataclasses import replace
from functools import partial

from relief_core.errors import InputError
from relief_core.job.steps import assist, score
from relief_core.runtime.run import Run
from relief_worker.errors import Damaged, DiskFull, Unavailable
from relief_worker.execution.attempts import Attempt, Completion
from relief_worker.execution.heartbeat import Stopped
from relief_worker.execution.sharding import Helper, Owner
from relief_worker.jobs.models import JobPayload
from relief_worker.logs import log
from relief_worker.store.backend import Backend

# A short job may take this many times what counts as short, in seconds of one core.
OVERRUN = 2


def score_job(attempt: Attempt) -> Completion:
    if attempt.work.queue == "short":
        allowed = OVERRUN * attempt.backend.settings.short_seconds
        attempt.on_beat.append(partial(_move_if_overrun, attempt, time.process_time() + allowed))
    payload = JobPayload.model_validate_json(attempt.payload())
    table = attempt.heartbeat.patiently(lambda: attempt.backend.files.table(payload.table_file))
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


def _move_if_overrun(attempt: Attempt, deadline: float) -> None:
    """By processor time, so that a busy machine does not put small jobs behind long ones."""
    if time.process_time() > deadline:
        log.info("moving to the long queue", work_id=attempt.work.id)
        attempt.release("long")


def assist_job(backend: Backend, id: str) -> None:
    """Computes shards of another worker's job. Whatever is wrong with it, its owner reports."""
    helper = Helper(backend, id)
    with suppress(Stopped, Unavailable, DiskFull, InputError, Damaged, FileNotFoundError):
        try:
            if helper.renew() and (work := backend.work.find(id)):
                with helper.heartbeat:
                    payload = JobPayload.model_validate_json(backend.files.document(work.payload))
                    run = Run(backend.settings.threads, helper.report, helper)
                    assist(backend.files.table(payload.table_file), payload.request, run)
        finally:
            helper.leave()

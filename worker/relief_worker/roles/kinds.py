"""The function that does each kind of work."""

from relief_worker.execution.attempts import Handler
from relief_worker.jobs.scoring import score_job
from relief_worker.monitors.checking import run_check

KINDS: dict[str, Handler] = {"job": score_job, "check": run_check}

"""The function that does each kind of work."""

from relief_worker.attempts import Handler
from relief_worker.monitors.checking import run_check
from relief_worker.scoring import score_job

KINDS: dict[str, Handler] = {"job": score_job, "check": run_check}

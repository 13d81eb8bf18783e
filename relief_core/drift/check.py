"""One drift check, from two tables to a report."""

from relief_core.drift.options import DriftOptions
from relief_core.drift.report import DriftReport
from relief_core.question import WeighRequest
from relief_core.run import Run
from relief_core.table import Table


def check_drift(
    baseline: Table, window: Table, request: WeighRequest, options: DriftOptions, run: Run
) -> DriftReport:
    """How `window` differs from `baseline`. Nothing in the window makes it raise."""
    raise NotImplementedError

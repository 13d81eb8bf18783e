"""The drift check for data frames."""

from collections.abc import Container
from typing import Any

import narwhals.stable.v2 as nw
from joblib import effective_n_jobs

from relief_core.drift.check import check_drift
from relief_core.drift.options import DriftOptions
from relief_core.drift.report import DriftReport
from relief_core.frames import feature_table
from relief_core.question import WeighRequest
from relief_core.run import Run
from relief_core.table import Table


def detect_drift(
    baseline: Any, window: Any, target: str, *, n_jobs: int = -1, **settings: Any
) -> DriftReport:
    """How `window` differs from `baseline`. Both are pandas, polars or Arrow tables.

    `settings` are those of a monitor (`alpha`, `min_change`, `threshold`, `min_rows`) and of its
    baseline (`task`, `features`, `exclude`, `categorical`, `group`, `algorithm` and so on).
    """
    strictness = {key: settings.pop(key) for key in DriftOptions.model_fields if key in settings}
    options = DriftOptions.model_validate(strictness)
    request = WeighRequest.model_validate({"target": target, **settings})
    roles = {request.target, request.group}
    before, after = (nw.from_native(frame, eager_only=True) for frame in (baseline, window))
    used = {*(request.features or map(str, before.columns))} - {*request.exclude} | roles
    run = Run(threads=effective_n_jobs(n_jobs))
    return check_drift(_table(before, used), _table(after, used), request, options, run)


def _table(frame: nw.DataFrame[Any], used: Container[str | None]) -> Table:
    names = [str(name) for name in frame.columns]
    return feature_table(frame, names, {name for name in names if name not in used})

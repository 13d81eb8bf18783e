"""The drift check for data frames."""

from typing import Any

import narwhals.stable.v2 as nw

from relief_core.drift.check import check_drift
from relief_core.drift.options import DriftOptions
from relief_core.drift.report import DriftReport
from relief_core.estimators.parameters import thread_count
from relief_core.job.request import WeighRequest
from relief_core.runtime.run import Run


def detect_drift(
    baseline: Any, window: Any, target: str, *, n_jobs: int | None = None, **settings: Any
) -> DriftReport:
    """How `window` differs from `baseline`. Both are pandas, polars or Arrow tables.

    `settings` are those of a monitor (`alpha`, `min_change`, `threshold`, `min_rows`) and of its
    baseline (`task`, `features`, `exclude`, `categorical`, `group`, `algorithm` and so on).
    """
    # This loads scikit-learn, which the service does without.
    from relief_core.reading.frames import feature_table

    strictness = {key: settings.pop(key) for key in DriftOptions.model_fields if key in settings}
    options = DriftOptions.model_validate(strictness)
    request = WeighRequest.model_validate({"target": target, **settings})
    before, after = (nw.from_native(frame, eager_only=True) for frame in (baseline, window))
    used = [name for name in request.features or _names(before) if name not in request.exclude]
    used += [name for name in (request.target, request.group) if name is not None]
    early, late = (feature_table(frame, _names(frame), used, ()) for frame in (before, after))
    return check_drift(early, late, request, options, Run(thread_count(n_jobs)))


def _names(frame: nw.DataFrame[Any]) -> list[str]:
    return [str(name) for name in frame.columns]

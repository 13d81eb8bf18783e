"""The drift check for data frames."""

from typing import Any

import narwhals.stable.v2 as nw

from relief_core.drift.check import check_drift
from relief_core.drift.options import DriftOptions
from relief_core.drift.report import DriftReport
from relief_core.errors import InputError
from relief_core.job.arguments import build_request, thread_count
from relief_core.job.request import WeighRequest
from relief_core.runtime.run import Run


class _Arguments(DriftOptions, WeighRequest):
    """Both at once, so that a misspelt name is matched against all that there are."""


def detect_drift(
    baseline: Any, window: Any, target: str, *, n_jobs: int | None = None, **settings: Any
) -> DriftReport:
    """How `window` differs from `baseline`. Both are pandas, polars or Arrow tables.

    `settings` are those of a monitor (`alpha`, `min_change`, `threshold`, `min_rows`) and of its
    baseline (`task`, `features`, `exclude`, `categorical`, `group`, `algorithm` and so on).
    `algorithm` is a name, a selector or a dict.
    """
    # This loads scikit-learn, which the service does without.
    from relief_core.reading.frames import feature_table

    before, after = _frame(baseline, "baseline"), _frame(window, "window")
    asked = build_request(_Arguments, settings | {"target": target}, _names(before), "detect_drift")
    used = [name for name in asked.features or _names(before) if name not in asked.exclude]
    used += [name for name in (asked.target, asked.group) if name is not None]
    early, late = (feature_table(frame, _names(frame), used, ()) for frame in (before, after))
    return check_drift(early, late, asked, asked, Run(thread_count(n_jobs)))


def _frame(data: Any, role: str) -> nw.DataFrame[Any]:
    frame = nw.from_native(data, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        raise InputError(
            f"`{role}` is of the type {type(data).__name__}. Give a pandas, polars or Arrow table."
        )
    return frame


def _names(frame: nw.DataFrame[Any]) -> list[str]:
    return [str(name) for name in frame.columns]

"""The drift check for data frames."""

from functools import partial
from typing import Any

import narwhals.stable.v2 as nw

from relief_core.drift.check import check_drift
from relief_core.drift.options import DriftOptions
from relief_core.drift.report import DriftReport
from relief_core.errors import InputError
from relief_core.job.arguments import build_request, thread_count, uses_column
from relief_core.job.request import WeighRequest
from relief_core.reading.result import ReadTable
from relief_core.runtime.run import Run


class _Arguments(DriftOptions, WeighRequest):
    """Both at once, so that a misspelt name is matched against all that there are."""


def detect_drift(
    baseline: Any, window: Any, target: str, *, n_jobs: int | None = None, **settings: Any
) -> DriftReport:
    """How `window` differs from `baseline`. Both are pandas, polars or Arrow tables, or come
    from `read_table`.

    `settings` are those of a monitor (`alpha`, `min_change`, `time`, `prediction` and so on) and of
    its baseline (`task`, `features`, `exclude`, `categorical`, `group`, `algorithm` and so on).
    `algorithm` is a name, a selector or a dict.
    """
    # This loads scikit-learn, which the service does without.
    from relief_core.reading.frames import read_matrix

    before, after = _frame(baseline, "baseline"), _frame(window, "window")
    asked = build_request(_Arguments, settings | {"target": target}, _names(before), "detect_drift")
    is_used = partial(uses_column, asked)
    early = read_matrix(before, _names(before), is_used, asked.categorical).table
    # As in a monitor, what is a label in the baseline is a label in the window.
    labels = [early.names[position] for position in early.levels]
    try:
        late = read_matrix(after, _names(after), is_used, labels).table
    except InputError:
        # Stray text among numbers is a fault for the check to weigh: as labels, it gets that far.
        labels = [name for at, name in enumerate(early.names) if at not in early.times]
        late = read_matrix(after, _names(after), is_used, labels).table
    return check_drift(early, late, asked, asked, Run(thread_count(n_jobs)))


def _frame(data: Any, role: str) -> nw.DataFrame[Any] | ReadTable:
    frame = nw.from_native(data, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame | ReadTable):
        raise InputError(
            f"`{role}` is of the type {type(data).__name__}. Give a pandas, polars or Arrow table."
        )
    return frame


def _names(frame: nw.DataFrame[Any] | ReadTable) -> list[str]:
    return list(map(str, frame.table.names if isinstance(frame, ReadTable) else frame.columns))

"""Monitors, batches, checks and alerts, as clients send and see them."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import ConfigDict, Field, model_validator

from relief_core.data.model import Model, for_example
from relief_core.data.notes import Note
from relief_core.data.table import ColumnType
from relief_core.drift import (
    DriftOptions,
    FeatureChange,
    Finding,
    FindingKind,
    Measurements,
    Shift,
    Skill,
    Span,
    Verdict,
)
from relief_core.drift.options import FEWEST_ROWS
from relief_core.preparation.target import Task
from relief_core.reading.limits import TableLimits
from relief_core.reading.options import ReadOptions
from relief_worker.datasets.sources import InlineTable, TableRequest
from relief_worker.execution.outbound import Url
from relief_worker.execution.states import WorkState
from relief_worker.jobs.models import JobRequest
from relief_worker.monitors import examples
from relief_worker.monitors.schedule import Schedule

Name: TypeAlias = Annotated[str, Field(min_length=1, max_length=200)]
Trigger: TypeAlias = Literal["request", "schedule", "backfill"]
AlertKind: TypeAlias = Literal["drift", "failing", "no_data", "batch_set_aside"]
AlertStatus: TypeAlias = Literal["open", "closed"]
Ending: TypeAlias = Literal["recovered", "baseline_replaced", "restored", "discarded"]
Every: TypeAlias = Literal["day", "week", "month"] | Annotated[int, Field(ge=FEWEST_ROWS)]
HeaderName: TypeAlias = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,100}$")]
HeaderValue: TypeAlias = Annotated[str, Field(pattern=r"^[!-~]([ -~]*[!-~])?$", max_length=8192)]


class MonitorSettings(DriftOptions):
    """What can be changed on a monitor, and read back."""

    name: Name
    """What people call it."""
    source_url: Url | None = None
    """A table to fetch at each check. Rows that it has held before do not count again."""
    source_options: ReadOptions | None = None
    """How to read that table: the fields of an upload. Rarely needed."""
    schedule: Schedule | None = None
    """When to check. Without it, only on request."""
    paused: bool = False
    """Stops the schedule. Batches and requested checks go on."""
    window_rows: int | None = Field(default=None, ge=FEWEST_ROWS, le=10_000_000)
    """Check a sliding window of this many latest rows, not the rows since the last verdict."""
    compare_to: Literal["baseline", "previous"] = "baseline"
    """`previous` compares each window with the one before, so slow drift does not add up."""
    alert_after: int = Field(default=3, ge=1, le=1_000_000)
    """How many checks in a row must fail, or find no new rows, to open an alert."""
    webhook_url: Url | None = None
    """Gets a signed POST when an alert opens or closes."""


class MonitorOptions(MonitorSettings):
    """What can be changed on a monitor."""

    source_headers: dict[HeaderName, HeaderValue] | None = Field(
        default=None, max_length=20, repr=False, json_schema_extra={"writeOnly": True}
    )
    """Headers for `source_url`, such as `Authorization`. No answer shows their values, and they are
    dropped when the URL moves to another host."""


class MonitorRequest(MonitorOptions):
    """What to watch. Only `name` and `baseline` are needed."""

    model_config = for_example(examples.MONITOR_REQUEST)

    baseline: JobRequest
    """A job's body: the rows to compare with, and how to score them."""


def _amendment(example: dict[str, Any]) -> ConfigDict:
    """Publishes no defaults. A generated client would send them, and undo what is meant to stay."""

    def finish(schema: dict[str, Any]) -> None:
        for field in schema["properties"].values():
            field.pop("default", None)
        schema["examples"] = [example]

    return ConfigDict(json_schema_extra=finish)


class MonitorPatch(MonitorOptions):
    """The fields to change. The others stay, and `null` clears an optional one."""

    model_config = _amendment({"paused": True})

    name: Name = "unchanged"
    """What people call it."""


class BaselineRequest(JobRequest):
    """A new baseline: a job's body, of which the table and `target` may be left out.

    Without a table, it is the window of the latest verdict.
    """

    model_config = _amendment({"dataset_id": examples.DATASET_ID})

    target: str | None = None  # type: ignore[assignment]
    """The column to explain. Without it, every field not given is as in the present baseline."""

    @model_validator(mode="after")
    def _has_one_table(self) -> Self:
        if self.dataset_id and self.data:
            raise ValueError("Give either `dataset_id` or `data`.")
        return self


class Baseline(Model):
    """The rows that windows are compared with."""

    model_config = for_example(examples.BASELINE)

    job_id: str
    """The job that scores it. Its weights and report are at /v1/jobs/{id} until it expires."""
    dataset_id: str | None
    """The dataset that holds the rows, unless the monitor does."""
    target: str
    """The column that the features are scored against."""
    task: Task
    """The task of every check."""
    rows: int
    """How many of its rows have a target."""
    created_at: datetime
    """When it became the baseline."""


class Monitor(MonitorSettings):
    """A monitor, and where it stands. A URL's user, password and query are shown as `***`."""

    model_config = for_example(examples.MONITOR)

    id: str
    """Names it in URLs."""
    created_at: datetime
    """When it was made."""
    baseline: Baseline
    """The rows that windows are compared with."""
    next_run_at: datetime | None
    """When the schedule next starts a check. Null if there is none, or it is paused."""
    pending_rows: int
    """The rows that wait for a verdict."""
    awaiting_labels: int
    """The rows whose columns were checked, and whose labels may still come by `row_id`."""
    set_aside_rows: int
    """The rows of the batches that were set aside because checks kept failing on them."""
    source_header_names: list[str]
    """The names in `source_headers`."""
    skill: Skill | None
    """From the latest verdict on labelled rows under this baseline."""
    verdict: Verdict | None
    """The latest `stable` or `drift` under this baseline, if any."""
    verdict_check_id: str | None
    """The check that gave `verdict`."""
    open_alerts: int
    """How many of its alerts are open."""


class InlineBatch(InlineTable):
    """Rows sent in the request. The baseline says which columns are categories."""


class BatchRequest(TableRequest):
    """New rows, with or without their labels, in the order in which they happened."""

    model_config = for_example({"dataset_id": examples.DATASET_ID})

    data: InlineBatch | None = None
    """The rows themselves. Give this or `dataset_id`."""

    def read(self, limits: TableLimits, types: dict[str, ColumnType]) -> Self:
        return self.model_copy(update={"data": self.data and self.data.read(limits, types)})


class LabelsRequest(BatchRequest):
    """Labels for rows that came before, or will come: the `row_id` column and the target."""


class Batch(Model):
    """Rows that a monitor has accepted."""

    model_config = for_example(examples.BATCH)

    id: str
    """Names the batch."""
    monitor_id: str
    """The monitor that took it."""
    rows: int
    """How many of its rows have a target."""
    unlabelled_rows: int = 0
    """How many have none. Their columns are checked all the same."""
    pending_rows: int
    """The rows that wait for a verdict, these included."""
    notes: list[Note]
    """What was changed or assumed while reading."""


class Check(Measurements, WorkState):
    """One comparison. `verdict` and the fields after it are filled once it has succeeded."""

    model_config = for_example(examples.CHECK)

    monitor_id: str
    """The monitor that it belongs to."""
    trigger: Trigger
    """What started it."""
    backfill_id: str | None = None
    """The backfill that it belongs to."""
    verdict: Verdict | None = None
    """With `insufficient_data`, the notes say why, and the rows wait for the next check."""
    findings: list[Finding] = Field(default=[])
    """What changed, with at most one finding for each column besides `degraded`."""
    features: list[FeatureChange] = Field(default=[])
    """Each feature's weight before and now, best in the baseline first."""
    shifts: list[Shift] = Field(default=[])
    """The columns whose own distribution moved, furthest first."""
    rank_agreement: float | None = None
    """Kendall's tau between the two rankings, weighted towards their top."""
    baseline_rows: int | None = None
    """The labelled rows that the window was compared with."""
    window_rows: int | None = None
    """The labelled rows of the window."""
    notes: list[Note] = Field(default=[])
    """What was done to the rows, and what to beware of."""


class BackfillRequest(BatchRequest):
    """A history to replay."""

    model_config = for_example({"dataset_id": examples.DATASET_ID, "every": 500})

    every: Every
    """The period of one check: a number of rows, or a span of the monitor's `time` in UTC. Weeks
    start on Monday."""


class Period(Span):
    """One check of a backfill, in brief."""

    model_config = for_example(examples.PERIOD)

    check_id: str
    """The check, which has the details."""
    verdict: Verdict
    """Its verdict."""
    kinds: list[FindingKind]
    """The kinds of its findings."""
    skill: Skill | None
    """Its skill."""


class Episode(Model):
    """An alert that the monitor would have raised."""

    model_config = for_example(examples.EPISODE)

    message: str
    """What it would have said."""
    check_id: str
    """The check that would have opened it."""
    since: datetime | None
    """When that check's first row happened."""
    closed_by: str | None = None
    """The check that would have closed it. Null if it would still be open."""
    until: datetime | None = None
    """When that check's first row happened."""


class Replay(Model):
    """What a backfill found."""

    periods: list[Period] = Field(default=[])
    """Oldest first."""
    drift_share: float | None = None
    """The share of `drift` among the periods that have a verdict."""
    alerts: list[Episode] = Field(default=[])
    """The alerts that would have opened, oldest first. None of them is raised or sent."""


class Backfill(Replay, WorkState):
    """A replay of a history. `periods` and the fields after it are filled once it has succeeded."""

    model_config = for_example(examples.BACKFILL)

    monitor_id: str
    """The monitor that it belongs to."""
    dataset_id: str | None
    """The history, unless it came in the request."""
    every: Every
    """The period of one check."""


class Alert(Model):
    """Something about a monitor that needs a person."""

    model_config = for_example(examples.ALERT)

    id: str
    """Names it in URLs."""
    monitor_id: str
    """The monitor that raised it."""
    monitor_name: str
    """That monitor's name at the time."""
    kind: AlertKind
    """Drift started or spread, checks keep failing or finding no new rows, or a batch that made
    them fail was set aside."""
    status: AlertStatus
    """It stays open until the data shows that its cause is gone."""
    message: str
    """What happened, in words."""
    features: list[str]
    """The drifting features that no open alert had named, up to 50."""
    findings: list[Finding]
    """The findings on those features. The check has all of them."""
    check_id: str
    """The check that opened it."""
    opened_at: datetime
    """When it opened."""
    since: datetime | None = None
    """When the first row of the check that opened it happened. Without a `time`, `opened_at`."""
    acknowledged_at: datetime | None = None
    """When someone said that they had seen it."""
    closed_at: datetime | None = None
    """When it closed."""
    closed_because: Ending | None = None
    """Why it closed."""

"""When a monitor checks by itself."""

from datetime import UTC, datetime, timedelta
from typing import Any, Self
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import Field, field_validator, model_validator

from relief_core.data.model import Model, for_example

# Without this, a monitor that waits for growth would never notice that its rows have stopped.
GROWTH_PATIENCE = timedelta(days=1)
LONGEST_INTERVAL = timedelta(days=366)


def _is_null(value: Any) -> bool:
    return value is None


class Schedule(Model):
    """When to check. Give one of `cron`, `every_seconds` and `new_rows_fraction`."""

    model_config = for_example({"cron": "0 6 * * 1", "timezone": "Asia/Shanghai"})

    cron: str | None = Field(default=None, max_length=200, exclude_if=_is_null)
    """Minute, hour, day of the month, month and weekday, as Debian's cron reads them."""
    timezone: str | None = Field(default=None, max_length=100, exclude_if=_is_null)
    """The IANA time zone of `cron`. By default UTC."""
    every_seconds: float | None = Field(
        default=None, ge=1, le=LONGEST_INTERVAL.total_seconds(), exclude_if=_is_null
    )
    """The time between checks."""
    new_rows_fraction: float | None = Field(default=None, gt=0, le=1000, exclude_if=_is_null)
    """Check once batches have brought this share of the baseline's rows, and after a day
    without any batch."""

    @field_validator("cron")
    @classmethod
    def _comes_round(cls, cron: str | None) -> str | None:
        if cron is None:
            return None
        cure = "Give five fields, such as '0 6 * * 1' for Mondays at 06:00"
        if len(cron.split()) != 5:
            raise ValueError(f"It has {len(cron.split())} fields. {cure}")
        try:
            next(CronSim(cron, datetime.now(UTC)))
        except CronSimError as error:
            raise ValueError(f"{error}. {cure}") from None
        except StopIteration:
            raise ValueError(f"No date matches it. {cure}") from None
        return cron

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        try:
            return None if name is None else ZoneInfo(name).key
        except (KeyError, ValueError, OSError):
            raise ValueError("Give an IANA time zone, such as Europe/Paris or UTC") from None

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if [self.cron, self.every_seconds, self.new_rows_fraction].count(None) != 2:
            raise ValueError("Give exactly one of `cron`, `every_seconds` and `new_rows_fraction`.")
        if self.timezone and not self.cron:
            raise ValueError("`timezone` applies only to `cron`. Leave it out.")
        return self

    def after(self, now: datetime, due: datetime | None = None) -> datetime:
        """The first run after `now`. An interval keeps in step with `due`, the run before."""
        if self.cron:
            runs = CronSim(self.cron, now.astimezone(ZoneInfo(self.timezone or "UTC")))
            # In the hour that autumn repeats, cronsim may offer a time from its first passing.
            return next(run for run in (run.astimezone(UTC) for run in runs) if run > now)
        if self.every_seconds:
            interval = timedelta(seconds=self.every_seconds)
            return now + interval - (now - (due or now)) % interval
        return now + GROWTH_PATIENCE

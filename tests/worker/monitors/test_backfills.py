"""Replaying a history, and speaking in its time."""

from datetime import UTC, datetime, timedelta

import pytest

from relief_core.errors import InputError
from relief_worker.store import keys
from tests.worker.monitors.line import COLUMNS, inline, rows

TIMED = ["at", *COLUMNS]
MONDAY = datetime(2026, 1, 26, tzinfo=UTC)


def hourly(table, start=MONDAY):
    return [[(start + timedelta(hours=at)).isoformat(), *row] for at, row in enumerate(table)]


def week(number):
    return MONDAY + timedelta(weeks=number)


def test_a_backfill_shows_when_drift_began_and_raises_nothing(watch, site, redis):
    monitor = watch(inline(hourly(rows(0), week(-9)), TIMED), time="at", webhook_url=site.url("/x"))
    history = hourly(rows(1, 336) + rows(2, 336, "c") + rows(3, 168))
    replay = monitor.backfill(history[::-1], TIMED, "week")
    assert [period.verdict for period in replay.periods] == ["stable"] * 2 + ["drift"] * 2 + [
        "stable"
    ]
    assert [period.from_ for period in replay.periods] == [week(number) for number in range(5)]
    assert (replay.drift_share, replay.alerts[0].since, replay.alerts[0].until) == (
        0.4,
        week(2),
        week(4),
    )
    checks = monitor.checks()[::-1]
    assert [check.id for check in checks] == [period.check_id for period in replay.periods]
    assert {(check.trigger, check.window_rows) for check in checks} == {("backfill", 168)}
    assert "at" not in {feature.name for feature in checks[0].features}
    assert (monitor.alerts(), monitor.record.state.verdict, redis.keys(keys.DELIVERY + "*")) == (
        [],
        None,
        [],
    )
    monitor.delete()
    assert redis.keys(keys.WORK + "*") == []


@pytest.mark.parametrize(
    ("every", "sizes"), [("month", [144, 56]), (150, [150, 50]), ("day", [24] * 8 + [8])]
)
def test_periods(watch, every, sizes):
    monitor = watch(time="at")
    monitor.backfill(hourly(rows(1, 200)), TIMED, every)
    assert [check.window_rows for check in monitor.checks()[::-1]] == sizes


def test_a_history_that_cannot_be_cut_is_refused(watch):
    history = hourly(rows(1, 200))
    with pytest.raises(InputError, match="the monitor has no `time`"):
        watch().backfill(history, TIMED, "week")
    with pytest.raises(InputError, match="9 periods, and a backfill may have 5"):
        watch(settings={"max_history": 5}, time="at").backfill(history, TIMED, "day")
    history[7][0] = None
    with pytest.raises(InputError, match="1 of the rows have no date in 'at'"):
        watch(time="at").backfill(history, TIMED, "week")


def test_an_alert_says_since_when(watch):
    monitor = watch(time="at")
    check = monitor.check(hourly(rows(1, 337, "c")), TIMED)
    assert (check.from_, check.to, monitor.alerts()[0].since) == (MONDAY, week(2), MONDAY)

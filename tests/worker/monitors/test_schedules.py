"""When checks start by themselves."""

from datetime import UTC, datetime, timedelta

import pytest

from relief_worker.monitors.schedule import Schedule
from relief_worker.monitors.scheduler import fire, start_due_checks
from relief_worker.store.database import Stale
from tests.worker.monitors.line import rows


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def make_due(monitor, seconds_ago):
    due = monitor.backend.database.now() - timedelta(seconds=seconds_ago)
    monitor.backend.database.apply(monitor.record.run_next(due))
    return due


def started(monitor):
    start_due_checks(monitor.backend)
    return len(monitor.checks())


@pytest.mark.parametrize(
    ("cron", "zone", "now", "run"),
    [
        ("0 6 * * 1", "Asia/Shanghai", "2027-01-02T09:00", "2027-01-03T22:00"),
        ("0 0 13 * 5", None, "2027-01-09T00:00", "2027-01-13T00:00"),  # the 13th or a Friday
        ("30 2 * * *", "Europe/Paris", "2027-03-27T12:00", "2027-03-28T01:00"),  # a skipped hour
        ("30 2 * * *", "Europe/Paris", "2027-10-31T00:30", "2027-11-01T01:30"),  # a repeated one
        ("30 2 * * *", "Europe/Paris", "2027-10-31T01:10", "2027-11-01T01:30"),
    ],
)
def test_cron_follows_its_time_zone(cron, zone, now, run):
    assert Schedule(cron=cron, timezone=zone).after(utc(now)) == utc(run)


def test_missed_runs_fold_into_one_and_the_interval_keeps_its_step(watch):
    monitor = watch(schedule={"every_seconds": 100})
    assert started(monitor) == 0
    due = make_due(monitor, 1050)
    assert started(monitor) == 1
    monitor.perform(monitor.checks()[0].id)
    assert started(monitor) == 1
    assert monitor.record.next_run_at == due + timedelta(seconds=1100)


def test_two_schedulers_start_one_check(watch):
    monitor = watch(schedule={"every_seconds": 100})
    make_due(monitor, 1)
    read_by_both = monitor.record
    fire(monitor.backend, read_by_both)
    with pytest.raises(Stale):
        fire(monitor.backend, read_by_both)
    assert [check.trigger for check in monitor.checks()] == ["schedule"]


def test_checks_do_not_pile_up_behind_an_unfinished_one(watch):
    monitor = watch(schedule={"every_seconds": 100})
    unfinished = monitor.submit()
    make_due(monitor, 1)
    assert started(monitor) == 1
    monitor.perform(unfinished)
    assert started(monitor) == 2


def test_pausing_stops_the_schedule_and_other_changes_leave_it(watch):
    monitor = watch(schedule={"every_seconds": 100})
    due = make_due(monitor, 1)
    assert monitor.patch(name="renamed").next_run_at == due
    assert monitor.patch(paused=True).next_run_at is None
    assert started(monitor) == 0
    assert monitor.patch(paused=False).next_run_at > monitor.backend.database.now()


def test_growth_starts_a_check_once_for_the_same_rows(watch):
    monitor = watch(schedule={"new_rows_fraction": 0.5})
    monitor.push(rows(1, 199))
    assert started(monitor) == 0
    monitor.push(rows(2, 1))
    assert started(monitor) == 1
    monitor.push(rows(3, 10))
    assert monitor.perform(monitor.checks()[0].id).window_rows == 200
    assert started(monitor) == 1


def test_a_growth_schedule_checks_after_a_day_without_batches(watch, redis):
    monitor = watch(schedule={"new_rows_fraction": 0.5})
    redis.hset(monitor.record.key, "batch_at", 0)
    make_due(monitor, 1)
    assert started(monitor) == 1

"""When alerts open and close."""

from relief_worker.store import keys
from relief_worker.webhooks import deliveries
from tests.worker.monitors.line import as_csv, rows


def states(monitor):
    return [(alert.kind, alert.status) for alert in monitor.alerts()]


def test_drift_alerts_once_then_on_spreading_and_closes_on_recovery(watch, site):
    monitor = watch(webhook_url=site.url("/hook"))
    monitor.check(rows(1, partner="c"))
    monitor.check(rows(2, partner="c"))
    monitor.check(rows(3, 10, "c"))
    assert states(monitor) == [("drift", "open")]
    monitor.check([[*row[:3], 0, row[4]] for row in rows(4, partner="c")])
    assert set(monitor.alerts()[0].features) == {"b", "c"}
    monitor.check([[*row[:3], 0, row[4]] for row in rows(5, partner="c")])
    assert [alert.message for alert in monitor.alerts()][1:] == ["Drift has spread to 'd'."]
    monitor.check(rows(6))
    assert states(monitor) == [("drift", "closed")] * 2
    monitor.check(rows(7, partner="c"))
    assert states(monitor)[2:] == [("drift", "open")]
    sent = deliveries.page(monitor.backend, "acme", 10, None)[0][::-1]
    opened, closed = "alert.opened", "alert.closed"
    assert [delivery.type for delivery in sent] == [opened, opened, closed, closed, opened]


def test_a_monitor_without_rows_alerts_until_some_come(watch):
    monitor = watch()
    monitor.check()
    monitor.check()
    monitor.check(rows(1, 5))
    monitor.check()
    monitor.check()
    assert states(monitor) == []
    monitor.check()
    monitor.check()
    assert states(monitor) == [("no_data", "open")]
    monitor.check(rows(2, 5))
    assert states(monitor) == [("no_data", "closed")]


def test_a_failing_monitor_alerts_until_a_check_succeeds(watch, site):
    monitor = watch(source_url=site.url("/rows", 503), alert_after=2)
    monitor.check()
    monitor.backend.work.cancel(monitor.submit())
    assert states(monitor) == []
    monitor.check()
    monitor.check()
    assert states(monitor) == [("failing", "open")]
    assert "answered 503" in monitor.alerts()[0].message
    site.url("/rows", as_csv(rows(1)))
    monitor.check()
    assert states(monitor) == [("failing", "closed")]


def test_a_check_that_kills_its_worker_counts_as_a_failure(watch, redis):
    monitor = watch(alert_after=1)
    backend, id = monitor.backend, monitor.submit()
    backend.work.claim(id, "token")
    for _ in range(2):  # the first sweep after a gap takes nothing away
        redis.zadd(keys.LEASES, {id: 0})
        backend.database.run("reclaim", max_attempts=1, error="The worker died.")
    assert monitor.perform(id).status == "failed"
    assert monitor.alerts()[0].message == "1 check in a row failed. The worker died."


def test_old_closed_alerts_go_with_their_deliveries(watch, site, redis):
    monitor = watch(settings={"max_history": 2}, alert_after=1, webhook_url=site.url("/hook"))
    for seed in range(4):
        monitor.check()
        monitor.check(rows(seed, 2))
    assert states(monitor) == [("no_data", "closed")] * 2
    assert len(redis.keys(keys.DELIVERY + "*")) == 4

"""When alerts open and close."""

from relief_core.drift import check_window
from relief_worker.monitors import batches, windows
from relief_worker.store import keys
from relief_worker.webhooks import deliveries
from tests.worker.monitors.line import as_csv, inline, rows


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


def test_a_window_that_only_misses_the_drift_closes_nothing(watch):
    def mislabelled(seed, count):
        """One label in twenty is wrong, which shows in a large window and not in a small one."""
        flip = {"yes": "no", "no": "yes"}
        return [
            [*row[:4], row[4] if at % 20 else flip[row[4]]]
            for at, row in enumerate(rows(seed, count))
        ]

    monitor = watch(inline(rows(0, 2000)), alert_on=["degraded"], min_rows=60)
    assert monitor.check(mislabelled(1, 3000)).verdict == "drift"
    assert [monitor.check(mislabelled(seed, 60)).verdict for seed in (2, 3, 4)] == ["stable"] * 3
    assert monitor.check([row[:4] for row in rows(5)], list("abcd")).verdict == "stable"
    assert states(monitor) == [("drift", "open")]
    monitor.check(rows(6))
    assert states(monitor) == [("drift", "closed")]


def test_only_the_chosen_kinds_alert(watch):
    monitor = watch(alert_on=["gained", "lost"])
    check = monitor.check([[1000 * row[0], *row[1:]] for row in rows(1)])
    assert (check.verdict, check.findings[0].kind, states(monitor)) == ("stable", "shifted", [])


def test_an_alert_that_was_stored_without_sizes_closes_on_a_return(watch):
    monitor = watch()
    monitor.check(rows(1, partner="c"))
    record = monitor.record
    monitor.backend.database.apply(record.save(record.state.model_copy(update={"watches": {}})))
    for seed in range(2, 6):
        monitor.check(rows(seed))
    assert states(monitor) == [("drift", "closed")]


def test_the_batch_that_keeps_failing_is_set_aside_and_can_be_restored(watch, monkeypatch):
    def fragile(reference, window, *arguments):
        if window.values.max() > 1e9:
            raise MemoryError
        return check_window(reference, window, *arguments)

    monitor = watch(alert_after=100)
    monkeypatch.setattr(windows, "check_window", fragile)
    monitor.push(rows(1, 150))
    poison = monitor.push([[1e10, 0, 0, 0, "no"], *rows(2, 160)])
    monitor.push(rows(3, 170))
    outcomes = [monitor.check().window_rows for _ in range(5)]
    assert outcomes == [None, None, 150, None, 170]
    (alert,) = monitor.alerts()
    assert (alert.kind, poison.id in alert.message) == ("batch_set_aside", True)
    assert monitor.record.shown().set_aside_rows == 161

    monkeypatch.undo()
    batches.restore(monitor.backend, "acme", monitor.id)
    monitor.backend.files.collect_garbage()
    assert monitor.check().window_rows == 161
    assert monitor.alerts()[0].closed_because == "restored"


def test_a_damaged_batch_is_set_aside_and_the_monitor_is_spared(watch):
    monitor = watch(alert_after=100)
    damaged = monitor.push(rows(1))
    monitor.backend.files.bucket.path(f"{monitor.id}/{damaged.id}").write_bytes(b"cut")
    monitor.push(rows(2))
    assert [monitor.check().verdict for _ in range(4)] == [None, None, None, "stable"]
    (alert,) = monitor.alerts()
    assert f"'{monitor.id}/{damaged.id}' is damaged" in alert.message
    assert "delete" not in alert.message


def test_no_batch_is_blamed_for_a_source_that_fails(watch, site):
    monitor = watch(source_url=site.url("/rows", b"p,q\n1,2\n"))
    monitor.push(rows(1))
    assert [monitor.check().status for _ in range(5)] == ["failed"] * 5
    assert (monitor.record.pending_rows, states(monitor)) == (400, [("failing", "open")])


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
        backend.database.run("reclaim_lapsed", max_attempts=1, error="The worker died.")
    assert monitor.perform(id).status == "failed"
    assert monitor.alerts()[0].message == "1 check in a row failed. The worker died."


def test_old_closed_alerts_go_with_their_deliveries(watch, site, redis):
    monitor = watch(settings={"max_history": 2}, alert_after=1, webhook_url=site.url("/hook"))
    for seed in range(4):
        monitor.check()
        monitor.check(rows(seed, 2))
    assert states(monitor) == [("no_data", "closed")] * 2
    assert len(redis.keys(keys.DELIVERY + "*")) == 4

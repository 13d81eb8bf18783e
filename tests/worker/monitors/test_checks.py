"""Which rows a check covers, and what it compares them with."""

import pytest

from relief_core.errors import InputError
from relief_worker.errors import Conflict, TooBusy
from relief_worker.monitors import batches, checking, checks, lifecycle, windows
from relief_worker.store import keys
from relief_worker.store.work import Idempotency
from tests.worker.monitors.line import COLUMNS, as_csv, inline, rows


def found(check):
    return {
        (finding.feature, finding.kind) for finding in check.findings if finding.kind != "degraded"
    }


def codes(check):
    return {note.code for note in check.notes}


def test_rows_wait_until_there_are_enough_and_then_count_once(watch):
    monitor = watch()
    assert "nothing_new" in codes(monitor.check())
    few = monitor.check(rows(1, 60))
    assert (few.verdict, few.window_rows) == ("insufficient_data", 60)
    assert monitor.record.pending_rows == 60
    enough = monitor.check(rows(2, 70))
    assert (enough.verdict, enough.window_rows) == ("stable", 130)
    assert monitor.record.pending_rows == 0
    assert monitor.check().verdict == "insufficient_data"


def test_checks_take_turns_and_cover_the_batches_sent_before_them(watch):
    monitor = watch()
    monitor.push(rows(1, 150))
    first = monitor.submit()
    monitor.push(rows(2, partner="c"))
    second = monitor.submit()
    assert monitor.perform(second).status == "queued"
    assert monitor.perform(first).window_rows == 150
    assert found(monitor.perform(second)) == {("b", "lost"), ("c", "gained")}


def test_a_cancelled_check_leaves_its_rows(watch):
    monitor = watch()
    monitor.push(rows(1, 150))
    monitor.backend.work.cancel(monitor.submit())
    assert monitor.check().window_rows == 150


def test_a_check_starts_over_if_the_baseline_changes_under_it(watch, monkeypatch):
    monitor, real = watch(), windows.check_window

    def interrupted(*arguments):
        monkeypatch.undo()
        monitor.replace_baseline(**inline(rows(5, partner="c")))
        return real(*arguments)

    monkeypatch.setattr(windows, "check_window", interrupted)
    check = monitor.check(rows(1, partner="c"))
    assert check.status == "queued"
    assert monitor.perform(check.id).verdict == "stable"
    assert monitor.alerts() == []


def test_messy_batches_join_under_the_baselines_types(watch):
    monitor = watch()
    monitor.push([[*row[::-1], "x"] for row in rows(1, 200)], [*COLUMNS[::-1], "extra"])
    messy = rows(2, 200)
    messy[1][4], messy[2][4] = None, "new class"
    assert monitor.push(messy).rows == 199
    check = monitor.check()
    assert (check.verdict, check.window_rows) == ("stable", 399)
    assert "extra_columns" in codes(check)
    offline = monitor.check([[*row[:3], "offline", row[4]] for row in rows(4)])
    assert found(offline) == {("d", "missing_rate")}
    assert "text_in_numbers" in codes(offline)
    absent = monitor.check([row[:3] + row[4:] for row in rows(3)], ["a", "b", "c", "fault"])
    assert found(absent) == {("d", "column_absent")}


def test_a_category_coded_as_numbers_takes_text(watch, site):
    def coded(seed, count):
        return [[*row[:3], at % 50, row[4]] for at, row in enumerate(rows(seed, count))]

    pushed, fetched = coded(1, 200), coded(2, 200)
    pushed[0][3] = fetched[0][3] = "spare"
    baseline = {**inline(coded(0, 400)), "categorical": ["d"]}
    monitor = watch(baseline, source_url=site.url("/rows", as_csv(fetched)))
    check = monitor.check(pushed)
    assert (check.verdict, check.window_rows) == ("stable", 400)
    monitor.replace_baseline()
    monitor.replace_baseline(**inline(coded(3, 400)))
    assert "d" in batches.column_types(monitor.backend, "acme", monitor.id)


def test_unfinished_checks_are_bounded(watch, monkeypatch):
    monkeypatch.setattr(checks, "MOST_UNFINISHED", 1)
    monitor = watch()
    monitor.submit()
    with pytest.raises(TooBusy, match="unfinished checks"):
        monitor.submit()


def test_a_batch_without_the_target_is_refused(watch):
    with pytest.raises(InputError, match="Did you mean 'Fault'"):
        watch().push(rows(1, 5), [*COLUMNS[:4], "Fault"])


def test_waiting_batches_are_bounded_and_can_be_discarded(watch):
    monitor = watch(settings={"max_batches": 2})
    monitor.check(rows(1, 5))
    monitor.push(rows(2, 5))
    monitor.push(rows(3, 5))
    with pytest.raises(TooBusy, match="RELIEF_MAX_BATCHES"):
        monitor.push(rows(4, 5))
    batches.discard(monitor.backend, "acme", monitor.id)
    assert monitor.push(rows(4, 7)).pending_rows == 7
    assert monitor.check().window_rows == 7


def test_the_oldest_receipts_are_forgotten(watch, monkeypatch, redis):
    monkeypatch.setattr(batches, "RECEIPTS_KEPT", 2)
    monitor = watch()
    for key in "edcba":
        monitor.push(rows(1, 5), idempotency=Idempotency(key, "same"))
    assert set(redis.hkeys(keys.RECEIPTS + monitor.id)) == set("cba")


def test_a_sliding_window_holds_the_last_rows(watch):
    monitor = watch(window_rows=300)
    assert monitor.check(rows(1, 200)).window_rows == 200
    assert monitor.check(rows(2, 10)).window_rows == 210
    assert monitor.check().verdict == "insufficient_data"
    moved = monitor.check(rows(3, 300, "c"))
    assert (moved.window_rows, found(moved)) == (300, {("b", "lost"), ("c", "gained")})


@pytest.mark.parametrize("window_rows", [None, 400])
def test_the_previous_window_can_be_the_reference(watch, window_rows):
    monitor = watch(compare_to="previous", window_rows=window_rows)
    first = monitor.check(rows(1, partner="c"))
    assert first.verdict == "drift"
    assert "compared_with_baseline" in codes(first)
    assert monitor.check(rows(2, partner="c")).verdict == "stable"
    assert found(monitor.check(rows(3, partner="d"))) == {("c", "lost"), ("d", "gained")}


def test_a_previous_window_that_cannot_be_scored_does_not_jam_the_monitor(watch):
    monitor = watch(compare_to="previous")
    assert monitor.check([[*row[:3], 0, "no"] for row in rows(1)]).verdict == "drift"
    check = monitor.check(rows(2))
    assert check.verdict == "stable"
    assert "compared_with_baseline" in codes(check)


def test_the_baseline_stays_until_it_is_replaced(watch):
    monitor = watch({**inline(rows(0)), "exclude": ["d"], "algorithm": {"name": "multisurf"}})
    with pytest.raises(Conflict, match="no window"):
        monitor.replace_baseline()
    assert [monitor.check(rows(seed, 350, "c")).verdict for seed in (1, 2)] == ["drift"] * 2
    monitor.check(rows(3, 50, "c"))
    replaced = monitor.replace_baseline()
    assert (replaced.baseline.rows, replaced.verdict, replaced.pending_rows) == (350, None, 50)
    assert [alert.closed_because for alert in monitor.alerts()] == ["baseline_replaced"]
    check = monitor.check(rows(4, partner="c"))
    assert (check.verdict, check.window_rows) == ("stable", 450)
    assert {feature.name for feature in check.features} == {"a", "b", "c"}


def test_a_new_baseline_inherits_the_request_unless_it_names_a_target(watch):
    monitor = watch({**inline(rows(0)), "exclude": ["d"]})
    monitor.replace_baseline(**inline(rows(1)))
    assert len(monitor.check(rows(2)).features) == 3
    monitor.check(rows(3, 90))
    monitor.replace_baseline(**inline(rows(1)), target="fault")
    check = monitor.check(rows(4, 100))
    assert (check.verdict, len(check.features)) == ("stable", 4)


def test_history_is_bounded_but_keeps_the_latest_verdict(watch):
    monitor = watch(settings={"max_history": 3})
    verdict = monitor.check(rows(1))
    idle = [monitor.check().id for _ in range(6)]
    assert [check.id for check in monitor.checks()] == [*idle[:-4:-1], verdict.id]
    assert (verdict.expires_at - verdict.finished_at).days == 400


def test_empty_checks_do_not_push_verdicts_out(watch, monkeypatch):
    monkeypatch.setattr(checks, "RECENT", 2)
    monitor = watch(settings={"max_history": 4})
    verdicts = [monitor.check(rows(seed)).id for seed in (1, 2)]
    idle = [monitor.check().id for _ in range(6)]
    assert [check.id for check in reversed(monitor.checks())] == verdicts + idle[-2:]


def test_large_checks_leave_a_short_slot_free(watch, monkeypatch):
    monkeypatch.setattr(checking, "LARGE_ROWS", 600)
    first, second, small = watch(), watch(), watch()
    backend, running = first.backend, first.submit()
    backend.work.claim(running, "token")
    assert backend.database.run("admit_large", id=running, most=1)
    held_back = second.check(rows(1))
    assert held_back.status == "queued"
    assert small.check(rows(1, 100)).status == "succeeded"
    backend.work.release(running, "token")
    assert second.perform(held_back.id).status == "succeeded"


@pytest.mark.parametrize("cut_short", [False, True])
def test_deleting_leaves_no_key_and_no_file(watch, site, monkeypatch, cut_short, redis):
    monitor = watch(
        source_url=site.url("/rows", as_csv(rows(1, partner="c"))),
        webhook_url=site.url("/hook"),
        schedule={"every_seconds": 60},
    )
    backend = monitor.backend
    assert monitor.check().verdict == "drift"
    monitor.replace_baseline()
    assert monitor.check(rows(2)).verdict == "drift"
    monitor.check(rows(3, 10))
    monitor.push(rows(4, 10), idempotency=Idempotency("key", "digest"))
    monitor.submit()
    with monkeypatch.context() as patch:
        if cut_short:
            patch.setattr(lifecycle, "_purge", lambda *_: None)
        monitor.delete()
    lifecycle.purge_deleted(backend)
    backend.files.collect_garbage()
    shared = (keys.METRICS, keys.MESSAGES, keys.CELERY)
    assert [key for key in redis.keys() if not key.startswith(shared)] == []  # noqa: SIM118
    assert list(backend.files.bucket.root.iterdir()) == []


def test_a_running_monitor_keeps_only_the_files_it_needs(watch):
    monitor = watch()
    for seed in range(1, 5):
        monitor.check(rows(seed, 60))
    monitor.replace_baseline(**inline(rows(5)))
    monitor.backend.files.collect_garbage()
    assert len(list((monitor.backend.files.bucket.root / monitor.id).iterdir())) == 1

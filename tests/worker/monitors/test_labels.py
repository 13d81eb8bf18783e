"""Rows without labels, and labels that come before or after them."""

import pytest

from relief_core.errors import InputError
from relief_worker.monitors import labels as ledger
from tests.worker.monitors.line import COLUMNS, as_csv, rows

BARE, WHOLE = ["id", *COLUMNS[:4]], ["id", *COLUMNS]


def numbered(table, first=0):
    return [[at, *row] for at, row in enumerate(table, first)]


def bare(table):
    return [row[:-1] for row in table]


def labels(table):
    return [[row[0], row[-1]] for row in table]


def counts(check):
    return check.verdict, check.labelled_rows, check.unlabelled_rows


def kinds(check):
    return {finding.kind for finding in check.findings}


def test_columns_are_judged_at_once_and_labels_when_they_come(watch):
    monitor = watch(row_id="id")
    table = numbered([[1000 * row[0], *row[1:]] for row in rows(1, partner="c")])
    first = monitor.check(bare(table), BARE)
    assert (counts(first), kinds(first), first.skill) == (("drift", 0, 400), {"shifted"}, None)
    assert monitor.record.shown().awaiting_labels == 400
    monitor.label(labels(table)[::-1])
    second = monitor.check()
    assert (counts(second), kinds(second)) == (("drift", 400, 0), {"degraded", "lost", "gained"})
    assert (monitor.record.shown().awaiting_labels, monitor.record.pending_rows) == (0, 0)


@pytest.mark.parametrize("part_cells", [100, 1_000_000])
def test_each_row_counts_once_in_any_order(watch, monkeypatch, part_cells):
    monkeypatch.setattr(ledger, "PART_CELLS", part_cells)
    monitor, table = watch(row_id="id"), numbered(rows(1, 600))
    monitor.label([[str(id), label] for id, label in labels(table[:150])])
    assert "labels_without_rows" in {note.code for note in monitor.check().notes}
    assert counts(monitor.check(bare(table[:300]) * 2, BARE)) == ("stable", 150, 150)
    assert counts(monitor.check(bare(table[200:]), BARE)) == ("stable", 0, 300)
    monitor.label(labels(table[100:200]))
    assert counts(monitor.check()) == ("insufficient_data", 50, 0)
    monitor.label(labels(table[:500]) * 2)
    assert counts(monitor.check(table[450:], WHOLE)) == ("stable", 450, 0)
    monitor.label(labels(table))
    assert counts(monitor.check()) == ("insufficient_data", 0, 0)
    monitor.backend.files.collect_garbage()
    stored = list((monitor.backend.files.bucket.root / monitor.id).iterdir())
    assert len(stored) == len(monitor.record.state.files()) == 3


def test_a_sliding_window_slides_over_rows_and_over_labels(watch):
    monitor, table = watch(row_id="id", window_rows=300), numbered(rows(1, 500))
    assert counts(monitor.check(bare(table[:250]), BARE)) == ("stable", 0, 250)
    assert counts(monitor.check(bare(table[250:]), BARE)) == ("stable", 0, 300)
    monitor.label(labels(table[:290]))
    assert counts(monitor.check()) == ("stable", 290, 0)
    monitor.label(labels(table[290:310]))
    assert counts(monitor.check()) == ("stable", 300, 0)


@pytest.mark.parametrize("row_id", ["id", None])
def test_a_source_may_fill_in_its_labels(watch, site, row_id):
    table = numbered(rows(1))
    blank = [[*row[:-1], ""] for row in table]
    monitor = watch(row_id=row_id, source_url=site.url("/rows", as_csv(blank, WHOLE)))
    assert counts(monitor.check()) == ("stable", 0, 400)
    site.url("/rows", as_csv(table[:250] + blank[250:], WHOLE))
    assert counts(monitor.check()) == ("stable", 250, 0)
    assert counts(monitor.check()) == ("insufficient_data", 0, 0)


def test_what_could_never_be_matched_is_refused(watch):
    with pytest.raises(InputError, match="by `row_id`, which this monitor does not have"):
        watch().label([[1, "yes"]])
    monitor = watch(row_id="id")
    with pytest.raises(InputError, match="`row_id` names the column 'id'"):
        monitor.push(bare(rows(1, 5)), COLUMNS[:4])
    with pytest.raises(InputError, match="`prediction` names the column 'score'"):
        monitor.patch(prediction="score")
    with pytest.raises(InputError, match="does not predict 'fault'"):
        monitor.patch(prediction="d")

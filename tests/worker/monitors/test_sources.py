"""Fetching a source, and counting each of its rows once."""

import asyncio
import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from relief_core.data.table import Table
from relief_worker.execution.dispatcher import CallLimits
from relief_worker.monitors.downloads import download
from relief_worker.monitors.novelty import equal_chance, fingerprints, unseen
from tests.worker.monitors.line import COLUMNS, Site, as_csv, drip, inline, redirect_to, rows

EXPORTS = {
    "cumulative": lambda stream, start, end: stream[:end],
    "rolling": lambda stream, start, end: stream[end - 400 : end],
    "fresh": lambda stream, start, end: stream[start:end],
    "cumulative, newest first": lambda stream, start, end: stream[:end][::-1],
    "rolling, newest first": lambda stream, start, end: stream[end - 400 : end][::-1],
    "cumulative, sorted": lambda stream, start, end: np.sort(stream[:end]),
}


@pytest.mark.parametrize("export", EXPORTS)
@given(
    kinds=st.sampled_from([4, 64, 2000, 2**40]), seed=st.integers(0, 99), new=st.integers(1, 300)
)
def test_exactly_the_new_rows_are_found_however_often_rows_are_equal(export, kinds, seed, new):
    values = np.random.default_rng(seed).integers(kinds, size=(1000, 1)).astype(float)
    stream = fingerprints(Table(["x"], values))
    if export == "fresh":
        new += 100
    before = EXPORTS[export](stream, 100, 500)
    file = EXPORTS[export](stream, 500, 500 + new)
    found = file[unseen(file, before, len(before), equal_chance(before))]
    if export == "fresh" and kinds <= 2000:
        assert len(found) >= 0.75 * new  # equal rows by chance cannot always be told from old ones
    else:
        assert sorted(found) == sorted(stream[500 : 500 + new])
    assert not unseen(file, file, len(file), 0).any()


def test_small_fresh_files_of_categories_are_not_mistaken_for_old_rows(watch, site):
    def coded(seed, count):
        return [[*(round(cell * 1.5) for cell in row[:4]), row[4]] for row in rows(seed, count)]

    monitor = watch(inline(coded(0, 1000)), source_url=site.url("/rows"), min_rows=1000)
    for seed in range(1, 9):
        site.url("/rows", as_csv(coded(seed, 25)))
        assert monitor.check().window_rows == 25 * seed


def test_a_baseline_on_other_columns_starts_the_source_afresh(watch, site):
    monitor = watch(source_url=site.url("/rows", as_csv(rows(1))))
    monitor.check()
    monitor.replace_baseline(**inline(rows(2), list("vwxyz")), target="z")
    site.url("/rows", as_csv(rows(2) + rows(3), list("vwxyz")))
    assert monitor.check().window_rows == 400


def test_fingerprints_do_not_depend_on_storage():
    values = np.array([[0, 1.5], [-0.0, 1.5], [1.5, 0], [np.nan, 0], [np.inf, 0]])
    prints = fingerprints(Table(["x", "y"], values)).tolist()
    assert np.unique(prints, return_counts=True)[1].size == 3
    for stored in (values.astype(np.float32), sparse.csc_array(values)):
        assert fingerprints(Table(["x", "y"], stored)).tolist() == prints


def test_an_export_counts_each_row_once(watch, site):
    stream = rows(0, 1100)
    monitor = watch(inline(stream[:400]), source_url=site.url("/rows.csv"))

    def fetch(content):
        site.url("/rows.csv", content)
        check = monitor.check()
        assert check.status == "succeeded", check.error
        return check.window_rows, check.verdict

    assert fetch(as_csv(stream[:450])) == (50, "insufficient_data")
    assert fetch(as_csv(stream[200:600])) == (200, "stable")
    assert fetch(as_csv(stream[200:600])) == (0, "insufficient_data")
    assert fetch(as_csv([])) == fetch(b"") == (0, "insufficient_data")
    assert fetch(gzip.compress(as_csv(stream[:750]))) == (150, "stable")
    renumbered = [[at, *row[::-1]] for at, row in enumerate(stream[500:900])]
    assert fetch(as_csv(renumbered, ["line", *COLUMNS[::-1]])) == (150, "stable")
    narrower = [row[:3] + row[4:] for row in stream[700:]]
    assert fetch(as_csv(narrower, ["a", "b", "c", "fault"])) == (200, "drift")
    assert fetch(as_csv(stream[700:])) == (0, "insufficient_data")


def test_a_row_counts_when_its_label_comes(watch, site):
    table = rows(1, 300)
    unlabelled = table[:150] + [[*row[:4], ""] for row in table[150:]]
    monitor = watch(source_url=site.url("/rows", as_csv(unlabelled)))
    assert monitor.check().window_rows == 150
    table[-1][3] = "broken"
    site.url("/rows", as_csv(table))
    assert "source_options" in monitor.check().error
    monitor.patch(source_options={"missing": ["broken"]})
    assert monitor.check().window_rows == 150


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (404, "answered 404"),
        (drip, "within 0.5 s"),
        (b"x" * 30_000, "RELIEF_MAX_UPLOAD_BYTES"),
        (as_csv([[1, 2]], ["p", "q"]), "'fault'"),
        (lambda handler: handler.wfile.write(b"nonsense\r\n\r\n"), "broke off"),
    ],
    ids=["missing", "slow", "large", "another table", "garbled"],
)
def test_a_bad_source_fails_the_check_and_loses_nothing(watch, site, answer, cause):
    url = site.url("/hush", answer).replace("//", "//user:hush@") + "?token=hush"
    monitor = watch(settings={"source_seconds": 0.5, "max_upload_bytes": 20_000}, source_url=url)
    check = monitor.check(rows(1, 150))
    assert check.status == "failed"
    assert cause in check.error
    assert "hush" not in check.error
    assert site.requests["/hush"][0][0]["Authorization"].startswith("Basic ")
    assert monitor.record.pending_rows == 150


def test_a_check_stays_out_of_the_queue_until_its_source_is_in(watch, site):
    monitor = watch(source_url=site.url("/rows", as_csv(rows(1))))
    database, id = monitor.backend.database, monitor.submit()
    assert monitor.perform(id).status == "queued"

    def in_line():
        monitor.backend.work.send_missing_messages()
        return list(iter(lambda: monitor.backend.work.next_turn("short"), None))

    assert id not in in_line()
    database.apply(asyncio.run(download(monitor.backend, CallLimits(), id)))
    assert id in in_line()
    assert monitor.perform(id).verdict == "stable"


def test_a_redirect_is_not_followed(watch, site):
    with Site() as elsewhere:
        monitor = watch(source_url=site.url("/rows", redirect_to(elsewhere.url("/rows"))))
        assert "Redirects are not followed" in monitor.check().error
        assert not elsewhere.requests


def test_a_host_that_is_no_longer_listed_is_not_called(watch, site, make_backend):
    monitor = watch(source_url=site.url("/rows"))
    monitor.backend = make_backend()
    assert "RELIEF_OUTBOUND_HOSTS" in monitor.check().error
    assert monitor.patch(paused=True).paused
    assert not site.requests

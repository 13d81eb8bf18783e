import csv
import json
import os
import pty
import re
import signal
import socket
import subprocess
from contextlib import contextmanager, suppress

import pytest

from relief_service.local.supervisor import relief_command
from tests.support.calls import MACHINES, answered, random_parquet

SCORE = ("score", MACHINES, "--target", "fault")
ODD_NAMES = ["[red]x[/red]", "\x1b]0;title\x07\x9b", ":smile:", "温度", "a\u202eb"]


def newest(client, kind):
    return answered(client.get(f"/v1/{kind}", params={"limit": 1}))["items"]


@contextmanager
def on_a_terminal(variables, *arguments):
    """Yields the process, and a function that reads its screen up to a pattern or to the end."""
    ours, theirs = pty.openpty()
    command = relief_command(*map(str, arguments))
    env = variables | {"TERM": "xterm", "COLUMNS": "120"}
    process = subprocess.Popen(command, env=env, stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)

    def read(until=None):
        seen = b""
        with suppress(OSError):  # how Linux reports the end
            while not (until and re.search(until, seen)) and (more := os.read(ours, 65536)):
                seen += more
        return seen.decode(errors="replace")

    try:
        yield process, read
    finally:
        process.kill()
        process.wait()
        os.close(ours)


@pytest.fixture(scope="module")
def long_score(tmp_path_factory):
    file = tmp_path_factory.mktemp("cli") / "long.parquet"
    file.write_bytes(random_parquet(150_000, 20))
    return "score", file, "--target", "y", "--algorithm", "multisurf"


def test_prints_the_ranking_saves_files_and_leaves_no_dataset(relief, client, tmp_path):
    before = newest(client, "datasets")
    report, table = tmp_path / "report.html", tmp_path / "table.csv"
    done = relief(*SCORE, "--top", 5, "--report", report, "--table", table)
    assert (done.returncode, done.stderr) == (0, "")
    assert re.search(r"1 +speed +█+ +0\.\d{3} +0\.\d{4} .* yes", done.stdout)
    assert "and 2 more" in done.stdout
    assert "Selected 3 of 7 (significant): speed, load, vibration" in done.stdout
    assert "Left out: serial (identifier)" in done.stdout
    assert "<html" in report.read_text()
    header = table.read_text("utf-8-sig").splitlines()[0]
    assert set(header.split(",")) == {"speed", "load", "vibration", "fault"}
    assert newest(client, "datasets") == before


def test_options_reach_the_job(relief, client):
    options = (
        "--json --keep --exclude age --exclude shift --algorithm relieff --neighbors 5 "
        "--sample 0.5 --select top_k=2 --no-significance --set algorithm.missing=impute "
        "--set stability.subsamples=2 --read missing=? --read missing=-"
    )
    ranking = json.loads(relief(*SCORE, *options.split()).stdout)
    asked = {"name": "relieff", "n_neighbors": 5, "sample": 0.5, "missing": "impute"}
    assert asked.items() <= ranking["algorithm"].items()
    assert set(ranking["selected"]) == {"speed", "load"}
    assert {one["name"] for one in ranking["excluded"]} == {"serial", "age", "shift"}
    assert ranking["significance"] is None
    assert ranking["stability"] is not None
    assert set(newest(client, "datasets")[0]["reading"]["missing"]) == {"?", "-"}


def test_names_stay_text_on_a_terminal_and_whole_in_a_pipe(relief, variables, tmp_path):
    file = tmp_path / "odd.csv"
    rows = [[row * step % 7 for step in range(1, 6)] + ["ab"[row % 2]] for row in range(40)]
    with file.open("w", newline="", encoding="utf-8") as output:
        csv.writer(output).writerows([[*ODD_NAMES, "y"], *rows])
    for options in (["-t", "y"], ["-t", "y", "--csv"], ["-t", "misspelt"]):
        with on_a_terminal(variables, "score", file, *options) as (_, read):
            screen = read()
        for shown in ("[red]x[/red]", r"\u001b]0;title\u0007\u009b", ":smile:", "温度"):
            assert shown in screen
        assert not re.search("\x1b]|[\x07\x9b\u202e]", screen)
    piped = relief("score", file, "-t", "y", "--csv").stdout.removeprefix("\ufeff")
    assert {row["name"] for row in csv.DictReader(piped.splitlines())} == set(ODD_NAMES)


def test_shows_time_left_and_ctrl_c_cancels_the_job(variables, client, long_score):
    with on_a_terminal(variables, *long_score) as (process, read):
        assert " left" in read(until=rb"Running[^\r]* left")
        process.send_signal(signal.SIGINT)
        assert "The job is cancelled." in read()
        assert process.wait() == 130
    [job] = newest(client, "jobs")
    assert job["status"] == "cancelled"
    assert client.get(f"/v1/datasets/{job['dataset_id']}").status_code == 404


def test_a_timeout_cancels_the_job(relief, client, long_score):
    done = relief(*long_score, "--timeout", 0)
    assert done.returncode == 1
    assert "Raise --timeout" in done.stderr
    assert newest(client, "jobs")[0]["status"] == "cancelled"


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (["--key", "wrong"], "Set RELIEF_API_KEY"),
        (["--target", "falt"], "Did you mean 'fault'?"),
        (["--url", "127.0.0.1"], "must start with http://"),
    ],
)
def test_a_mistake_gets_one_helpful_line(relief, options, advice):
    done = relief(*SCORE, *options)
    [line] = done.stderr.splitlines()
    assert advice in line
    assert (done.returncode, done.stdout) == (1, "")


def test_a_service_that_is_not_running_gets_one_helpful_line(relief):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        done = relief(*SCORE, "--url", f"http://127.0.0.1:{deaf.getsockname()[1]}")
    [line] = done.stderr.splitlines()
    assert "Start it with `relief serve`" in line
    assert done.returncode == 1


def test_never_overwrites_the_table(relief, tmp_path):
    file = tmp_path / "table.csv"
    file.write_bytes(MACHINES.read_bytes())
    assert relief("score", file, "-t", "fault", "--table", file).returncode == 2
    assert file.read_bytes() == MACHINES.read_bytes()


def test_a_client_loads_nothing_of_the_server(relief):
    """pydantic itself is no sign of that: typer reads arguments with it."""
    done = relief(*SCORE, PYTHONPROFILEIMPORTTIME="1")
    loaded = set(re.findall(r"\| +(\w+)", done.stderr))
    assert done.returncode == 0
    assert "httpx" in loaded
    assert not loaded & {"numba", "numpy", "pydantic_settings", "fastapi", "celery", "relief_core"}


@pytest.mark.parametrize("key", ["patient", ""])
def test_features_in_rows_with_labels_in_a_second_file(relief, client, tmp_path, key):
    samples = range(40)
    rows = {"gene": [f"S{n}" for n in samples], "G1": [n % 2 + n / 99 for n in samples]}
    rows["G2"] = [n % 7 / 3 for n in samples]
    matrix, labels = tmp_path / "matrix.csv", tmp_path / "labels.csv"
    matrix.write_text("".join(f"{name},{','.join(map(str, row))}\n" for name, row in rows.items()))
    labels.write_text(f"{key},y\n" + "".join(f"S{n},{'ab'[n % 2]}\n" for n in range(40, 0, -1)))
    before = newest(client, "datasets")
    done = relief("score", matrix, "--transpose", "--labels", labels, "-t", "y", "--json")
    assert json.loads(done.stdout)["selected"] == ["G1"], done.stderr
    assert "1 row of the left table found no partner" in done.stderr
    assert newest(client, "datasets") == before

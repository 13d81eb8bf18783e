"""A page's blocks of one language run in order, as one script, against a real service."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests.docs.pages import PAGES, ROOT, blocks
from tests.support.processes import Service, environment

INTERPRETERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}
SCRIPTS = {
    (page, language): script
    for page in PAGES
    for language in INTERPRETERS
    if (script := "\n".join(code for kind, code in blocks(page) if kind == language))
}
SERVICE_IN_DOCS = re.compile(r"(127\.0\.0\.1|localhost):8000")
# These install, serve or benchmark, so a forgotten mark must fail before they start.
NEVER_RUN = re.compile(
    r"\b(docker|pip|uvx?|np[mx]|sudo|relief (serve|api|worker|beat)|serve_forever)\b"
    r"|scripts/|benchmarks\.|://(?!127\.0\.0\.1:8000|localhost:8000)"
)


@pytest.fixture(scope="module")
def open_service(tmp_path_factory):
    """As a reader starts it: with no settings."""
    with Service(tmp_path_factory.mktemp("docs")) as running:
        yield running


@pytest.fixture
def folder(tmp_path):
    """The examples, and what the pages take to be the reader's own files."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    sales = pd.DataFrame({"zip": [10115, 20095, 10115], "amount": [12.5, 8.0, 31.2]})
    sales.to_csv(tmp_path / "sales.csv", index=False)
    sales.to_excel(tmp_path / "sales.xlsx", sheet_name="2024", index=False)
    # Otherwise curl exits with 0 on an HTTP error.
    (tmp_path / ".curlrc").write_text("fail\nshow-error\n")
    return tmp_path


@pytest.mark.parametrize(("page", "language"), SCRIPTS)
def test_examples_run(open_service, folder, page, language):
    script = SCRIPTS[page, language]
    assert not NEVER_RUN.search(script), "Put <!-- not run: REASON --> before that block."
    for program in ("curl", "jq"):
        if program in script and not shutil.which(program):
            pytest.skip(f"there is no {program} on PATH")
    script = SERVICE_IN_DOCS.sub(open_service.url.removeprefix("http://"), script)
    env = environment(url=open_service.url) | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "CURL_HOME": str(folder),
        "no_proxy": "127.0.0.1",
    }
    command = [*INTERPRETERS[language], script]
    done = subprocess.run(command, cwd=folder, env=env, input="", capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES)
def test_no_block_escapes_under_another_name(page):
    assert not {kind for kind, _ in blocks(page)} & {"bash", "shell", "console", "py", "python3"}

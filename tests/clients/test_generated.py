"""Clients are generated as docs/clients.md describes, and then use the real service."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.calls import MACHINES
from tests.support.fixtures import KEYS

HERE = Path(__file__).parent
# Its pins are narrower than ours, so it runs in an environment of its own, and so does its client.
IN_GENERATOR = ["uv", "tool", "run", "--quiet", "--from", "openapi-python-client==0.29.1"]


def needs(*programs):
    missing = [name for name in programs if not shutil.which(name)]
    return pytest.mark.skipif(bool(missing), reason=f"there is no {' or '.join(missing)} on PATH")


def run(folder, *command, input=""):
    env = os.environ | {"PYTHONPATH": str(folder)}
    done = subprocess.run(command, cwd=folder, env=env, input=input, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@needs("uv")
def test_python_client(service, operation_ids, tmp_path):
    generate = (
        "openapi-python-client generate --path openapi.json "
        "--meta none --output-path relief_client --fail-on-warning"
    )
    run(tmp_path, *IN_GENERATOR, *generate.split())
    assert {file.stem for file in tmp_path.glob("relief_client/api/*/[!_]*.py")} == operation_ids
    drive = ["python", HERE / "drive_python.py", service.url, KEYS["acme"], MACHINES]
    run(tmp_path, *IN_GENERATOR, *drive)


@needs("node", "npm")
def test_typescript_types(service, operation_ids, tmp_path):
    shutil.copytree(HERE / "typescript", tmp_path, dirs_exist_ok=True)
    run(tmp_path, "npm", "ci", "--prefer-offline", "--ignore-scripts", "--no-audit")
    generate = "openapi-typescript openapi.json --default-non-nullable=false -o relief.d.ts"
    said = run(tmp_path, *f"node_modules/.bin/{generate}".split())
    assert "⚠" not in said
    types = (tmp_path / "relief.d.ts").read_text("utf-8")
    assert [id for id in operation_ids if f'operations["{id}"]' not in types] == []
    run(tmp_path, "node_modules/.bin/tsc")
    run(tmp_path, "node", "drive.js", service.url, KEYS["acme"], input=MACHINES.read_text())


def test_the_lock_file_names_no_registry():
    lock = json.loads((HERE / "typescript" / "package-lock.json").read_text())
    assert [name for name, package in lock["packages"].items() if "resolved" in package] == []

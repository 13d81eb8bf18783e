import re
import subprocess
from pathlib import Path

from mypy import api

ROOT = Path(__file__).parents[3]

PROGRAM = """\
from relief_core import MultiSURF, ReliefF, TuRF

fitted = TuRF(ReliefF(n_neighbors=3), exclude=("id",), selection="elbow").fit([[0]], [0])
reveal_type(fitted.keep)
reveal_type(fitted.feature_importances_.dtype)
MultiSURF(n_neighbors=3)
ReliefF(metric="taxi")
from relief_core import Unheard
"""


def test_the_stub_is_current(tmp_path):
    subprocess.run([ROOT / "scripts/stubs", tmp_path / "fresh.pyi"], check=True)
    kept = (ROOT / "relief_core/estimators/__init__.pyi").read_text()
    assert kept == (tmp_path / "fresh.pyi").read_text(), "Run scripts/stubs."


def test_a_type_checker_knows_parameters_and_attributes(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    program = tmp_path / "program.py"
    program.write_text(PROGRAM)
    report = api.run([str(program)])[0]
    said = {int(line): text for line, text in re.findall(r"program.py:(\d+): (.*)", report)[::-1]}
    assert said.keys() == {4, 5, 6, 7, 8}
    assert 'int | None"' in said[4]
    assert "float64" in said[5]
    assert 'Unexpected keyword argument "n_neighbors"' in said[6]
    assert 'Argument "metric"' in said[7]
    assert 'no attribute "Unheard"' in said[8]

import pytest

from relief_worker.store.tables import load_table, save_table
from tests.worker.monitors.line import Site


@pytest.fixture
def site():
    with Site() as running:
        yield running


@pytest.fixture
def stored(tmp_path):
    def store(table):
        save_table(table, tmp_path / "table")
        return load_table(tmp_path / "table")

    return store

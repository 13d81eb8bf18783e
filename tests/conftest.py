"""Fixtures that every part of the suite uses."""

from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["tests.support.fixtures"]

PUBLIC_DATA = Path(__file__).parents[2] / "shared" / "data"

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """Finds a public data set by file name. They are not part of the project, so may be absent."""

    def find(name):
        if not (PUBLIC_DATA / name).exists():
            pytest.skip(f"the public data set {name} is not in {PUBLIC_DATA}")
        return PUBLIC_DATA / name

    return find


def pytest_make_parametrize_id(val, argname):
    """A file's bytes may hold the time, and every test process must come to the same ids."""
    return argname if isinstance(val, bytes) else None

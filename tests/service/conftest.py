import pytest

from tests.support.calls import MACHINES, finish, random_parquet, upload
from tests.support.fixtures import client, service, stranger  # noqa: F401


@pytest.fixture(scope="session")
def machines(client):  # noqa: F811
    """The id of the example dataset."""
    return upload(client, MACHINES)["id"]


@pytest.fixture(scope="session")
def scored(client, machines):  # noqa: F811
    """A finished job on the example dataset."""
    return finish(client, dataset_id=machines, target="fault")


@pytest.fixture(scope="session")
def long_job(client):  # noqa: F811
    """The body of a job that runs for far longer than any test waits."""
    dataset = upload(client, random_parquet(200_000, 20), "long.parquet")
    return {"dataset_id": dataset["id"], "target": "y", "algorithm": {"name": "multisurf"}}

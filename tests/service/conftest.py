import pytest

from tests.support.calls import MACHINES, finish, random_parquet, upload


@pytest.fixture(scope="session")
def machines(client):
    """The id of the example dataset."""
    return upload(client, MACHINES)["id"]


@pytest.fixture(scope="session")
def scored(client, machines):
    """A finished job on the example dataset."""
    return finish(client, dataset_id=machines, target="fault")


@pytest.fixture(scope="session")
def long_job(client):
    """The body of a job that runs for far longer than any test waits."""
    dataset = upload(client, random_parquet(200_000, 20), "long.parquet")
    return {"dataset_id": dataset["id"], "target": "y", "algorithm": {"name": "multisurf"}}

import pytest

from tests.faults.cluster import PASSWORD, Cluster
from tests.support.processes import eventually


@pytest.fixture(scope="session")
def lasting_cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture
def cluster(lasting_cluster):
    """Healthy and empty. Whatever a test does to it, nothing may leak: no key, file or password."""
    cluster = lasting_cluster
    cluster.heal()
    cluster.start_counting()
    yield cluster
    cluster.heal()
    cluster.clear()
    eventually(lambda: not cluster.stored(), explain=cluster.stored)
    assert not [log for log in cluster.folder.glob("*.log") if PASSWORD in log.read_text()]

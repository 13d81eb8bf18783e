"""Fixtures on real processes. A conftest.py imports those that its folder needs."""

import pytest
from redis import Redis

from relief_worker.settings import Settings
from relief_worker.store.backend import Backend
from tests.support.processes import RedisServer, Service, unanswered_address

KEYS = {"acme": "acme-secret-key", "globex": "globex-secret-key"}
LIMITS = {"max_upload_bytes": 30_000_000, "max_body_bytes": 2_000_000, "max_queued": 8}


@pytest.fixture(scope="session")
def redis_server():
    with RedisServer() as server:
        yield server


@pytest.fixture
def redis(redis_server):
    """A client of the tests' own, to look behind the store. The server is emptied first."""
    with Redis.from_url(redis_server.url, protocol=2, decode_responses=True) as client:
        client.flushall()
        yield client


@pytest.fixture
def make_backend(redis_server, redis, tmp_path):
    """Makes backends, with some settings, on one empty Redis and one data directory."""
    made = []

    def make(**settings):
        made.append(
            Backend(Settings(redis_url=redis_server.url, data_dir=tmp_path / "data", **settings))
        )
        return made[-1]

    yield make
    for backend in made:
        backend.broker.celery.close()
        backend.database.close()


@pytest.fixture
def backend(make_backend):
    return make_backend()


@pytest.fixture(scope="session")
def closed_port():
    """The one address that `service` may call."""
    with unanswered_address() as address:
        yield address


@pytest.fixture(scope="session")
def service(tmp_path_factory, closed_port):
    """One `relief serve` for all tests that leave it in good order."""
    keys = ",".join(f"{tenant}:{key}" for tenant, key in KEYS.items())
    settings = {"api_keys": keys, "outbound_hosts": closed_port, **LIMITS}
    with Service(tmp_path_factory.mktemp("service"), **settings) as running:
        yield running


@pytest.fixture(scope="session")
def client(service):
    with service.client(KEYS["acme"]) as connected:
        yield connected


@pytest.fixture(scope="session")
def stranger(service):
    """A client of another tenant."""
    with service.client(KEYS["globex"]) as connected:
        yield connected

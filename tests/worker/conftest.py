from tests.support.fixtures import backend, make_backend, redis_server  # noqa: F401

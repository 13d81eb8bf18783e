"""How every connection to Redis is made from the URL: ours, and Celery's."""

import re
import socket
from functools import cache
from typing import Any

from redis import Connection, UnixDomainSocketConnection, exceptions
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.retry import Retry

TIMEOUT_SECONDS = 3
# Gives a silent connection up after 20 seconds. Not every system has all three options.
_KEEPALIVE = {
    getattr(socket, name): value
    for name, value in {"TCP_KEEPIDLE": 5, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 3}.items()
    if hasattr(socket, name)
}
# Redis 6.2 wraps the error of a script's command in one of its own.
_CODE = re.compile(r"(?:^|: -)(OOM|READONLY|NOREPLICAS|MASTERDOWN|MISCONF|BUSY)\b")


@cache
def _to_a_primary(base: Any) -> Any:
    class ToPrimary(base):  # type: ignore[misc]
        """Hangs up on a server that takes no writes, so the next call finds the new primary."""

        def read_response(self, *args: Any, **kwargs: Any) -> Any:
            try:
                return super().read_response(*args, **kwargs)
            except exceptions.ResponseError as error:
                code = _CODE.search(str(error))
                if code and code[1] == "OOM":
                    raise exceptions.OutOfMemoryError(*error.args) from error
                if not (code or isinstance(error, exceptions.ReadOnlyError)):
                    raise
                self.disconnect()
                raise exceptions.ConnectionError(*error.args) from error

    return ToPrimary


def pool_options(url: str) -> dict[str, Any]:
    """The arguments of a `ConnectionPool`. The URL's query takes the options of redis-py."""
    given = parse_url(url)  # type: ignore[no-untyped-call]
    kind = given.pop("connection_class", Connection)
    given.pop("decode_responses", None)  # each client has its own need
    usual = {
        "socket_timeout": TIMEOUT_SECONDS,
        "socket_connect_timeout": TIMEOUT_SECONDS,
        # A request should hear at once that Redis is down, and workers have their own retries.
        "retry": Retry(NoBackoff(), 0),
    }
    if kind is not UnixDomainSocketConnection:
        usual |= {"socket_keepalive": True, "socket_keepalive_options": _KEEPALIVE}
    return {**usual, **given, "protocol": 2, "connection_class": _to_a_primary(kind)}

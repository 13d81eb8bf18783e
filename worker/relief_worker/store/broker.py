"""Celery, which carries ids to workers. The store, not Celery, makes sure that work is done."""

import socket
import ssl
from typing import Any, Literal, TypeAlias

from celery import Celery
from kombu import Connection
from kombu.exceptions import OperationalError
from redis import RedisError

from relief_worker.logs import log
from relief_worker.store import keys
from relief_worker.store.database import TIMEOUT_SECONDS

Queue: TypeAlias = Literal["short", "long"]
QUEUES: tuple[Queue, ...] = ("short", "long")
# Gives a silent connection up after 20 seconds. Not every system has all three options.
_KEEPALIVE = {
    getattr(socket, name): value
    for name, value in {"TCP_KEEPIDLE": 5, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 3}.items()
    if hasattr(socket, name)
}


def _celery_url(redis_url: str) -> str:
    if redis_url.startswith("unix://"):
        return redis_url.replace("unix://", "redis+socket://", 1).replace("?db=", "?virtual_host=")
    return redis_url


class _EagerConnection(Connection):
    """Celery has no setting for the pause between reconnections, which would grow to 30 s."""

    def ensure_connection(self, *args: Any, **kwargs: Any) -> Any:
        kwargs["interval_max"] = 2
        return super().ensure_connection(*args, **kwargs)


class Broker:
    def __init__(self, redis_url: str) -> None:
        self.celery = Celery("relief", set_as_current=False)
        self.celery.amqp.Connection = _EagerConnection
        self.celery.conf.update(
            broker_url=_celery_url(redis_url),
            broker_use_ssl=redis_url.startswith("rediss:") and {"ssl_cert_reqs": ssl.CERT_REQUIRED},
            broker_connection_max_retries=None,
            broker_connection_retry_on_startup=True,
            broker_channel_error_retry=True,
            broker_transport_options={
                # The sweep replaces lost messages, so Celery need not write each one down twice.
                "ack_emulation": False,
                "priority_steps": [0],
                "max_retries": 0,
                "socket_timeout": TIMEOUT_SECONDS,
                "socket_connect_timeout": TIMEOUT_SECONDS,
                # kombu turns these off, and would wait for ever on a host that has vanished.
                "socket_keepalive": True,
                "socket_keepalive_options": _KEEPALIVE,
            },
            accept_content=["json"],
            task_ignore_result=True,
            task_publish_retry=False,
            worker_enable_remote_control=False,
            # A dead process's slot stays taken for this long, in case its result is on the way.
            worker_lost_wait=0.1,
            # A message that waited inside a busy worker would be out of reach of an idle one.
            worker_disable_prefetch=True,
            worker_prefetch_multiplier=1,
        )

    def send(self, task: str, id: str, queue: Queue) -> None:
        """Never fails: a message that was not sent is one more that the sweep finds missing."""
        try:
            self.celery.send_task(task, [id], queue=keys.MESSAGES + queue, ignore_result=True)
        except (OperationalError, RedisError, OSError):
            log.warning("message not sent", work_id=id)

"""Celery, which tells workers that work waits. The store makes sure that it is done."""

from typing import Any, Literal, TypeAlias

from celery import Celery
from kombu import Connection
from kombu.exceptions import OperationalError
from kombu.transport import redis
from redis import RedisError

from relief_worker.logs import log
from relief_worker.store import keys
from relief_worker.store.connections import pool_options

Queue: TypeAlias = Literal["short", "long"]
QUEUES: tuple[Queue, ...] = ("short", "long")


class _Channel(redis.Channel):
    """kombu reads a URL by rules of its own, so it is given our connections instead."""

    # Beside ours, so that one ACL pattern covers all keys.
    keyprefix_queue = keys.CELERY + "binding:%s"
    keyprefix_binding_permanent = keys.CELERY + "permanent:%s"
    keyprefix_binding_deadlines = keys.CELERY + "deadlines"

    def _connparams(self, asynchronous: bool = False) -> dict[str, Any]:
        connection: Any = self.connection
        options = pool_options(connection.client.transport_options["url"])
        self.connection_class = options["connection_class"]
        watched = super()._connparams(asynchronous)["connection_class"]  # type: ignore[misc]
        return {"db": 0, **options, "connection_class": watched}


class Transport(redis.Transport):
    Channel = _Channel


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
            broker_url="redis://RELIEF_REDIS_URL",  # only what Celery's log calls it
            broker_transport=f"{__name__}:Transport",
            broker_connection_max_retries=None,
            broker_connection_retry_on_startup=True,
            broker_channel_error_retry=True,
            broker_transport_options={
                # The sweep replaces lost messages, so Celery need not write each one down twice.
                "ack_emulation": False,
                "priority_steps": [0],
                "max_retries": 0,
                "url": redis_url,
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

    def send(self, task: str, argument: str, queue: Queue) -> None:
        """Never fails: a message that was not sent is one more that the sweep finds missing."""
        try:
            self.celery.send_task(task, [argument], queue=keys.MESSAGES + queue, ignore_result=True)
        except (OperationalError, RedisError, OSError):
            log.warning("message not sent", queue=queue)

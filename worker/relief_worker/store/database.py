"""The Redis connection, with the reads and the atomic updates that are made on it."""

import json
import secrets
import time
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from importlib.resources import files
from typing import Any

from redis import ConnectionPool, Redis, exceptions
from redis import asyncio as aio
from redis.asyncio.connection import parse_url

from relief_worker.errors import DatabaseDown, DatabaseFull, OverQuota, SetupError, Unavailable
from relief_worker.store import clock, keys, rights
from relief_worker.store.connections import pool_options
from relief_worker.store.updates import NOTHING, Stale, Update

FORMAT_VERSION = "2"


def new_id(kind: str) -> str:
    """Ids of one kind sort by age, so a list needs no other index."""
    return f"{kind}_{time.time_ns() // 1000:014x}{secrets.token_hex(6)}"


def _scripts() -> dict[str, str]:
    """Each file of lua/, behind the key names and the shared functions."""
    sources = {
        file.name.removesuffix(".lua"): file.read_text("utf-8")
        for file in (files(__package__) / "lua").iterdir()
    }
    constants = vars(keys) | {"FORMAT_VERSION": FORMAT_VERSION}
    names = "".join(
        f"local {name} = '{value}'\n" for name, value in constants.items() if name.isupper()
    )
    calls = json.dumps([call.replace("@", keys.PROBE).split() for call in rights.IN_SCRIPTS])
    names += f"local CALLS = {calls.replace('[', '{').replace(']', '}')}\n"
    prelude = names + sources.pop("prelude")
    return {name: prelude + source for name, source in sources.items()}


@contextmanager
def _own_errors() -> Iterator[None]:
    try:
        yield
    except exceptions.OutOfMemoryError as error:
        raise DatabaseFull(
            "Redis is full. Delete jobs or datasets, or raise its maxmemory."
        ) from error
    except exceptions.AuthenticationError as error:
        raise DatabaseDown("Redis refuses the user or password in RELIEF_REDIS_URL.") from error
    except (exceptions.ConnectionError, exceptions.TimeoutError) as error:
        raise DatabaseDown(
            "Redis does not answer or takes no writes. Try again shortly, and check that it runs."
        ) from error
    except exceptions.RedisError as error:
        raise Unavailable(f"Redis refuses this service: {error}") from error


class Database:
    """Reads give "" for a field or an item that is absent."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._has_rights = False
        pool = ConnectionPool(**pool_options(url), decode_responses=True)
        pool.connection_class(**pool.connection_kwargs)  # refuses an unknown option now
        self._redis: Any = Redis.from_pool(pool)
        self._scripts = {name: self._redis.register_script(lua) for name, lua in _scripts().items()}

    def close(self) -> None:
        self._redis.close()

    def answers(self) -> bool:
        with suppress(Unavailable):
            return bool(self._call("PING"))
        return False

    def _call(self, *command: object) -> Any:
        with _own_errors():
            return self._redis.execute_command(*command)

    def run(self, script: str, update: Update = NOTHING, **arguments: object) -> Any:
        """Runs lua/`script`.lua, which sees `arguments` and `update` in `args`. For store/ only."""
        with _own_errors():
            reply = self._scripts[script](args=[json.dumps({**arguments, **vars(update)})])
        if reply == "stale":
            raise Stale
        if reply == "over quota":
            raise OverQuota.of(update.quotas[0][1])
        return reply

    def apply(self, update: Update) -> None:
        self.run("apply", update)

    def apply_if_empty(self, set: str, update: Update) -> str | None:
        """Returns a member of the set instead, if it has any."""
        return self.run("apply_if_empty", update, key=set) or None

    def now(self) -> datetime:
        """By Redis's clock, which is the one that everything due goes by."""
        seconds, microseconds = self._call("TIME")
        return clock.from_stored(seconds * 1000 + microseconds // 1000)

    def record(self, key: str) -> dict[str, str]:
        return dict(self._call("HGETALL", key))

    def records(self, many_keys: Iterable[str]) -> list[dict[str, str]]:
        with _own_errors(), self._redis.pipeline(transaction=False) as pipeline:
            for key in many_keys:
                pipeline.hgetall(key)
            return list(pipeline.execute())

    def fields(self, record: str, *names: str) -> list[str]:
        return [value or "" for value in self._call("HMGET", record, *names)]

    def field(self, record: str, name: str) -> str:
        return self.fields(record, name)[0]

    def field_count(self, record: str) -> int:
        return int(self._call("HLEN", record))

    def members(self, set: str) -> frozenset[str]:
        return frozenset(self._call("SMEMBERS", set))

    def items(self, list_key: str) -> list[str]:
        return list(self._call("LRANGE", list_key, 0, -1))

    def item(self, list: str, index: int) -> str:
        return self._call("LINDEX", list, index) or ""

    def length(self, list: str) -> int:
        return int(self._call("LLEN", list))

    def size(self, schedule: str) -> int:
        return int(self._call("ZCARD", schedule))

    def due(self, schedule: str, limit: int = 500) -> list[str]:
        return list(self.run("due", key=schedule, limit=limit))

    def lease_due(self, schedule: str, held: list[str], seconds: float) -> list[str]:
        """The members that are due. They, and those `held`, next come due `seconds` from now."""
        return list(self.run("lease_due", key=schedule, held=held, lease=round(seconds * 1000)))

    def release(self, schedule: str, held: list[str]) -> None:
        """Makes leased members due again."""
        self.apply(Update(tuple(("ZADD", schedule, "XX", "0", member) for member in held)))

    def listed(self, listing: str, but_newest: int = 0) -> list[str]:
        """Ids, oldest first."""
        return list(self._call("ZRANGE", keys.LISTING + listing, 0, -but_newest - 1))

    def page(self, listing: str, limit: int, after: str | None) -> tuple[list[str], str | None]:
        """Ids, newest first, and the id that the next page comes after."""
        start = f"({after}" if after else "+"
        ids = self._call(
            "ZREVRANGEBYLEX", keys.LISTING + listing, start, "-", "LIMIT", 0, limit + 1
        )
        return ids[:limit], ids[limit - 1] if len(ids) > limit else None

    async def endings(self) -> AsyncIterator[str]:
        """The id of each piece of work as it ends, until the connection breaks."""
        options: dict[str, Any] = {
            **parse_url(self._url),
            "protocol": 2,
            "socket_timeout": None,
            "decode_responses": True,
        }
        redis = aio.Redis.from_pool(aio.ConnectionPool(**options))
        with suppress(exceptions.RedisError, OSError):
            async with redis, redis.pubsub(ignore_subscribe_messages=True) as subscription:
                await subscription.subscribe(keys.ENDED)
                async for message in subscription.listen():
                    yield message["data"]

    def check_rights(self) -> None:
        """Until it has passed once, since its calls show as errors in Redis's statistics."""
        if not self._has_rights and (denied := self._denied(rights.ELSEWHERE + rights.IN_SCRIPTS)):
            raise SetupError(
                f"The user in RELIEF_REDIS_URL may not call {', '.join(denied[:5])}. "
                "Give it the ACL rules: ~relief:* &relief:* +@all"
            )
        self._has_rights = True

    def may_announce(self) -> bool:
        return not self._denied([f"PUBLISH {keys.ENDED} -"])

    def _denied(self, calls: list[str]) -> list[str]:
        key = f"{keys.PROBE}:{secrets.token_hex(8)}"
        with _own_errors(), self._redis.pipeline(transaction=False) as pipeline:
            for call in calls:
                pipeline.execute_command(*call.replace("@", key).split())
            replies = zip(calls, pipeline.execute(raise_on_error=False), strict=True)
        return [
            call.split()[0]
            for call, reply in replies
            if isinstance(reply, exceptions.NoPermissionError)
        ]

    def check_format(self) -> None:
        """Upgrades an older format. It writes, so it also shows whether Redis takes writes."""
        if self._call("GET", keys.FORMAT) == "1":
            self.run("upgrade", upgrading=True)
        self._call("SETNX", keys.FORMAT, FORMAT_VERSION)
        if (found := self._call("GET", keys.FORMAT)) != FORMAT_VERSION:
            raise SetupError(
                f"The stored data has format {found}, and this release reads up to format "
                f"{FORMAT_VERSION}. Run the release that wrote it, or use an empty Redis."
            )

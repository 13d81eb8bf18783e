"""The Redis connection, and the atomic steps that are run on it."""

import json
import secrets
import time
from dataclasses import dataclass
from importlib.resources import files
from typing import Any, TypeAlias

from redis import Redis, exceptions
from redis.backoff import NoBackoff
from redis.retry import Retry

from relief_worker.errors import SetupError
from relief_worker.store import keys

FORMAT_VERSION = "1"
TIMEOUT_SECONDS = 3
# The errors that pass by themselves, unlike a command that Redis will always refuse.
OUTAGES = (
    exceptions.ConnectionError,
    exceptions.TimeoutError,
    exceptions.OutOfMemoryError,
    exceptions.ReadOnlyError,
)

Command: TypeAlias = tuple[str, ...]


@dataclass(frozen=True)
class Step:
    """Redis commands that ride on a change of state: all of it happens, or none.

    `requires` lists (hash key, field, value), where "" stands for an absent field. If one does not
    hold, nothing is written and `Stale` is raised.
    """

    writes: tuple[Command, ...] = ()
    requires: tuple[tuple[str, str, str], ...] = ()

    def __add__(self, other: "Step") -> "Step":
        return Step(self.writes + other.writes, self.requires + other.requires)


NOTHING = Step()


class Stale(Exception):
    """What a `Step` requires no longer holds."""


def write(*command: str) -> Step:
    return Step((command,))


def new_id(kind: str) -> str:
    """Ids of one kind sort by age, so a list needs no other index."""
    return f"{kind}_{time.time_ns() // 1000:014x}{secrets.token_hex(6)}"


def enlist(listing: str, id: str) -> Step:
    return write("ZADD", keys.LISTING + listing, "0", id)


def delist(listing: str, id: str) -> Step:
    return write("ZREM", keys.LISTING + listing, id)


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
    prelude = names + sources.pop("prelude")
    return {name: prelude + source for name, source in sources.items()}


class Database:
    def __init__(self, url: str) -> None:
        # No retries: a request should hear at once that Redis is down, and workers have their own.
        # redis-py types every reply as "a value or an awaitable", so the client is left untyped.
        self.redis: Any = Redis.from_url(
            url,
            decode_responses=True,
            protocol=2,
            socket_timeout=TIMEOUT_SECONDS,
            socket_connect_timeout=TIMEOUT_SECONDS,
            retry=Retry(NoBackoff(), 0),
        )
        self._scripts = {name: self.redis.register_script(lua) for name, lua in _scripts().items()}

    def run(self, script: str, step: Step = NOTHING, **arguments: object) -> Any:
        """Runs lua/`script`.lua, which sees `arguments` and `step` in its table `args`."""
        reply = self._scripts[script](args=[json.dumps({**arguments, **vars(step)})])
        if reply == "stale":
            raise Stale
        return reply

    def apply(self, step: Step) -> None:
        self.run("apply", step)

    def schedule(self, key: str, member: str, seconds: float) -> None:
        """Puts `member` in a sorted set, due `seconds` from now."""
        self.run("schedule", key=key, member=member, delay=round(seconds * 1000))

    def due(self, key: str, limit: int = 500) -> list[str]:
        """The members of a sorted set whose time has come."""
        return list(self.run("due", key=key, limit=limit))

    def page(self, listing: str, limit: int, after: str | None) -> tuple[list[str], str | None]:
        """Ids, newest first, and the id that the next page comes after."""
        start = f"({after}" if after else "+"
        ids = self.redis.zrevrangebylex(keys.LISTING + listing, start, "-", 0, limit + 1)
        return ids[:limit], ids[limit - 1] if len(ids) > limit else None

    def check_format(self) -> None:
        found = self.redis.get(keys.FORMAT)
        if found is None:
            self.redis.set(keys.FORMAT, FORMAT_VERSION, nx=True)
        elif found != FORMAT_VERSION:
            raise SetupError(
                f"The stored data has format {found}, and this release reads format "
                f"{FORMAT_VERSION}. Run the release that wrote it, or use an empty Redis."
            )

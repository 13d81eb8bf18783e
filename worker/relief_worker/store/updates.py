"""Writes, as values. Added together they make one `Update`, which happens wholly or not at all.

A key of `keys` names a record of fields, a set, a list, or a schedule of members by time.
"""

from dataclasses import dataclass
from datetime import datetime

from relief_worker.store import clock, keys


@dataclass(frozen=True)
class Update:
    writes: tuple[tuple[str, ...], ...] = ()
    requires: tuple[tuple[str, str, str], ...] = ()
    files: tuple[tuple[str, str, str], ...] = ()  # name, size and checksum of each that it keeps
    quotas: tuple[tuple[str, int], ...] = ()  # a tenant, and the bytes that it may then have

    def __add__(self, other: "Update") -> "Update":
        return Update(**{name: part + vars(other)[name] for name, part in vars(self).items()})


NOTHING = Update()


class Stale(Exception):
    """What an update expects no longer holds, so nothing was written."""


def _write(*command: object) -> Update:
    return Update((tuple(map(str, command)),))


def expect(record: str, /, **fields: object) -> Update:
    """A condition on the whole update. "" stands for an absent field."""
    return Update(requires=tuple((record, name, str(value)) for name, value in fields.items()))


def put(record: str, /, **fields: object) -> Update:
    return _write("HSET", record, *(part for field in fields.items() for part in field))


def unset(record: str, *fields: str) -> Update:
    return _write("HDEL", record, *fields)


def increase(record: str, field: str, by: int = 1) -> Update:
    return _write("HINCRBY", record, field, by)


def include(set: str, *members: str) -> Update:
    return Update(tuple(("SADD", set, member) for member in members))


def exclude(set: str, member: str) -> Update:
    return _write("SREM", set, member)


def append(list: str, item: str) -> Update:
    return _write("RPUSH", list, item)


def remove(list: str, item: str) -> Update:
    return _write("LREM", list, 1, item)


def remove_first(list: str, count: int) -> Update:
    return _write("LTRIM", list, count, -1)


def schedule(key: str, member: str, at: datetime | None = None) -> Update:
    """Without a time, it is due at once."""
    return _write("ZADD", key, clock.to_stored(at) if at else 0, member)


def unschedule(key: str, member: str) -> Update:
    return _write("ZREM", key, member)


def enlist(listing: str, id: str) -> Update:
    return schedule(keys.LISTING + listing, id)


def delist(listing: str, id: str) -> Update:
    return unschedule(keys.LISTING + listing, id)


def erase(*whole_keys: str) -> Update:
    return _write("DEL", *whole_keys)


def discard(*files: str) -> Update:
    """Hands files or folders to the sweep."""
    return sum((schedule(keys.GARBAGE, file) for file in files), NOTHING)

"""The time by Redis's clock, which is the one that everything due goes by."""

from datetime import UTC, datetime

from relief_worker.store.backend import Backend


def now(backend: Backend) -> datetime:
    seconds, microseconds = backend.database.redis.time()
    return datetime.fromtimestamp(seconds, UTC).replace(microsecond=microseconds // 1000 * 1000)


def to_stored(time: datetime) -> str:
    return str(round(time.timestamp() * 1000))


def from_stored(milliseconds: str) -> datetime:
    return datetime.fromtimestamp(int(milliseconds) / 1000, UTC)

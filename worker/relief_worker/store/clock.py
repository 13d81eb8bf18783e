"""Times as they are stored: in milliseconds."""

from datetime import UTC, datetime


def to_stored(time: datetime) -> str:
    return str(round(time.timestamp() * 1000))


def from_stored(milliseconds: str | int) -> datetime:
    return datetime.fromtimestamp(int(milliseconds) / 1000, UTC)

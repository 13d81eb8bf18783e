"""Refusals that are not about the input itself. Each message names the cause and the cure."""


class NotFound(Exception):
    """No such object, or it is another tenant's."""

    @classmethod
    def of(cls, kind: str, id: str) -> "NotFound":
        return cls(f"There is no {kind} '{id}'. Check the id: it may have been deleted or expired.")


class Conflict(Exception):
    """The object is not in a state that allows this."""


class TooBusy(Exception):
    """The tenant has as much unfinished work as it may."""


class DiskFull(Exception):
    """There is no room for another file."""


class StorageDown(Exception):
    """The object store does not answer."""


class SetupError(Exception):
    """A role cannot start as it is configured."""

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


class OverQuota(DiskFull):
    """The tenant stores as much as it may."""

    @classmethod
    def of(cls, quota: int, uploading: int = 0) -> "OverQuota":
        uploads = f", with {uploading / 1e6:,.1f} MB of uploads in progress" if uploading else ""
        return cls(
            f"This would take you past your {quota / 1e6:,.1f} MB of storage "
            f"(RELIEF_MAX_STORED_BYTES){uploads}. Delete datasets, jobs or monitors. "
            "GET /v1/usage shows what you store."
        )


class Damaged(Conflict):
    """A stored file is not as it was written."""

    @classmethod
    def of(cls, file: str, how: str = "damaged") -> "Damaged":
        owner = file.partition("/")[0]
        cure = f"delete '{owner}' and make it again"
        if owner.startswith("monitor_"):  # whose history would go with it
            cure = "discard the monitor's batches or replace its baseline, whichever it belongs to"
        return cls(f"The stored file '{file}' is {how}. Restore it from a backup, or {cure}.")


class Unavailable(Exception):
    """The store cannot be used now."""


class StorageDown(Unavailable):
    """The object store does not answer."""


class DatabaseDown(Unavailable):
    """An outage of Redis, which passes by itself, unlike a command that it will always refuse."""


class DatabaseFull(DatabaseDown):
    """Redis has no memory left for new data."""


class SetupError(Exception):
    """A role cannot start as it is configured."""

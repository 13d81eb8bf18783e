"""The connections that one process holds."""

from obstore.exceptions import BaseError

from relief_worker.errors import DiskFull, SetupError, Unavailable
from relief_worker.logs import log
from relief_worker.settings import Settings
from relief_worker.store.broker import Broker
from relief_worker.store.database import Database
from relief_worker.store.files import Files
from relief_worker.store.work import WorkStore


class Backend:
    """Connects on first use, and again after a fork or an outage."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings.redis_address)
        self.broker = Broker(settings.redis_address)
        self.files = Files(settings, self.database)
        self.work = WorkStore(settings, self.database, self.files, self.broker)


def connect(settings: Settings) -> Backend:
    """A role's backend, checked at its start. Redis may come up later than the role."""
    try:
        backend = Backend(settings)
        # No request to S3 here: its client's threads would not survive the worker's fork.
        backend.files.bucket.tidy()
        backend.files.check_room()
    except (OSError, TypeError, ValueError, BaseError) as error:
        raise SetupError(
            "RELIEF_REDIS_URL, RELIEF_STORAGE_URL or RELIEF_DATA_DIR cannot be used: "
            f"{getattr(error, 'strerror', None) or type(error).__name__}."
        ) from None
    except DiskFull as error:
        log.warning(str(error))
    try:
        backend.database.check_rights()
        backend.database.check_format()
        if not backend.database.may_announce():
            log.warning(
                "The user in RELIEF_REDIS_URL has no right to the channel relief:ended, so ?wait= "
                "answers up to a second late. Give it the ACL rule &relief:*"
            )
    except Unavailable as error:
        log.warning(str(error))
    return backend

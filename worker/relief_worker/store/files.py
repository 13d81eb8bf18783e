"""Files that Redis refers to, written so that no crash can leak one.

A file is listed as garbage before it is written, and taken off that list by the same atomic update
that first refers to it. Its name starts with the id of its owner, whose deletion takes it along.
That update also enters its size and checksum in the owner's ledger, and every read verifies them.
"""

import shutil
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cached_property, lru_cache, partial
from pathlib import Path
from threading import Lock

from relief_core.data.table import Table
from relief_worker.errors import Damaged, DiskFull, OverQuota, Unavailable
from relief_worker.settings import Settings
from relief_worker.store import keys, updates
from relief_worker.store.buckets import Bucket, open_bucket
from relief_worker.store.database import Database
from relief_worker.store.scratch import delete_abandoned, temporary_folder
from relief_worker.store.tables import load_table, save_table
from relief_worker.store.updates import NOTHING, Stale, Update

ABANDONED_SECONDS = 6 * 3600
INLINE_BYTES = 32 * 2**10
CACHED_TABLE_BYTES = 8 * 2**20
_FILE_MARK = "@"


# Only small tables are kept open: an open table holds on to its disk space after it is deleted.
@lru_cache(maxsize=16)
def _load_small_table(path: Path, inode: int) -> Table:
    """A file that was fetched again or restored has another inode."""
    return load_table(path)


def _ledger(name: str) -> str:
    return keys.FILES + name.partition("/")[0]


def _digest(path: Path) -> tuple[str, str]:
    """Its size and CRC-32. It is not mapped, as a map of a shrinking file kills its reader."""
    size = checksum = 0
    with path.open("rb", buffering=0) as file:
        while chunk := file.read(2**20):
            size, checksum = size + len(chunk), zlib.crc32(chunk, checksum)
    return str(size), f"{checksum:08x}"


class Files:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings = settings
        self._database = database
        self._scratch = settings.data_dir / "scratch"
        self._scratch.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._uploading, self._counting = Counter[str](), Lock()

    @cached_property
    def bucket(self) -> Bucket:
        return open_bucket(self._settings, self._scratch)

    def check_room(self, needed: int = 0) -> None:
        if shutil.disk_usage(self._scratch).free - needed < self._settings.min_free_bytes:
            raise DiskFull("The disk is full. Delete datasets or jobs, or give it more room.")

    def stored_bytes(self, tenant: str) -> int:
        return int(self._database.field(keys.USAGE, tenant) or 0)

    def quota(self) -> int | None:
        """By default, several tenants get equal shares of the room that storage has for them."""
        tenants = len(set(self._settings.tenants_by_key.values()))
        if self._settings.max_stored_bytes or tenants < 2:
            return self._settings.max_stored_bytes
        if (free := self.bucket.free_bytes()) is None:
            return None
        used = sum(map(int, self._database.record(keys.USAGE).values()))
        return max(free + used - self._settings.min_free_bytes, 0) // tenants

    def within_quota(self, tenant: str) -> Update:
        """Makes an update raise `OverQuota` if, with its files, the tenant would store too much."""
        quota = self.quota()
        return NOTHING if quota is None else Update(quotas=((tenant, quota),))

    @contextmanager
    def uploading(self, tenant: str) -> Iterator[Callable[[int], None]]:
        """Yields a function that reserves an upload's size in the quota, or raises `OverQuota`.

        Uploads fill this host's disk and end with this process, so it counts them, and not Redis.
        """
        reserved = 0

        def reserve(size: int) -> None:
            nonlocal reserved
            if size <= reserved or (quota := self.quota()) is None:
                return
            stored = self.stored_bytes(tenant)
            with self._counting:
                total = self._uploading[tenant] - reserved + size
                if stored + total > quota:
                    raise OverQuota.of(quota, total)
                self._uploading[tenant], reserved = total, size

        try:
            yield reserve
        finally:
            with self._counting:
                self._uploading[tenant] -= reserved

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A local folder that is deleted afterwards."""
        self.check_room()
        with temporary_folder(self._scratch) as folder:
            yield folder

    def put(self, name: str, source: Path) -> Update:
        """Moves a file into storage. It stays only if the returned update is applied."""
        abandoned = self._database.now() + timedelta(seconds=ABANDONED_SECONDS)
        self._database.apply(updates.schedule(keys.GARBAGE, name, abandoned))
        entry = Update(files=((name, *_digest(source)),))
        self.bucket.put(name, source)
        return updates.unschedule(keys.GARBAGE, name) + entry

    def write(self, name: str, fill: Callable[[Path], object]) -> Update:
        """`put` for the file that `fill` makes."""
        with self.scratch() as folder:
            fill(file := folder / Path(name).name)
            return self.put(name, file)

    def put_table(self, name: str, table: Table) -> Update:
        return self.write(name, partial(save_table, table))

    def put_document(self, name: str, json: bytes) -> tuple[str, Update]:
        """What Redis should hold for `json`: itself or, as big values stall Redis, a reference."""
        if len(json) <= INLINE_BYTES:
            return json.decode(), NOTHING
        return _FILE_MARK + name, self.write(name, lambda path: path.write_bytes(json))

    def path(self, name: str) -> Path:
        """A local path to a file that is as it was written."""
        entry = tuple(self._entry(name).split())
        try:
            path = self.bucket.path(name)
            if entry and _digest(path) != entry and _digest(self.bucket.refetch(name)) != entry:
                raise Damaged.of(name)
        except FileNotFoundError:
            if self._entry(name):  # so it was not deleted meanwhile
                raise Damaged.of(name, "missing from this role's RELIEF_STORAGE_URL") from None
            raise
        return path

    def _entry(self, name: str) -> str:
        return self._database.field(_ledger(name), name)

    def document(self, value: str) -> bytes:
        if value.startswith(_FILE_MARK):
            return self.path(value.removeprefix(_FILE_MARK)).read_bytes()
        return value.encode()

    def table(self, name: str) -> Table:
        path = self.path(name)
        small = path.stat().st_size <= CACHED_TABLE_BYTES
        return _load_small_table(path, path.stat().st_ino) if small else load_table(path)

    def discard(self, name: str) -> None:
        """Deletes a file or folder that is listed as garbage, or leaves that to the sweep."""
        with suppress(Unavailable):
            self._delete(name)

    def _delete(self, name: str) -> None:
        self._database.run("forget_files", name=name)
        self.bucket.delete(name)
        self._database.apply(updates.unschedule(keys.GARBAGE, name))

    def apply(self, update: Update) -> None:
        """Applies an update or, if it is refused, deletes the files that it would have kept."""
        try:
            self._database.apply(update)
        except (Stale, OverQuota):
            self.abandon(update)
            raise

    def abandon(self, update: Update) -> None:
        """Deletes the files that `update` would have kept, once it is certain not to run."""
        for name, *_ in update.files:
            self.discard(name)

    def collect_garbage(self) -> None:
        for name in self._database.due(keys.GARBAGE):
            self._delete(name)

    def tidy(self) -> None:
        """Frees this host's disk of what killed processes and the cache have left."""
        delete_abandoned(self._scratch)
        self.bucket.tidy()

    def record_old_files(self) -> None:
        """Enters the files of format 1 in the ledgers. Until then they are read unverified."""
        if not self._database.field(keys.UPGRADE, "files"):
            return
        for name in self.bucket.names():
            with suppress(FileNotFoundError, Stale):
                if not self._entry(name):
                    entry = Update(files=((name, *_digest(path := self.bucket.path(name))),))
                    self._database.apply(updates.expect(_ledger(name), **{name: ""}) + entry)
                    if not path.exists():  # deleted meanwhile
                        self._database.run("forget_files", name=name)
        self._database.apply(updates.unset(keys.UPGRADE, "files"))

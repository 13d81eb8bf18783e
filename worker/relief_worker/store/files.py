"""Files that Redis refers to, written so that no crash can leak one.

A file is listed as garbage before it is written, and taken off that list by the same atomic update
that first refers to it. Its name starts with the id of its owner, whose deletion takes it along.
"""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cached_property, lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from relief_core.data.table import Table
from relief_worker.errors import DiskFull, Unavailable
from relief_worker.settings import Settings
from relief_worker.store import keys, updates
from relief_worker.store.buckets import Bucket, open_bucket
from relief_worker.store.database import Database
from relief_worker.store.tables import load_table, save_table
from relief_worker.store.updates import NOTHING, Stale, Update

ABANDONED_SECONDS = 6 * 3600
INLINE_BYTES = 32 * 2**10
CACHED_TABLE_BYTES = 8 * 2**20
_FILE_MARK = "@"

# Only small tables are kept open: an open table holds on to its disk space after it is deleted.
_load_small_table = lru_cache(maxsize=16)(load_table)


class Files:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings = settings
        self._database = database
        self._scratch = settings.data_dir / "scratch"
        self._scratch.mkdir(mode=0o700, parents=True, exist_ok=True)

    @cached_property
    def bucket(self) -> Bucket:
        return open_bucket(self._settings, self._scratch)

    def check_room(self, needed: int = 0) -> None:
        if shutil.disk_usage(self._scratch).free - needed < self._settings.min_free_bytes:
            raise DiskFull("The disk is full. Delete datasets or jobs, or give it more room.")

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A local folder that is deleted afterwards."""
        self.check_room()
        with TemporaryDirectory(dir=self._scratch) as folder:
            yield Path(folder)

    def put(self, name: str, source: Path) -> Update:
        """Moves a file into storage. It stays only if the returned update is applied."""
        abandoned = self._database.now() + timedelta(seconds=ABANDONED_SECONDS)
        self._database.apply(updates.schedule(keys.GARBAGE, name, abandoned))
        self.bucket.put(name, source)
        return updates.unschedule(keys.GARBAGE, name)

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
        return self.bucket.path(name)

    def document(self, value: str) -> bytes:
        if value.startswith(_FILE_MARK):
            return self.path(value.removeprefix(_FILE_MARK)).read_bytes()
        return value.encode()

    def table(self, name: str) -> Table:
        path = self.path(name)
        small = path.stat().st_size <= CACHED_TABLE_BYTES
        return _load_small_table(path) if small else load_table(path)

    def discard(self, name: str) -> None:
        """Deletes a file or folder that is listed as garbage, or leaves that to the sweep."""
        with suppress(Unavailable):
            self._delete(name)

    def _delete(self, name: str) -> None:
        self.bucket.delete(name)
        self._database.apply(updates.unschedule(keys.GARBAGE, name))

    def apply(self, update: Update) -> None:
        """Applies an update or, if it is stale, deletes the files that it would have kept."""
        try:
            self._database.apply(update)
        except Stale:
            self.abandon(update)
            raise

    def abandon(self, update: Update) -> None:
        """Deletes the files that `update` would have kept, once it is certain not to run."""
        for command in update.writes:
            if command[:2] == ("ZREM", keys.GARBAGE):
                self.discard(command[2])

    def collect_garbage(self) -> None:
        for name in self._database.due(keys.GARBAGE):
            self._delete(name)

    def tidy(self) -> None:
        """Frees this host's disk of what killed processes and the cache have left."""
        for folder in os.scandir(self._scratch):
            if time.time() - folder.stat().st_mtime > ABANDONED_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)
        self.bucket.tidy()

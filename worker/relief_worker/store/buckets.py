"""Where files lie: a local folder, or an S3 bucket with a local cache.

A name is written once and means nothing until Redis refers to it. So a half-written file is never
read, and a cached copy is never out of date.
"""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Protocol
from urllib.parse import unquote, urlsplit

from obstore.exceptions import BaseError, PermissionDeniedError
from obstore.store import S3Store

from relief_worker.errors import StorageDown
from relief_worker.settings import Settings
from relief_worker.store.scratch import temporary_folder

CACHE_IDLE_SECONDS = 3600


class Bucket(Protocol):
    def put(self, name: str, source: Path) -> None:
        """Moves `source` in, durably."""

    def path(self, name: str) -> Path:
        """A local path to read the file from. Raises FileNotFoundError."""

    def refetch(self, name: str) -> Path:
        """`path`, after replacing a local copy."""

    def names(self) -> list[str]: ...

    def free_bytes(self) -> int | None: ...

    def delete(self, name: str) -> None:
        """Deletes a file, or a folder with all that is in it."""

    def probe(self) -> None:
        """Raises StorageDown if files cannot be reached."""

    def tidy(self) -> None:
        """Frees local disk that is not needed."""


def open_bucket(settings: Settings, scratch: Path) -> Bucket:
    url = settings.storage_url
    if url is None:
        return LocalBucket(settings.data_dir / "files")
    if url.startswith("file://"):
        return LocalBucket(Path(unquote(urlsplit(url).path)))
    return S3Bucket(url, LocalBucket(settings.data_dir / "cache"), settings.cache_bytes, scratch)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class LocalBucket:
    """Renames files into place. obstore's local store would copy them, and does not fsync."""

    def __init__(self, root: Path) -> None:
        self.root = root
        root.mkdir(mode=0o700, parents=True, exist_ok=True)

    def put(self, name: str, source: Path) -> None:
        target = self.root / name
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(source, target)
        for part in (Path(name), *Path(name).parents):
            _sync(self.root / part)

    def path(self, name: str) -> Path:
        (self.root / name).stat()
        return self.root / name

    def refetch(self, name: str) -> Path:
        return self.path(name)

    def names(self) -> list[str]:
        paths = (Path(folder, file) for folder, _, files in os.walk(self.root) for file in files)
        return [str(path.relative_to(self.root)) for path in paths]

    def free_bytes(self) -> int | None:
        return shutil.disk_usage(self.root).free

    def delete(self, name: str) -> None:
        target = self.root / name
        with suppress(FileNotFoundError):
            if target.is_dir():
                shutil.rmtree(target)
            else:
                target.unlink()
        for folder in Path(name).parents[:-1]:
            with suppress(OSError):  # other files are still in it
                (self.root / folder).rmdir()

    def probe(self) -> None:
        if not os.access(self.root, os.W_OK):
            raise StorageDown("The storage folder cannot be written to. Check its permissions.")

    def tidy(self) -> None:
        """Everything here is needed."""


@contextmanager
def _reaching_s3() -> Iterator[None]:
    try:
        yield
    except (BaseError, FileNotFoundError) as error:
        if "NoSuchBucket" in str(error):
            raise StorageDown(
                "Object storage has no bucket of the name in RELIEF_STORAGE_URL. Create it, or "
                "correct the name."
            ) from error
        if isinstance(error, FileNotFoundError):
            raise
        raise StorageDown(
            "Object storage does not answer, or refuses this service. "
            "Check RELIEF_STORAGE_URL and the AWS_* variables."
        ) from error


def _s3_store(url: str, silence_seconds: float, retries: int) -> S3Store:
    return S3Store.from_url(
        url,
        client_options={
            "timeout": timedelta(minutes=30),
            "read_timeout": timedelta(seconds=silence_seconds),
            # These options displace AWS_ALLOW_HTTP. Plain HTTP still needs an http:// endpoint.
            "allow_http": True,
        },
        retry_config={"max_retries": retries, "retry_timeout": timedelta(seconds=5)},
    )


class S3Bucket:
    """Credentials and the endpoint come from the usual AWS_* variables."""

    def __init__(self, url: str, cache: LocalBucket, cache_bytes: int, scratch: Path) -> None:
        self._store = _s3_store(url, silence_seconds=60, retries=2)
        self._impatient = _s3_store(url, silence_seconds=3, retries=0)
        self._cache = cache
        self._cache_bytes = cache_bytes
        self._scratch = scratch

    def put(self, name: str, source: Path) -> None:
        with _reaching_s3():
            try:
                self._store.put(name, source)
            except PermissionDeniedError:
                # Some servers refuse a write to a missing bucket, and say why only to a listing.
                self.probe()
                raise
        self._cache.put(name, source)

    def path(self, name: str) -> Path:
        try:
            os.utime(self._cache.root / name)
        except FileNotFoundError:
            self.refetch(name)
        return self._cache.root / name

    def refetch(self, name: str) -> Path:
        with temporary_folder(self._scratch) as folder, _reaching_s3():
            copy = Path(folder, "download")
            with copy.open("wb") as file:
                file.writelines(self._store.get(name).stream())
                file.flush()
                os.fsync(file.fileno())
            self._cache.put(name, copy)
        return self._cache.root / name

    def names(self) -> list[str]:
        with _reaching_s3():
            return [found["path"] for found in self._store.list().collect()]

    def free_bytes(self) -> int | None:
        return None

    def delete(self, name: str) -> None:
        with _reaching_s3():
            inside = [found["path"] for batch in self._store.list(name) for found in batch]
            self._store.delete([name, *inside])
        self._cache.delete(name)

    def probe(self) -> None:
        with _reaching_s3():
            self._impatient.list("probe").collect()

    def tidy(self) -> None:
        """Drops the least recently used copies, and idle ones, whose original may be deleted."""
        root = self._cache.root
        copies, kept = [], 0
        with suppress(FileNotFoundError):  # another role on this host is tidying too
            copies = [(path.stat(), path) for path in root.rglob("*") if path.is_file()]
        for status, path in sorted(copies, key=lambda copy: -copy[0].st_mtime):
            kept += status.st_size
            idle = time.time() - status.st_mtime
            # A copy that was just asked for is about to be opened.
            if idle > CACHE_IDLE_SECONDS or (kept > self._cache_bytes and idle > 60):
                self._cache.delete(str(path.relative_to(root)))

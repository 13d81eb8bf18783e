"""Fetches a check's source before a worker spends a slot on it."""

import re
import secrets
from asyncio import to_thread
from contextlib import suppress
from pathlib import Path

import httpx

from relief_core.errors import InputError
from relief_worker.errors import DiskFull
from relief_worker.execution import outbound
from relief_worker.execution.attempts import Attempt, Postponed
from relief_worker.execution.dispatcher import Errands, Lanes
from relief_worker.monitors import checks, records
from relief_worker.store import keys
from relief_worker.store.backend import Backend
from relief_worker.store.database import Stale, Step, write

CHUNK_BYTES = 2**20
NO_SOURCE = "-"


def downloaded(attempt: Attempt) -> Path | None:
    """The file that was fetched for a check. None if the monitor no longer has a source."""
    backend, key = attempt.backend, keys.WORK + attempt.work.id
    file, error = backend.database.redis.hmget(key, "source", "source_error")
    if error:
        raise InputError(f"The source could not be fetched. {error}")
    if file is None:
        _set_aside(attempt)
        raise Postponed
    return None if file == NO_SOURCE else backend.files.bucket.path(file)


def _set_aside(attempt: Attempt) -> None:
    """Otherwise many checks of one slow source would crowd the queue by trying every second."""
    key = keys.WORK + attempt.work.id
    awaited = Step(requires=((key, "source", ""), (key, "source_error", "")))
    attempt.release()
    with suppress(Stale):
        attempt.backend.database.apply(awaited + _sent_at(attempt.work.id, "-1"))


def _sent_at(id: str, time: str) -> Step:
    """The sweep sends a message for queued work with a time of 0, and none with a time below."""
    return write("ZADD", keys.QUEUED + "short", "XX", time, id)


async def download(backend: Backend, lanes: Lanes, id: str) -> Step:
    key = keys.WORK + id
    awaited = ((key, "kind", checks.KIND), (key, "finished_at", ""), (key, "source", ""))
    step = Step(requires=awaited) + write("ZREM", keys.DOWNLOADS, id) + _sent_at(id, "0")
    url = await to_thread(_url, backend, id)
    if url is None:
        return step + write("HSET", key, "source", NO_SOURCE)
    # Only the extension, which hints at the format, is taken from a URL that may hold a token.
    extension = re.findall(r"(?:\.[A-Za-z0-9]{1,8}){0,2}$", httpx.URL(url).path)[0]
    name = f"{checks.download_folder(id)}/{secrets.token_hex(8)}{extension}"
    try:
        outbound.check_allowed(backend.settings, url, "source_url")
        async with lanes.to(url):
            with backend.files.scratch() as folder:
                await _fetch(backend, url, folder / "source")
                keep = await to_thread(backend.files.put, name, folder / "source")
    except (InputError, DiskFull, outbound.Unreachable) as error:
        return step + write("HSET", key, "source_error", str(error))
    except OSError as error:
        return step + write("HSET", key, "source_error", f"Saving it failed: {error.strerror}.")
    return step + keep + write("HSET", key, "source", name)


def _url(backend: Backend, check_id: str) -> str | None:
    work = backend.work.find(check_id)
    record = records.find(backend, checks.monitor_of(work)) if work else None
    return record.state.options.source_url if record else None


async def _fetch(backend: Backend, url: str, target: Path) -> None:
    """Saves the bytes as they come. The table reader unpacks gzip, within its own limit."""
    settings, headers = backend.settings, {"Accept-Encoding": "identity"}
    too_large = InputError(
        f"It is larger than the limit of {settings.max_upload_bytes:,} bytes "
        "(RELIEF_MAX_UPLOAD_BYTES). Export fewer rows."
    )
    async with outbound.call("GET", url, settings.source_seconds, headers) as response:
        if not response.is_success:
            raise InputError(outbound.refusal(response))
        if int(response.headers.get("content-length", 0)) > settings.max_upload_bytes:
            raise too_large
        with target.open("wb") as file:
            async for chunk in response.aiter_raw(CHUNK_BYTES):
                if file.tell() + len(chunk) > settings.max_upload_bytes:
                    raise too_large
                backend.files.check_room(len(chunk))
                await to_thread(file.write, chunk)


def _wake(backend: Backend, id: str) -> None:
    backend.broker.send("perform", id, "short")


DOWNLOADS = Errands(keys.DOWNLOADS, download, _wake)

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
from relief_worker.execution.dispatcher import CallLimits, Outbox
from relief_worker.monitors import checks, records
from relief_worker.store import keys, updates
from relief_worker.store.backend import Backend
from relief_worker.store.updates import Stale, Update
from relief_worker.store.work import parking

CHUNK_BYTES = 2**20
NO_SOURCE = "-"


def downloaded(attempt: Attempt) -> Path | None:
    """The file that was fetched for a check. None if the monitor no longer has a source."""
    backend, key = attempt.backend, keys.WORK + attempt.work.id
    file, error = backend.database.fields(key, "source", "source_error")
    if error:
        raise InputError(f"The source could not be fetched. {error}")
    if not file:
        _park(attempt)
        raise Postponed
    return None if file == NO_SOURCE else backend.files.path(file)


def _park(attempt: Attempt) -> None:
    """Otherwise many checks of one slow source would crowd the queue by trying every second."""
    key = keys.WORK + attempt.work.id
    awaited = updates.expect(key, source="", source_error="")
    attempt.release()
    with suppress(Stale):
        attempt.backend.database.apply(awaited + parking(attempt.work.id))


async def download(backend: Backend, limits: CallLimits, id: str) -> Update:
    key = keys.WORK + id
    awaited = updates.expect(key, kind=checks.KIND, finished_at="", source="")
    update = awaited + updates.unschedule(keys.DOWNLOADS, id) + parking(id, parked=False)
    url, headers = await to_thread(_source, backend, id)
    if url is None:
        return update + updates.put(key, source=NO_SOURCE)
    # Only the extension, which hints at the format, is taken from a URL that may hold a token.
    extension = re.findall(r"(?:\.[A-Za-z0-9]{1,8}){0,2}$", httpx.URL(url).path)[0]
    name = f"{checks.download_folder(id)}/{secrets.token_hex(8)}{extension}"
    try:
        outbound.check_allowed(backend.settings, url, "source_url")
        async with limits.to(url):
            with backend.files.scratch() as folder:
                await _fetch(backend, url, headers, folder / "source")
                keep = await to_thread(backend.files.put, name, folder / "source")
    except (InputError, DiskFull, outbound.Unreachable) as error:
        return update + updates.put(key, source_error=str(error))
    except OSError as error:
        return update + updates.put(key, source_error=f"Saving it failed: {error.strerror}.")
    return update + keep + updates.put(key, source=name)


def _source(backend: Backend, check_id: str) -> tuple[str | None, dict[str, str]]:
    work = backend.work.find(check_id)
    record = records.find(backend, checks.monitor_of(work)) if work else None
    if record is None:
        return None, {}
    return record.state.options.source_url, record.state.options.source_headers or {}


async def _fetch(backend: Backend, url: str, headers: dict[str, str], target: Path) -> None:
    """Saves the bytes as they come. The table reader unpacks gzip, within its own limit."""
    settings, headers = backend.settings, {**headers, "Accept-Encoding": "identity"}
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


DOWNLOADS = Outbox(
    keys.DOWNLOADS, download, lambda backend, id: backend.work.send_missing_messages()
)

"""The service, as the client commands call it. Its answers stay plain JSON: models load slowly."""

import re
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from math import inf
from pathlib import Path
from typing import Any, TypeAlias
from uuid import uuid4

import httpx
import typer
from rich.progress import Progress, TaskID

from relief_service.cli.terminal import Failure, progress_bars, tell

Json: TypeAlias = dict[str, Any]

POLL_SECONDS = 0.5
# Accepted work survives a restart of the service, so waiting for it does too.
OUTAGE_SECONDS = 60
# A proxy from the environment must not be handed tables that are meant for this machine.
NO_PROXY = {"all://localhost": None, "all://127.0.0.1": None, "all://[::1]": None}


class ServiceDown(Failure):
    """The service is away, perhaps only for a moment."""


class Remote:
    def __init__(self, http: httpx.Client, bars: Progress) -> None:
        self._http, self._bars = http, bars

    def get(self, path: str, **query: Any) -> Json:
        answer: Json = self.send("GET", path, params=query).json()
        return answer

    def post(self, path: str, **request: Any) -> Json:
        answer: Json = self.send("POST", path, **request).json()
        return answer

    def send(self, method: str, path: str, **request: Any) -> httpx.Response:
        with self._response(method, path, **request) as response:
            response.read()
        return response

    def save(self, path: str, file: Path, **query: Any) -> None:
        with self._response("GET", path, params=query) as response, file.open("wb") as output:
            output.writelines(response.iter_bytes())

    def every(self, path: str) -> Iterator[Json]:
        """The items of all pages of a list."""
        token: str | None = ""
        while token is not None:
            page = self.get(path, page_token=token)
            yield from page["items"]
            token = page["next_page_token"]

    @contextmanager
    def dataset(self, file: Path, fields: list[tuple[str, str]], keep: bool) -> Iterator[Json]:
        """Uploads a file and yields the dataset."""
        if not file.is_file():
            raise Failure(f"'{file}' is not a file. Give the path of a saved table.")
        with self._bar("Uploading") as bar, self._bars.open(file, "rb", task_id=bar) as table:
            parts = [(field, (None, value)) for field, value in fields]
            name = typer.format_filename(file.name)  # which need not be valid UTF-8
            dataset = self.post("/v1/datasets", files=[*parts, ("file", (name, table))])
        with self.deleting(dataset, keep):
            yield dataset

    @contextmanager
    def deleting(self, dataset: Json, keep: bool) -> Iterator[None]:
        """Datasets never expire, so they are deleted afterwards."""
        try:
            yield
        finally:
            if not keep:
                with suppress(Failure):
                    self.send("DELETE", f"/v1/datasets/{dataset['id']}")

    def run(self, noun: str, collection: str, body: Json | None, timeout: float | None) -> Json:
        """Starts work and returns it once it has succeeded. Work given up on is cancelled."""
        headers = {"Idempotency-Key": uuid4().hex}

        def start() -> str:
            return f"{collection}/{self.post(collection, json=body, headers=headers)['id']}"

        path = None
        try:
            path = start()
            return self._finish(noun, path, timeout)
        except KeyboardInterrupt:
            with suppress(Failure):
                # The same key finds the work even if the first answer never came.
                if self.post(f"{path or start()}/cancel")["status"] == "cancelled":
                    tell(f"The {noun} is cancelled.")
            raise

    def _finish(self, noun: str, path: str, timeout: float | None) -> Json:
        """Waits until the work at `path` has succeeded, and shows its progress meanwhile."""
        deadline = time.monotonic() + (inf if timeout is None else timeout)
        with self._bar("Queued") as bar:
            while (work := self._poll(path))["status"] in ("queued", "running"):
                if time.monotonic() > deadline:
                    self.post(f"{path}/cancel")
                    raise Failure(
                        f"The {noun} was still {work['status']} after {timeout:g} seconds. "
                        "Raise --timeout, or ask /readyz whether workers are running."
                    )
                label, left = work["status"].capitalize(), work["eta_seconds"]
                self._bars.update(bar, description=label, completed=work["progress"], left=left)
        if work["status"] == "cancelled":
            raise Failure(f"The {noun} was cancelled by another client.")
        if work["status"] == "failed":
            raise Failure(f"The {noun} failed. {work['error']}")
        return work

    @contextmanager
    def _bar(self, label: str) -> Iterator[TaskID]:
        bar = self._bars.add_task(label, total=1)
        try:
            yield bar
        finally:
            self._bars.remove_task(bar)
            self._bars.refresh()

    def _poll(self, path: str) -> Json:
        give_up = time.monotonic() + OUTAGE_SECONDS
        while time.monotonic() < give_up:
            with suppress(ServiceDown):
                return self.get(path, wait=POLL_SECONDS)
            time.sleep(POLL_SECONDS)
        return self.get(path)

    @contextmanager
    def _response(self, method: str, path: str, **request: Any) -> Iterator[httpx.Response]:
        try:
            with self._http.stream(method, path, **request) as response:
                if not response.is_success:
                    response.read()
                    raise self._refusal(response)
                yield response
        except httpx.TransportError as error:
            raise ServiceDown(
                f"No answer from {self._address} ({error}). "
                "Start it with `relief serve`, or set --url."
            ) from None

    def _refusal(self, response: httpx.Response) -> Failure:
        status = response.status_code
        kind = ServiceDown if status in (502, 503, 504) else Failure
        if status == 401:
            return Failure("The API key is missing or wrong. Set RELIEF_API_KEY, or give --key.")
        if response.headers.get("content-type") == "application/problem+json":
            return kind(response.json()["detail"])
        return kind(f"{self._address} answered {status}, and not as Relief does. Check --url.")

    @property
    def _address(self) -> str:
        return str(self._http.base_url.copy_with(userinfo=b"")).rstrip("/")


@contextmanager
def connect(url: str, key: str | None) -> Iterator[Remote]:
    key = (key or "").strip()
    if not re.fullmatch("[!-~]*", key):
        raise Failure("The API key holds a space or a character outside ASCII. Copy it again.")
    if not re.match("https?://", url, re.IGNORECASE):
        raise Failure("The service's URL must start with http:// or https://. Check --url.")
    # Being terminated, as by `timeout` or a CI runner, tidies up like Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    http = httpx.Client(
        base_url=url,
        headers={"Authorization": f"Bearer {key}"} if key else {},
        # The answer to an upload comes only once the whole table has been read.
        timeout=httpx.Timeout(900, connect=10),
        mounts=NO_PROXY,
    )
    with http, progress_bars() as bars:
        yield Remote(http, bars)

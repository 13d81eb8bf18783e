"""What each tenant of the mixed run does, over and over. Each notes what was accepted from it."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

import httpx

from tests.support.belongings import readings
from tests.support.calls import random_parquet

LINE_LENGTH = 1_000


@dataclass
class Tenant:
    client: httpx.Client
    small: dict[str, Any]
    jobs: list[str] = field(default_factory=list)

    def call(self, method: str, path: str, **request: Any) -> httpx.Response:
        """Retries through outages, under one idempotency key."""
        headers = {"Idempotency-Key": uuid4().hex}
        while True:
            with suppress(httpx.TransportError):
                response = self.client.request(method, path, headers=headers, **request)
                if response.status_code != 503:
                    return response.raise_for_status()
            time.sleep(0.1)

    def submit(self, body: dict[str, Any]) -> str:
        self.jobs.append(self.call("POST", "/v1/jobs", json=body).json()["id"])
        return f"/v1/jobs/{self.jobs[-1]}"

    def wait(self, path: str) -> Any:
        while not (work := self.call("GET", path, params={"wait": 60}).json())["finished_at"]:
            pass
        return work

    def listed(self, path: str) -> list[Any]:
        items, token = [], ""
        while token is not None:
            page = self.call("GET", path, params={"limit": 1000, "page_token": token}).json()
            items, token = items + page["items"], page["next_page_token"]
        return items

    def has_each_job_once(self) -> bool:
        for id in reversed(self.jobs):
            self.wait(f"/v1/jobs/{id}")
        found = sorted((job["id"], job["status"]) for job in self.listed("/v1/jobs"))
        return found == [(id, "succeeded") for id in sorted(self.jobs)]

    def keep_a_long_line(self) -> None:
        """Of small jobs."""
        if len(self.jobs) >= LINE_LENGTH:
            self.wait(f"/v1/jobs/{self.jobs[-LINE_LENGTH]}")
        self.submit(self.small)

    def upload_score_and_download(self) -> bool:
        rows = 30_000
        file = {"file": ("long.parquet", random_parquet(rows, 20))}
        dataset = self.call("POST", "/v1/datasets", files=file).json()["id"]
        job = self.submit({"dataset_id": dataset, "target": "y", "algorithm": {"name": "surf"}})
        self.wait(job)
        return self.call("GET", f"{job}/table").text.count("\n") == rows + 1

    def time_a_small_job(self) -> tuple[float, float]:
        start = time.perf_counter()
        self.wait(self.submit(self.small))
        return start, time.perf_counter()

    def push_and_check(self, monitor: str) -> int:
        """The rows that were pushed, less those that the check took."""
        batch = readings("heat", len(self.jobs))
        self.call("POST", f"{monitor}/batches", json={"data": batch})
        check = self.call("POST", f"{monitor}/checks").json()["id"]
        taken: int = self.wait(f"{monitor}/checks/{check}")["window_rows"] or 0
        time.sleep(1)
        return len(batch["rows"]) - taken

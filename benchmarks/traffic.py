"""The two ends of the service's traffic: clients, and a host that it calls."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import Any, Self

import httpx


def flood(url: str, body: object, mark: bytes, clients: int, count: int) -> tuple[float, int]:
    """Requests per second, and how many answers lack `mark`.

    The clients share the service's cores, so they use the lightest HTTP library.
    """
    address, content, turns = httpx.URL(url), json.dumps(body).encode(), iter(range(count))
    headers = {"Content-Type": "application/json"}

    def keep_asking(_: int) -> int:
        good = 0
        with closing(HTTPConnection(address.host, address.port, timeout=120)) as connection:
            for _ in turns:
                try:
                    connection.request("POST", address.raw_path.decode(), content, headers)
                    good += mark in connection.getresponse().read()
                except (OSError, HTTPException):
                    connection.close()
        return good

    start = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        good = sum(pool.map(keep_asking, range(clients)))
    return count / (time.perf_counter() - start), count - good


def submit_until_accepted(client: httpx.Client, body: object, key: int) -> str:
    """Retries under one idempotency key. The pause spreads the jobs over many kills."""
    while True:
        time.sleep(0.08)
        with suppress(httpx.TransportError):
            response = client.post("/v1/jobs", json=body, headers={"Idempotency-Key": str(key)})
            if response.status_code != 503:
                return str(response.raise_for_status().json()["id"])


class Receiver(ThreadingHTTPServer):
    """On loopback. Serves a table, with one more row each time, and notes when webhooks come."""

    def __init__(self, table: bytes) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}/table.csv"
        self.lines = table.splitlines(keepends=True)
        self.arrivals: list[tuple[float, str]] = []

    def __enter__(self) -> Self:
        Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *raised: object) -> None:
        self.shutdown()
        self.server_close()

    def arrival(self, id: str) -> float | None:
        return next((when for when, body in self.arrivals if id in body), None)


class _Handler(BaseHTTPRequestHandler):
    server: Receiver

    def do_GET(self) -> None:
        lines = self.server.lines
        lines.append(lines[len(lines) // 2])
        self._answer(b"".join(lines))

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.arrivals.append((time.time(), body.decode()))
        self._answer(b"")

    def _answer(self, content: bytes) -> None:
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: Any) -> None:
        """Quiet."""

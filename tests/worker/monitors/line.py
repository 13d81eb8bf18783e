"""Rows of a simulated line, and a local server that plays source and webhook receiver."""

import json
from collections import defaultdict
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

import numpy as np

COLUMNS = ["a", "b", "c", "d", "fault"]


def rows(seed, count=400, partner="b"):
    """The line fails when `a` and its partner disagree in sign."""
    values = np.random.default_rng(seed).normal(size=(count, 4)).round(4)
    fails = (values[:, 0] > 0) != (values[:, COLUMNS.index(partner)] > 0)
    labels = np.where(fails, "yes", "no").tolist()
    return [[*row, label] for row, label in zip(values.tolist(), labels, strict=True)]


def inline(table, columns=COLUMNS):
    return {"data": {"columns": columns, "rows": table}}


def as_csv(table, columns=COLUMNS):
    return "\n".join(",".join(map(str, row)) for row in [columns, *table]).encode() + b"\n"


class Site(ThreadingHTTPServer):
    """Answers a path from `answers`, where a function takes over the request, or else with 204."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.answers = {}
        self.requests = defaultdict(list)
        self.closing = Event()

    def __enter__(self):
        Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *raised):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def url(self, path, answer=None):
        if answer is not None:
            self.answers[path] = answer
        return f"http://{self.host}{path}"

    def events(self, path):
        return [json.loads(body) for _, body in self.requests[path]]


def drip(handler):
    """Sends a header that never ends, too often for any read to time out."""
    handler.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
    while not handler.server.closing.wait(0.1):
        handler.wfile.write(b"x")


def redirect_to(url):
    def redirect(handler):
        handler.send_response(307)
        handler.send_header("Location", url)
        handler.end_headers()

    return redirect


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.partition("?")[0]
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = self.server.answers.get(path, 204)
        self.server.requests[path].append((dict(self.headers), body))
        with suppress(ConnectionError):
            if callable(answer):
                return answer(self)
            status, content = (answer, b"") if isinstance(answer, int) else (200, answer)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(content)
        return None

    do_POST = do_GET

    def log_message(self, *arguments):
        pass

"""A loopback port that passes each new connection on to whichever port is its target now."""

import socket
from contextlib import suppress
from select import select
from socketserver import BaseRequestHandler, ThreadingTCPServer
from threading import Thread


class Forwarder(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), _Pipe)
        self.port, self.target = self.server_address[1], target
        Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *raised):
        self.shutdown()
        self.server_close()


class _Pipe(BaseRequestHandler):
    def handle(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.server.target)) as far:
            other = {self.request: far, far: self.request}
            while data := (end := select(list(other), [], [])[0][0]).recv(2**16):
                other[end].sendall(data)

"""A real S3-compatible server: SeaweedFS from conda-forge, on loopback only."""

import json
import socket
from contextlib import ExitStack, suppress
from pathlib import Path

from obstore.exceptions import BaseError
from obstore.store import S3Store

from relief_service.local import conda
from tests.support.processes import Process, environment

SEAWEEDFS_VERSION = "4.18"
ACCESS_KEY, SECRET_KEY = "dummy-access", "dummy-secret"
USER_KEY = "dummy-user"  # has the same secret, and cannot create a bucket
BUCKET = "relief"
PORTS = [
    f"{part}.port{protocol}"
    for part in ("master", "volume", "filer", "s3")
    for protocol in ("", ".grpc")
]


def free_ports(names):
    with ExitStack() as held:
        probes = {
            name: held.enter_context(socket.create_server(("127.0.0.1", 0))) for name in names
        }
        return {name: probe.getsockname()[1] for name, probe in probes.items()}


class S3Server(Process):
    """`variables` name its endpoint and credentials, so that no client looks for others."""

    url = f"s3://{BUCKET}/tests"

    def __init__(self, folder):
        folder.mkdir(parents=True)
        credentials = [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]
        identity = {"name": "tests", "credentials": credentials, "actions": ["Admin"]}
        limited = [{"accessKey": USER_KEY, "secretKey": SECRET_KEY}]
        user = {"name": "user", "credentials": limited, "actions": ["Read", "Write", "List"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity, user]}))
        ports = self._ports = free_ports(PORTS)
        options = ports | {
            "dir": folder,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "master.peers": "none",
            "master.electionTimeout": "1s",
            "master.volumeSizeLimitMB": 64,
            "volume.max": 32,
            "s3": "true",
            "s3.config": folder / "s3.json",
            "s3.port.iceberg": 0,
        }
        self.variables = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        }
        self._store = S3Store(
            BUCKET,
            config={name.lower(): value for name, value in self.variables.items()},
            client_options={"allow_http": True},
            retry_config={"max_retries": 0},
        )
        weed = conda.programs("seaweedfs", SEAWEEDFS_VERSION) / "weed"
        command = [str(weed), "server", *(f"-{name}={value}" for name, value in options.items())]
        super().__init__(command, folder / "log", environment())

    def __exit__(self, *raised):
        self.kill()
        for port in self._ports.values():
            for left in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                left.unlink()

    def wait_until_ready(self):
        """An administrator's first write creates the bucket. A small one would need no volume."""

        def takes_writes():
            with suppress(BaseError, FileNotFoundError):
                return self._store.put("ready", bytes(2**20))

        self.wait_for(takes_writes)

    def names(self):
        return [found["path"] for found in self._store.list("tests").collect()]

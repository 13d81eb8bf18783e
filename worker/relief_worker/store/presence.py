"""Which roles are running, and whether a job submitted now would run."""

import secrets
import socket

from relief_worker.errors import DiskFull, SetupError, StorageDown, Unavailable
from relief_worker.store import keys, updates
from relief_worker.store.backend import Backend
from relief_worker.store.broker import QUEUES

LIFETIME_MILLISECONDS = 5_000


def new_node() -> str:
    return f"{socket.gethostname()}:{secrets.token_hex(6)}"


def announce(backend: Backend, role: str, node: str) -> None:
    """To be called every second. A worker's role is its queue."""
    backend.database.run("announce", role=role, node=node, lifetime=LIFETIME_MILLISECONDS)


def withdraw(backend: Backend, role: str, node: str) -> None:
    backend.database.apply(updates.unschedule(keys.PRESENT + role, node))


def present(backend: Backend, role: str) -> list[str]:
    return list(backend.database.run("present", role=role))


def absent_here(backend: Backend, roles: list[str]) -> list[str]:
    """Those of `roles` that Redis has not heard from on this host."""
    host = f"{socket.gethostname()}:"
    try:
        nodes = {role: present(backend, role) for role in roles}
    except Unavailable:
        return roles
    return [role for role in roles if not any(node.startswith(host) for node in nodes[role])]


def obstacles(backend: Backend) -> list[str]:
    """What would keep a job from running."""
    found = []
    try:
        backend.database.check_rights()
        backend.database.check_format()
        found += [
            f"No worker takes {queue} jobs yet. A first start compiles for a minute or two; "
            "otherwise start `relief worker`."
            for queue in QUEUES
            if not present(backend, queue)
        ]
    except (Unavailable, SetupError) as error:
        found.append(str(error))
    try:
        backend.files.check_room()
        backend.files.bucket.probe()
    except (DiskFull, StorageDown) as error:
        found.append(str(error))
    return found

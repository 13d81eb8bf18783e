"""`relief worker`: a pool for each queue, so that short work never waits behind long work."""

from relief_service.local.forks import can_fork
from relief_service.local.loading import loading
from relief_service.local.supervisor import Supervisor, role
from relief_worker.settings import Settings
from relief_worker.store.broker import QUEUES


def run_pools(settings: Settings) -> None:
    if can_fork():
        with loading():
            from relief_worker.roles.worker import load_kernels

            load_kernels(settings.data_dir)
    with Supervisor() as supervisor:
        supervisor.start({f"{queue} pool": role("worker", "--queue", queue) for queue in QUEUES})
        supervisor.keep_running()

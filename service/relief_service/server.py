"""The API role."""

from types import FrameType

import uvicorn

from relief_service.app import create_app
from relief_worker.settings import Settings

DRAIN_SECONDS = 5


def run_api(settings: Settings) -> None:
    """Until SIGTERM or Ctrl-C, which answers the requests that wait and finishes the others."""
    app = create_app(settings)

    class Server(uvicorn.Server):
        def handle_exit(self, sig: int, frame: FrameType | None) -> None:
            if self.started:
                app.state.waiter.closing = True
            super().handle_exit(sig, frame)

    config = uvicorn.Config(
        app,
        host=settings.host,
        port=settings.port,
        log_config=None,
        access_log=False,
        server_header=False,
        ws="none",
        lifespan="on",
        # Longer than clients and load balancers keep an idle connection, so they close it first.
        timeout_keep_alive=75,
        timeout_graceful_shutdown=DRAIN_SECONDS,
    )
    Server(config).run()

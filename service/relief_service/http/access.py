"""Who may ask. It is settled before a byte of the body is read."""

from hashlib import sha256
from hmac import compare_digest
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from relief_service.http.prefix import route_path
from relief_worker.errors import SetupError
from relief_worker.settings import Settings

SOLE_TENANT = "default"
# Everything else needs a key, so that a new route is private until it is listed here.
PUBLIC_PATHS = {"/", "/healthz", "/readyz", "/openapi.json", "/docs"}
PUBLIC_FOLDERS = ("/static/",)


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False


def check_exposure(settings: Settings) -> None:
    if not settings.tenants_by_key and not is_loopback(settings.host):
        raise SetupError(
            f"Listening on {settings.host} would let anyone in, since no API key is set. "
            'Set one first: export RELIEF_API_KEYS="me:$(openssl rand -hex 24)"'
        )


class Gate:
    """Puts the caller's tenant in `request.state`, or refuses the request."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        # Digests are all of one length, so comparing them does not give away a key's.
        self._tenants = {
            sha256(key.encode()).digest(): tenant for key, tenant in settings.tenants_by_key.items()
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            headers, path = Headers(scope=scope), route_path(scope)
            if not self._tenants:
                _refuse_other_sites(headers)
                scope["state"]["tenant"] = SOLE_TENANT
            elif path not in PUBLIC_PATHS and not path.startswith(PUBLIC_FOLDERS):
                scope["state"]["tenant"] = self._tenant(headers)
        await self._app(scope, receive, send)

    def _tenant(self, headers: Headers) -> str:
        scheme, _, key = headers.get("authorization", "").partition(" ")
        digest = sha256(key.strip().encode()).digest()
        found = [name for known, name in self._tenants.items() if compare_digest(known, digest)]
        if scheme.lower() != "bearer" or not found:
            raise HTTPException(
                401,
                "The API key is missing or wrong. Send it as `Authorization: Bearer KEY`.",
                {"WWW-Authenticate": "Bearer"},
            )
        return found[0]


def _refuse_other_sites(headers: Headers) -> None:
    """Without keys, any web page could otherwise use the service through its visitor's browser."""
    host = headers.get("host", "")
    try:
        local = is_loopback(urlsplit(f"//{host}").hostname)
    except ValueError:
        local = False
    if not local or headers.get("origin") not in (None, f"http://{host}"):
        raise HTTPException(
            403,
            "With no API keys set, only requests to localhost and from its own pages are served. "
            "Set RELIEF_API_KEYS to serve another Host or Origin.",
        )

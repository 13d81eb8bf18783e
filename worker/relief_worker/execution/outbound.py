"""The only way in which the service calls out: to listed hosts, with no redirects or proxies.

A URL may hold a password or a token, so no message here quotes more of it than its host.
"""

import asyncio
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from typing import Annotated, TypeAlias

import httpx
from pydantic import AfterValidator, Field

from relief_core.errors import InputError
from relief_worker.settings import Settings

_USUAL_PORTS = {"http": 80, "https": 443}


class Unreachable(Exception):
    """A call got no whole answer. The message says why."""


def _well_formed(text: str) -> str:
    try:
        url = httpx.URL(text)
        if url.scheme in _USUAL_PORTS and url.host and (url.port is None or 0 < url.port < 2**16):
            return text
    except (httpx.InvalidURL, ValueError):
        pass
    raise ValueError("Give an http:// or https:// URL on a host in RELIEF_OUTBOUND_HOSTS")


Url: TypeAlias = Annotated[str, Field(max_length=4096), AfterValidator(_well_formed)]


def check_allowed(settings: Settings, url: str | None, field: str) -> None:
    if url is None:
        return
    parsed = httpx.URL(url)
    port = parsed.port or _USUAL_PORTS[parsed.scheme]
    if settings.outbound.isdisjoint({(parsed.raw_host, None), (parsed.raw_host, port)}):
        raise InputError(
            f"`{field}` points to '{parsed.netloc.decode()}', which is not in "
            "RELIEF_OUTBOUND_HOSTS. Add it there and restart the service, or use a listed host."
        )


def masked(url: str) -> str:
    """The URL without its user, password and query, which may be a signature."""
    parsed = httpx.URL(url)
    secrets = {part: b"***" for part in ("userinfo", "query") if getattr(parsed, part)}
    return str(parsed.copy_with(**secrets)) if secrets else url


def endpoint(url: str) -> str:
    """What calls must share for one's slowness to say something about the others."""
    return str(httpx.URL(url).copy_with(userinfo=b"", query=None, fragment=None))


def refusal(response: httpx.Response) -> str:
    """What is wrong with an answer that is no success."""
    answer = f"'{response.url.netloc.decode()}' answered {response.status_code}."
    if response.is_redirect:
        return f"{answer} Redirects are not followed, so give the final URL."
    return answer


@cache
def _tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()


@asynccontextmanager
async def call(
    method: str, url: str, seconds: float, headers: dict[str, str], body: bytes | None = None
) -> AsyncIterator[httpx.Response]:
    """The answer, with its body unread. `seconds` bounds all of it, however slowly it drips."""
    host = httpx.URL(url).netloc.decode()
    try:
        async with (
            asyncio.timeout(seconds),
            # A client of its own, so that no cookie passes from one tenant's call to another's.
            httpx.AsyncClient(verify=_tls(), trust_env=False, timeout=None) as client,
            client.stream(
                method, url, content=body, headers={"User-Agent": "relief-service", **headers}
            ) as response,
        ):
            yield response
    except TimeoutError:
        raise Unreachable(f"'{host}' did not finish answering within {seconds:g} s.") from None
    except httpx.ConnectError as error:
        raise Unreachable(f"No connection to '{host}' could be made: {error}.") from None
    except (httpx.HTTPError, httpx.InvalidURL, ssl.SSLError) as error:
        raise Unreachable(f"The answer of '{host}' broke off ({type(error).__name__}).") from None

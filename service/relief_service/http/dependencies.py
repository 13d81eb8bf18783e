"""What routes ask for. Dependencies are async where they can be, which saves a trip to a thread."""

from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Annotated

from fastapi import Depends, Header, Query, Request
from fastapi.security import HTTPBearer
from pydantic import BaseModel

from relief_service.http.prefix import route_path
from relief_worker.store.backend import Backend
from relief_worker.store.work import Idempotency, Work

# Only declares the scheme in OpenAPI. `access.Gate` checks the key.
_bearer = HTTPBearer(
    scheme_name="ApiKey",
    description="A key from RELIEF_API_KEYS. Not needed when that is unset.",
    auto_error=False,
)


@dataclass(frozen=True)
class Call:
    """One request of one tenant."""

    request: Request
    backend: Backend
    tenant: str
    request_id: str

    async def wait(self, work: Work, seconds: float) -> Work:
        waited: Work = await self.request.state.waiter.wait(self.request, work, seconds)
        return waited

    def idempotency(self, key: str | None, body: BaseModel | None) -> Idempotency | None:
        """Spacing and the order of keys do not make a body different."""
        if key is None:
            return None
        asked = route_path(self.request.scope) + (body.model_dump_json() if body else "")
        return Idempotency(key, sha256(asked.encode()).hexdigest())


async def _call(request: Request, _: Annotated[object, Depends(_bearer)]) -> Call:
    state = request.state
    return Call(request, state.backend, state.tenant, state.request_id)


def _scratch(request: Request) -> Iterator[Path]:
    with request.state.backend.files.scratch() as folder:
        yield folder


Caller = Annotated[Call, Depends(_call)]
# A folder that is deleted once the response has been sent.
Scratch = Annotated[Path, Depends(_scratch)]
Wait = Annotated[
    float,
    Query(ge=0, le=3600, description="Answer when the work ends, or after this many seconds."),
]
IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        min_length=1,
        max_length=255,
        description="A repeat with the same key and body returns the work that the first started.",
        examples=["nightly-2027-01-04"],
    ),
]
PageSize = Annotated[int, Query(ge=1, le=1000, description="The most items on a page.")]
PageToken = Annotated[
    str | None,
    Query(
        pattern=r"^([a-z]+_[0-9a-f]{26})?$",
        description="The last page's `next_page_token`.",
        examples=["job_0665f1c2b07e11d94f3a60c8e2"],
    ),
]
PAGE_SIZE = 50

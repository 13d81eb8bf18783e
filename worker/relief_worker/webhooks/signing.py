"""Each tenant's secret, and the Standard Webhooks headers that are made with it."""

import secrets
from base64 import b64encode
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from standardwebhooks.webhooks import Webhook

from relief_worker.store import clock, keys, updates
from relief_worker.store.backend import Backend
from relief_worker.store.updates import Stale

OVERLAP = timedelta(days=1)


def _new_secret() -> str:
    return "whsec_" + b64encode(secrets.token_bytes(32)).decode()


def secret(backend: Backend, tenant: str) -> str:
    """It is drawn when it is first needed."""
    database, key = backend.database, keys.SECRET + tenant
    if not database.field(key, "current"):
        with suppress(Stale):
            database.apply(
                updates.expect(key, current="") + updates.put(key, current=_new_secret())
            )
    return database.field(key, "current")


def rotate(backend: Backend, tenant: str) -> str:
    """The old secret goes on signing beside the new one, which gives receivers time to change."""
    fields = {
        "current": _new_secret(),
        "former": secret(backend, tenant),
        "former_until": clock.to_stored(datetime.now(UTC) + OVERLAP),
    }
    backend.database.apply(updates.put(keys.SECRET + tenant, **fields))
    return fields["current"]


def headers(backend: Backend, tenant: str, id: str, body: str) -> dict[str, str]:
    now, signers = datetime.now(UTC), [secret(backend, tenant)]
    former, until = backend.database.fields(keys.SECRET + tenant, "former", "former_until")
    if former and now < clock.from_stored(until):
        signers.append(former)
    return {
        "content-type": "application/json",
        "webhook-id": id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": " ".join(Webhook(one).sign(id, now, body) for one in signers),
    }

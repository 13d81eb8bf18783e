"""Work that is recorded after the fact, because it was done as a part of other work."""

import json
from datetime import timedelta

from relief_worker.store import clock, keys, updates
from relief_worker.store.backend import Backend
from relief_worker.store.updates import Update
from relief_worker.store.work import Order


def finished(backend: Backend, order: Order, result: bytes) -> Update:
    """The update that writes `order` as it would stand after succeeding with `result`."""
    document, keep = backend.files.put_document(f"{order.id}/result.json", result)
    now = backend.database.now()
    expiry = now + timedelta(seconds=order.seconds_kept(backend.settings))
    record = updates.put(
        keys.WORK + order.id,
        id=order.id,
        kind=order.kind,
        tenant=order.tenant,
        status="succeeded",
        summary=order.summary,
        payload=order.payload.decode(),
        seconds=order.seconds,
        request_id=order.request_id,
        progress=1,
        result=document,
        on_delete=json.dumps(updates.delist(order.listing, order.id).writes),
        expires_at=clock.to_stored(expiry),
        **dict.fromkeys(("created_at", "started_at", "finished_at"), clock.to_stored(now)),
    )
    listed = updates.enlist(order.listing, order.id)
    return record + keep + listed + updates.schedule(keys.EXPIRY, order.id, expiry)

"""Data that was stored before there were keys, and that no key opens now."""

from contextlib import suppress

from relief_service.http.access import SOLE_TENANT
from relief_worker.datasets import lifecycle as datasets
from relief_worker.errors import Unavailable
from relief_worker.jobs import lifecycle as jobs
from relief_worker.logs import log
from relief_worker.monitors import records
from relief_worker.store.backend import Backend


def unreached_data(backend: Backend) -> str | None:
    """How to reach it, if there is any."""
    tenants = backend.settings.tenants_by_key.values()
    if not tenants or SOLE_TENANT in tenants:
        return None
    listings = (resource.listing(SOLE_TENANT) for resource in (datasets, jobs, records))
    if not any(backend.database.page(listing, 1, None)[0] for listing in listings):
        return None
    return (
        f"What was stored before keys were turned on belongs to the tenant `{SOLE_TENANT}`, which "
        f"has no key. To reach it, add `{SOLE_TENANT}:KEY` to RELIEF_API_KEYS, restart the "
        "service, and use that key."
    )


def warn_of_unreached_data(backend: Backend) -> None:
    with suppress(Unavailable):
        if message := unreached_data(backend):
            log.warning(message)

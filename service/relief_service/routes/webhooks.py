"""The secret that signs webhooks, their deliveries, and what a receiver gets."""

from typing import Annotated

from fastapi import APIRouter, Depends, Header, Path, Query, Response

from relief_service.http.dependencies import PAGE_SIZE, Caller, PageSize, PageToken
from relief_service.http.problems import documented
from relief_service.routes import Page, resource
from relief_worker.jobs.models import JobEvent
from relief_worker.monitors.alerts import AlertEvent
from relief_worker.monitors.examples import MONITOR
from relief_worker.webhooks import deliveries, signing
from relief_worker.webhooks.models import DELIVERY_ID, Delivery, WebhookSecret

router = resource("/webhooks", "webhooks")
DeliveryId = Annotated[str, Path(description="The delivery's id.", examples=[DELIVERY_ID])]
About = Annotated[
    str | None,
    Query(description="Only those about this job or monitor.", examples=[MONITOR["id"]]),
]


class DeliveryPage(Page[Delivery]):
    """A page of deliveries."""


@router.get("/secret")
def get_webhook_secret(call: Caller, response: Response) -> WebhookSecret:
    """Get the secret that signs all of this tenant's webhooks."""
    response.headers["Cache-Control"] = "no-store"
    return WebhookSecret(secret=signing.secret(call.backend, call.tenant))


@router.post("/secret/rotate", responses=documented(507))
def rotate_webhook_secret(call: Caller) -> WebhookSecret:
    """Draw a new secret. For a day, webhooks carry a signature by the old one as well."""
    return WebhookSecret(secret=signing.rotate(call.backend, call.tenant))


@router.get("/deliveries")
def list_deliveries(
    call: Caller, about: About = None, limit: PageSize = PAGE_SIZE, page_token: PageToken = None
) -> DeliveryPage:
    """List deliveries with their attempts, newest first."""
    found, token = deliveries.page(call.backend, call.tenant, limit, page_token, about)
    return DeliveryPage(items=found, next_page_token=token)


@router.get("/deliveries/{id}", responses=documented(404))
def get_delivery(call: Caller, id: DeliveryId) -> Delivery:
    """Get a delivery and its attempts."""
    return deliveries.get(call.backend, call.tenant, id)


@router.post("/deliveries/{id}/retry", responses=documented(404, 409, 507))
def retry_delivery(call: Caller, id: DeliveryId) -> Delivery:
    """Send it again now, with a fresh round of attempts."""
    return deliveries.retry(call.backend, call.tenant, id)


def _signed(
    webhook_id: Annotated[
        str, Header(description="The same on every attempt.", examples=[DELIVERY_ID])
    ],
    webhook_timestamp: Annotated[
        int, Header(description="When it was sent, in Unix seconds.", examples=[1799618401])
    ],
    webhook_signature: Annotated[
        str,
        Header(description="Standard Webhooks signatures, spaced.", examples=["v1,c2lnbmF0dXJl"]),
    ],
) -> None:
    """Declares the headers."""


# Never served: these only describe, in OpenAPI, the requests that the service makes. Under the tag
# of the routes above, openapi-generator would write both into one file.
outgoing = APIRouter(tags=["events"], dependencies=[Depends(_signed)], responses=documented(422))
_ACCEPTED = "Any 2xx ends the delivery, and 410 gives it up. Anything else is retried."


@outgoing.post("alert", status_code=204, response_description=_ACCEPTED)
def alert_webhook(body: AlertEvent) -> None:
    """Sent to a monitor's `webhook_url` when an alert opens or closes."""


@outgoing.post("job", status_code=204, response_description=_ACCEPTED)
def job_webhook(body: JobEvent) -> None:
    """Sent to a job's `webhook_url` when it ends."""

"""Events, their deliveries and the secret that signs them, as clients see them."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from relief_core.data.model import Model, for_example

DELIVERY_ID = "delivery_06667a90ca0e4d71b3f9286c05"


class Event(Model):
    """The body of a webhook, in the shape that Standard Webhooks recommends."""

    type: str
    """What happened."""
    timestamp: datetime = Field(examples=["2027-01-10T22:00:00Z"])
    """When it happened."""


class DeliveryAttempt(Model):
    """One POST to the receiver."""

    at: datetime = Field(examples=["2027-01-10T22:00:01Z"])
    """When it began."""
    status_code: int | None
    """The receiver's answer, if it gave one."""
    error: str | None
    """Why it failed, if it did."""


class Delivery(Model):
    """One event on its way to one receiver."""

    model_config = for_example(
        {
            "id": DELIVERY_ID,
            "type": "alert.opened",
            "job_id": None,
            "monitor_id": "monitor_0665f1c31d20a85be7704c19d6",
            "url": "https://hooks.example.com/relief",
            "status": "delivered",
            "attempts": [{"at": "2027-01-10T22:00:01Z", "status_code": 204, "error": None}],
            "next_attempt_at": None,
        }
    )

    id: str
    """Sent as `webhook-id`, the same on every attempt."""
    type: str
    """The event's type."""
    job_id: str | None
    """The job that ended, if the event is about one."""
    monitor_id: str | None
    """The monitor whose alert opened or closed, if the event is about one."""
    url: str
    """The receiver, without credentials or query."""
    status: Literal["pending", "delivered", "failed"]
    """`failed` means that no more attempts will be made unless it is retried."""
    attempts: list[DeliveryAttempt]
    """The latest attempts, oldest first."""
    next_attempt_at: datetime | None
    """When the next attempt is due, while it is pending."""


class WebhookSecret(Model):
    """The key that signs this tenant's webhooks."""

    model_config = for_example({"secret": "whsec_ZXhhbXBsZS1vbmx5LW5vdC1hLXJlYWwta2V5"})

    secret: str
    """Give it to any Standard Webhooks library."""

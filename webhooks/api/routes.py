"""Webhooks and their deliveries."""

from datetime import datetime
from typing import Literal, NotRequired

from typing_extensions import TypedDict

from memory.api.endpoints import Data, Endpoint, operation
from memory.api.inputs import Choice, Input, Many, Name, Paging, ScopedPaging, Text
from memory.api.paging import Page, each, page
from memory.api.schema import fill
from memory.kinds import Kind
from permissions.actor import Actor
from webhooks import deliveries, subscriptions
from webhooks.models import Delivery, Format, Webhook


class WebhookChangeInput(Input):
    url = Text(required=False)
    events = Many(child=Name(), required=False, help_text="Types, or families such as `memory.*`.")
    kinds = Many(child=Choice(Kind.values), required=False, help_text="Empty for every kind.")
    format = Choice(Format.values, required=False)


class WebhookInput(WebhookChangeInput):
    scope = Name()
    url = Text()


class PingInput(Input):
    report = Name(required=False, help_text="Send this report on the last seven days instead.")


class WebhookShape(TypedDict):
    id: str
    scope: str
    owner: str
    # The rest of the URL may be a secret, and is never shown.
    origin: str
    events: list[str]
    kinds: list[str]
    format: Literal["json", "slack"]
    state: Literal["active", "failing", "paused"]
    pause_reason: str | None
    failing_since: datetime | None
    next_attempt_at: datetime | None
    created_at: datetime
    # Shown once.
    secret: NotRequired[str]


class DeliveryShape(TypedDict):
    id: str
    type: str
    # The event's cursor.
    event: str | None
    state: Literal["pending", "delivered", "failed", "skipped"]
    attempts: int
    attempted_at: datetime | None
    status: int | None
    error: str | None
    milliseconds: int | None
    created_at: datetime


class WebhookEndpoint(Endpoint):
    def reload(self, actor: Actor, id: str) -> WebhookShape:
        return _present(subscriptions.get(actor, id))


class DeliveryEndpoint(Endpoint):
    def reload(self, actor: Actor, id: str) -> DeliveryShape:
        return _present_delivery(deliveries.get(actor, self.kwargs["id"], id))


class Webhooks(WebhookEndpoint):
    def before_post(self, actor: Actor, body: Data) -> None:
        body["url"] = subscriptions.checked_url(actor=actor, scope=body["scope"], url=body["url"])

    @operation("List webhooks", query=ScopedPaging)
    def get(self, actor: Actor, query: Data) -> Page[WebhookShape]:
        return page(subscriptions.visible(actor, query.get("scope", ())), query, each(_present))

    @operation("Subscribe a URL to a scope's events", body=WebhookInput, status=201)
    def post(self, actor: Actor, body: Data) -> WebhookShape:
        return _present_with_secret(subscriptions.create(actor=actor, **body))


class OneWebhook(WebhookEndpoint):
    @operation("Read a webhook")
    def get(self, actor: Actor, id: str) -> WebhookShape:
        return self.reload(actor, id)

    @operation("Change a webhook, and become its owner", body=WebhookChangeInput)
    def patch(self, actor: Actor, id: str, body: Data) -> WebhookShape:
        return _present(subscriptions.change(actor=actor, webhook_id=id, **body))

    @operation("Delete a webhook and its log", status=204)
    def delete(self, actor: Actor, id: str) -> None:
        subscriptions.delete(actor=actor, webhook_id=id)


class RotateWebhook(WebhookEndpoint):
    @operation("Replace a webhook's secret")
    def post(self, actor: Actor, id: str) -> WebhookShape:
        return _present_with_secret(subscriptions.rotate(actor=actor, webhook_id=id))


class PauseWebhook(WebhookEndpoint):
    @operation("Pause a webhook")
    def post(self, actor: Actor, id: str) -> WebhookShape:
        return _present(subscriptions.pause(actor=actor, webhook_id=id))


class ResumeWebhook(WebhookEndpoint):
    @operation("Resume a webhook, and become its owner")
    def post(self, actor: Actor, id: str) -> WebhookShape:
        return _present(subscriptions.resume(actor=actor, webhook_id=id))


class PingWebhook(DeliveryEndpoint):
    @operation("Queue a test message", body=PingInput, status=202)
    def post(self, actor: Actor, id: str, body: Data) -> DeliveryShape:
        return _present_delivery(deliveries.ping(actor=actor, webhook_id=id, **body))


class Deliveries(Endpoint):
    @operation("List a webhook's deliveries, newest first", query=Paging)
    def get(self, actor: Actor, id: str, query: Data) -> Page[DeliveryShape]:
        return page(deliveries.log(actor, id), query, each(_present_delivery))


class Redeliver(DeliveryEndpoint):
    @operation("Queue a delivery again", status=202)
    def post(self, actor: Actor, id: str, delivery: str) -> DeliveryShape:
        asked = deliveries.redeliver(actor=actor, webhook_id=id, delivery_id=delivery)
        return _present_delivery(asked)


class SkipDelivery(DeliveryEndpoint):
    @operation("Give up on a pending delivery")
    def post(self, actor: Actor, id: str, delivery: str) -> DeliveryShape:
        return _present_delivery(deliveries.skip(actor=actor, webhook_id=id, delivery_id=delivery))


def _present(webhook: Webhook) -> WebhookShape:
    return fill(WebhookShape, webhook)


def _present_with_secret(webhook: Webhook) -> WebhookShape:
    return {**_present(webhook), "secret": webhook.secret}


def _present_delivery(delivery: Delivery) -> DeliveryShape:
    return fill(DeliveryShape, delivery, event=delivery.event_id.hex if delivery.event_id else None)

"""The log of deliveries, and what an admin can ask of one."""

from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from lorecore.errors import Conflict, Invalid
from permissions import directory
from permissions.actor import Actor
from permissions.events import audit
from permissions.names import as_ids
from webhooks import event_types, subscriptions, visibility
from webhooks.models import Delivery, DeliveryState, PauseReason, Webhook

LOG_SIZE = 500
MOST_REQUESTED = 100


def log(actor: Actor, webhook_id: UUID | str) -> QuerySet[Delivery]:
    return subscriptions.get_administered(actor, webhook_id).deliveries.all()


def get(actor: Actor, webhook_id: UUID | str, delivery_id: UUID | str) -> Delivery:
    return directory.one(log(actor, webhook_id).filter(id__in=as_ids(delivery_id)), "such delivery")


@transaction.atomic
def ping(*, actor: Actor, webhook_id: UUID | str, report: str | None = None) -> Delivery:
    """Ask for one test message, or for a report on the last seven days. A paused one sends it."""
    webhook = _ready_for_request(actor, webhook_id)
    if report and report not in settings.WEEKLY_REPORTS:
        raise Invalid(f"report: there is no report called {report[:80]}.")
    return add(
        webhook, type=report or event_types.PING, in_order=False, requested_at=timezone.now()
    )


@transaction.atomic
def redeliver(*, actor: Actor, webhook_id: UUID | str, delivery_id: UUID | str) -> Delivery:
    """Ask for one more attempt, out of turn and with the same id."""
    _ready_for_request(actor, webhook_id)
    delivery = _locked(get(actor, webhook_id, delivery_id))
    delivery.in_order &= delivery.state == DeliveryState.PENDING
    delivery.state, delivery.requested_at = DeliveryState.PENDING, timezone.now()
    delivery.save()
    return delivery


@transaction.atomic
def skip(*, actor: Actor, webhook_id: UUID | str, delivery_id: UUID | str) -> Delivery:
    """Give up on a delivery that the endpoint will never take, so that the rest can follow."""
    webhook = _locked(subscriptions.get_administered(actor, webhook_id))
    delivery = _locked(get(actor, webhook_id, delivery_id))
    if delivery.state != DeliveryState.PENDING:
        raise Conflict("Only a pending delivery can be skipped.")
    delivery.state, delivery.requested_at = DeliveryState.SKIPPED, None
    delivery.save()
    if delivery.in_order:
        Webhook.objects.filter(id=webhook.id).update(**subscriptions.NOT_FAILING)
    audit(actor, "webhook.skipped", webhook.scope, webhook.id)
    return delivery


def add(webhook: Webhook, **fields: Any) -> Delivery:
    """Add a pending delivery and drop the oldest finished ones. Lock the webhook first."""
    delivery = webhook.deliveries.create(**fields)
    oldest = webhook.deliveries.order_by("-created_at").values("id")[LOG_SIZE:]
    Delivery.objects.filter(~Q(state=DeliveryState.PENDING), id__in=oldest).delete()
    return delivery


def _ready_for_request(actor: Actor, webhook_id: UUID | str) -> Webhook:
    webhook = _locked(subscriptions.get_administered(actor, webhook_id))
    if visibility.owner_of(webhook) is None:
        raise Conflict(f"{PauseReason.ACCESS.label} Resume it to become its owner.")
    if webhook.deliveries.filter(requested_at__isnull=False).count() >= MOST_REQUESTED:
        raise Conflict(f"{MOST_REQUESTED} pings and redeliveries are waiting already.")
    return webhook


def _locked(row: Any) -> Any:
    return directory.one(type(row).objects.select_for_update().filter(id=row.id))

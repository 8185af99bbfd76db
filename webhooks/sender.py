"""Sends one webhook's deliveries, one at a time.

An event's delivery is stored in the transaction that moves the cursor past it, and stays pending
until the endpoint takes it. So a crash can repeat a delivery, but not lose or reorder one.
"""

import random
import time
import uuid
from datetime import timedelta
from http import HTTPStatus
from typing import NamedTuple

from django.conf import settings
from django.db import connection, transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from lorecore import safe_http
from memory.api import feed
from permissions.actor import Actor
from webhooks import deliveries, event_types, payloads, signing, subscriptions, visibility
from webhooks.models import Delivery, DeliveryState, PauseReason, Webhook

TIMEOUT_SECONDS = 15
# Longer than any one attempt. After a worker is killed, the next waits this long at most.
LEASE = timedelta(seconds=30)
FIRST_RETRY_SECONDS = 5
LONGEST_RETRY_SECONDS = 3600
PAUSE_AFTER = timedelta(days=1)
# How far one query looks for the next event.
SCANNED_EVENTS = 10_000
NOTHING_TO_SEND = "There is nothing here that the webhook may send now."


class Outcome(NamedTuple):
    status: int | None
    error: str
    retry_after: int = 0


def due() -> QuerySet[Webhook]:
    """The webhooks that may have something to send now, and that no worker holds."""
    now = timezone.now()
    pending = Delivery.objects.filter(webhook=OuterRef("id"), state=DeliveryState.PENDING)
    is_ready = Q(pause_reason="") & (Q(next_attempt_at=None) | Q(next_attempt_at__lte=now))
    is_behind = (
        Q(cursor__lt=F("scope__organisation__eventcounter__last"))
        | Q(reported_until__lt=event_types.last_week_end(now))
        | Q(Exists(pending))
    )
    is_asked = Exists(pending.filter(requested_at__isnull=False))
    return Webhook.objects.filter(is_ready & is_behind | Q(is_asked), _is_free())


def take_turn(webhook_id: uuid.UUID | str, *, seconds: float) -> None:
    """Send for about this long, unless another worker is sending."""
    lease = uuid.uuid4()
    free = Webhook.objects.filter(_is_free(), id=webhook_id)
    if not free.update(lease=lease, leased_until=Now() + LEASE):
        return
    held = Webhook.objects.filter(id=webhook_id, lease=lease)
    turn_ends = time.monotonic() + seconds
    while _step(held) and time.monotonic() < turn_ends:
        pass
    # After an exception the lease is left to run out, which spaces the attempts.
    held.update(lease=None, leased_until=Now())


def _is_free() -> Q:
    # By the database's clock, since workers' clocks may differ.
    return Q(lease=None) | Q(leased_until__lte=Now())


def _step(held: QuerySet[Webhook]) -> bool:
    """Queue or attempt one delivery. Returns whether there may be more to do."""
    webhook = held.select_related("scope__organisation").first()
    if webhook is None:
        return False
    # Read before the rights, so that a revocation applies to every event that follows it.
    head = feed.head(webhook.scope.organisation)
    owner = visibility.owner_of(webhook)
    pending = webhook.deliveries.filter(state=DeliveryState.PENDING)
    if owner is None:
        subscriptions.pause_for(visibility.any_reader(webhook), webhook, PauseReason.ACCESS)
        pending.filter(in_order=False).update(state=DeliveryState.SKIPPED, requested_at=None)
        pending.update(requested_at=None)
        return False
    delivery = pending.filter(requested_at__isnull=False).order_by("requested_at").first()
    if delivery is None:
        is_waiting = webhook.next_attempt_at and webhook.next_attempt_at > timezone.now()
        if webhook.pause_reason or is_waiting:
            return False
        delivery = pending.order_by("created_at").first()
    if delivery is None:
        return _queue_reports(held, webhook) or _queue_event(held, webhook, owner, head)
    body = payloads.build(owner, webhook, delivery)
    if body is None:
        skipped = {"state": DeliveryState.SKIPPED, "error": NOTHING_TO_SEND, "requested_at": None}
        pending.filter(id=delivery.id).update(**skipped)
        if delivery.in_order:
            held.update(**subscriptions.NOT_FAILING)
    elif held.update(leased_until=Now() + LEASE):
        started = time.monotonic()
        outcome = _post(webhook, delivery, body)
        _record(held, webhook, delivery, outcome, round((time.monotonic() - started) * 1000))
    return True


def _queue_event(held: QuerySet[Webhook], webhook: Webhook, owner: Actor, head: int) -> bool:
    if webhook.cursor >= head:
        return False
    until = min(head, webhook.cursor + SCANNED_EVENTS)
    wanted = visibility.subscribed_events(owner, webhook)
    span = wanted.filter(sequence__gt=webhook.cursor, sequence__lte=until)
    event = span.order_by("sequence").first()
    with transaction.atomic():
        if held.update(cursor=event.sequence if event else until) and event:
            # Derived, so that the id is the same even after a backup is restored.
            message_id = uuid.uuid5(webhook.id, str(event.id))
            deliveries.add(
                webhook, id=message_id, type=event.type, event=event, occurred_at=event.at
            )
    return True


def _queue_reports(held: QuerySet[Webhook], webhook: Webhook) -> bool:
    until = webhook.reported_until + event_types.WEEK
    if until > timezone.now():
        return False
    with transaction.atomic():
        if held.update(reported_until=until):
            for name in sorted(settings.WEEKLY_REPORTS.keys() & webhook.events):
                message_id = uuid.uuid5(webhook.id, f"{name} {until.isoformat()}")
                deliveries.add(webhook, id=message_id, type=name, occurred_at=until)
    return True


def _post(webhook: Webhook, delivery: Delivery, body: bytes) -> Outcome:
    headers = {"Content-Type": "application/json", "User-Agent": "Teamlore-Webhooks"}
    if not connection.in_atomic_block:
        # Give the connection back to the pool, so that slow endpoints cannot use them all up.
        connection.close()
    try:
        reply = safe_http.send(
            "POST",
            webhook.url,
            headers=headers | signing.headers(webhook, str(delivery.id), body),
            body=body,
            seconds=TIMEOUT_SECONDS,
            max_bytes=0,
            allowed_networks=settings.TEAMLORE_ALLOWED_NETWORKS,
        )
    except safe_http.RequestFailed as error:
        return Outcome(None, str(error))
    if 200 <= reply.status < 300:
        return Outcome(reply.status, "")
    if 300 <= reply.status < 400:
        return Outcome(reply.status, "The endpoint redirected, and redirects are not followed.")
    wait = reply.headers.get("Retry-After", "")[:9]
    error_text = f"The endpoint answered {reply.status}."
    return Outcome(reply.status, error_text, int(wait) if wait.isdecimal() else 0)


@transaction.atomic
def _record(
    held: QuerySet[Webhook], sent: Webhook, delivery: Delivery, outcome: Outcome, milliseconds: int
) -> None:
    webhook = held.select_for_update().first()
    if webhook is None:
        return
    row = Delivery.objects.filter(id=delivery.id)
    row.update(
        attempts=F("attempts") + 1,
        attempted_at=timezone.now(),
        status=outcome.status,
        error=outcome.error,
        milliseconds=milliseconds,
        requested_at=None,
    )
    if not outcome.error:
        row.update(state=DeliveryState.DELIVERED)
        if delivery.in_order:
            held.update(**subscriptions.NOT_FAILING)
        return
    # An admin may have skipped the delivery, or mended the URL, while the endpoint was answering.
    row = row.filter(state=DeliveryState.PENDING)
    if not delivery.in_order:
        row.update(state=DeliveryState.FAILED)
    elif row.exists() and webhook.url == sent.url and not webhook.pause_reason:
        _back_off(held, webhook, outcome)


def _back_off(held: QuerySet[Webhook], webhook: Webhook, outcome: Outcome) -> None:
    now = timezone.now()
    since = webhook.failing_since or now
    # Jitter keeps the webhooks of one endpoint from returning all at once.
    wait = FIRST_RETRY_SECONDS * 2 ** min(webhook.failures, 20) * random.uniform(1, 1.2)
    wait = min(max(wait, outcome.retry_after), LONGEST_RETRY_SECONDS)
    retry_at = now + timedelta(seconds=wait)
    held.update(failures=F("failures") + 1, failing_since=since, next_attempt_at=retry_at)
    if outcome.status == HTTPStatus.GONE:
        subscriptions.pause_for(visibility.any_reader(webhook), webhook, PauseReason.GONE)
    elif now - since >= PAUSE_AFTER:
        subscriptions.pause_for(visibility.any_reader(webhook), webhook, PauseReason.FAILING)

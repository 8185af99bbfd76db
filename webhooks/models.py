"""Subscriptions and their logs. Neither holds a memory's words: payloads are built at delivery."""

import uuid
from urllib.parse import urlsplit

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from agents.models import Token
from permissions.models import Event, Principal, Scope


class Format(models.TextChoices):
    JSON = "json", "JSON"
    SLACK = "slack", "Slack message"


class PauseReason(models.TextChoices):
    REQUESTED = "requested", "An admin paused it."
    FAILING = "failing", "Its endpoint failed for a day."
    GONE = "gone", "Its endpoint answered 410 Gone."
    ACCESS = "access", "Its owner is no longer an admin here, or the token that they used ended."


class Webhook(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    scope = models.ForeignKey(Scope, models.CASCADE, related_name="+")
    # It sees what this person sees, within the limits of the token that they used, if any.
    owner = models.ForeignKey(Principal, models.PROTECT, related_name="+")
    token = models.ForeignKey(Token, models.PROTECT, null=True, related_name="+")
    # It may be a secret itself, as Slack's is. Show `origin`.
    url = models.TextField()
    format = models.CharField(max_length=8, choices=Format)
    events = ArrayField(models.CharField(max_length=40))
    # Empty for every kind.
    kinds = ArrayField(models.CharField(max_length=12))
    secret = models.CharField(max_length=64)
    previous_secret = models.CharField(max_length=64, blank=True)
    rotated_at = models.DateTimeField(null=True)
    # The number of the last event that has a delivery or needs none.
    cursor = models.BigIntegerField()
    # The end of the last week whose reports have a delivery or need none.
    reported_until = models.DateTimeField()
    pause_reason = models.CharField(max_length=12, choices=PauseReason, blank=True)
    # Failed attempts in a row.
    failures = models.PositiveIntegerField(default=0)
    failing_since = models.DateTimeField(null=True)
    next_attempt_at = models.DateTimeField(null=True)
    # One worker sends at a time. A lease, unlike a lock, needs no connection while it waits.
    lease = models.UUIDField(null=True)
    leased_until = models.DateTimeField(default=timezone.now)
    created_at = models.DateTimeField(default=timezone.now)

    @property
    def origin(self) -> str:
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc}"

    @property
    def state(self) -> str:
        if self.pause_reason:
            return "paused"
        return "failing" if self.failures else "active"


class DeliveryState(models.TextChoices):
    PENDING = "pending"
    DELIVERED = "delivered"
    # Only a ping or a redelivery ends so. Any other stays pending.
    FAILED = "failed"
    SKIPPED = "skipped"


class Delivery(models.Model):
    # Sent as `webhook-id`, on every attempt.
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries", db_index=False)
    type = models.CharField(max_length=40)
    # None for a ping or a report.
    event = models.ForeignKey(Event, models.CASCADE, null=True, related_name="+")
    # When the event happened, or the report's week ended.
    occurred_at = models.DateTimeField(default=timezone.now)
    state = models.CharField(max_length=12, choices=DeliveryState, default=DeliveryState.PENDING)
    # It is retried until it arrives, and what follows waits for it. A ping is not.
    in_order = models.BooleanField(default=True)
    # When an admin asked for one attempt, out of turn.
    requested_at = models.DateTimeField(null=True)
    attempts = models.PositiveIntegerField(default=0)
    # These describe the last attempt. The reply's body is not kept, since it may echo the payload.
    attempted_at = models.DateTimeField(null=True)
    status = models.PositiveSmallIntegerField(null=True)
    error = models.CharField(max_length=200, blank=True)
    milliseconds = models.PositiveIntegerField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [
            models.Index(fields=["webhook", "created_at"], name="delivery_log"),
            models.Index(
                fields=["webhook"], name="delivery_pending", condition=models.Q(state="pending")
            ),
        ]

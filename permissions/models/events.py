"""The event log. It is both the feed that agents follow and the audit trail."""

import uuid

from django.db import models
from django.utils import timezone

from permissions.models.members import Organisation, Principal
from permissions.models.scopes import Scope


class Attributed(models.Model):
    """Who did it: a principal, perhaps acting for a person, or else a job."""

    author = models.ForeignKey(
        Principal, models.PROTECT, null=True, related_name="+", db_index=False
    )
    acting_for = models.ForeignKey(
        Principal, models.PROTECT, null=True, related_name="+", db_index=False
    )
    job = models.CharField(max_length=32, blank=True)

    class Meta:
        abstract = True

    @property
    def author_label(self) -> str:
        return self.author.label if self.author and not self.job else f"job:{self.job}"

    @property
    def acting_for_label(self) -> str | None:
        return self.acting_for.label if self.acting_for else None


class Audience(models.TextChoices):
    """Who sees an event. For the first three, it is whoever sees the record that it is about."""

    MEMORY = "memory"
    CONVERSATION = "conversation"
    DOCUMENT = "document"
    # Everyone who reads the scope.
    SCOPE = "scope"
    # Those who manage the scope, the author and the recipient.
    ADMIN = "admin"
    # The recipient alone.
    RECIPIENT = "recipient"
    # The whole organisation. Only the `resync` that stands for pruned events has it.
    EVERYONE = "everyone"


class Event(Attributed):
    # Random, so that it can serve as a cursor without revealing how many events are hidden.
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    organisation = models.ForeignKey(Organisation, models.CASCADE, related_name="+", db_index=False)
    # Set at commit by a deferred trigger, so that numbers become visible in order.
    sequence = models.BigIntegerField(null=True)
    type = models.CharField(max_length=40)
    audience = models.CharField(max_length=12, choices=Audience)
    scope = models.ForeignKey(Scope, models.CASCADE, null=True, related_name="+", db_index=False)
    object_id = models.UUIDField(null=True)
    recipient = models.ForeignKey(
        Principal, models.CASCADE, null=True, related_name="+", db_index=False
    )
    # Names, roles and counts. Never what a memory says.
    detail = models.JSONField(default=dict)
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["organisation", "sequence"], name="event_sequence_is_unique"
            ),
        ]
        indexes = [
            models.Index(
                fields=["organisation", "sequence"],
                name="event_gaps",
                condition=models.Q(audience="everyone"),
            ),
        ]


class EventCounter(models.Model):
    """The last number given out. Its row lock is what puts commits in order."""

    organisation = models.OneToOneField(Organisation, models.CASCADE, primary_key=True)
    last = models.BigIntegerField(default=0)

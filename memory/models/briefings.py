"""Pinned questions, and the daily counts of what memories did."""

import uuid

from django.db import models
from django.utils import timezone

from lorecore.public_url import absolute_url
from memory.models.memories import Memory
from permissions.models import Attributed, Scope


class PinnedQuestion(Attributed):
    """Only the question is stored. Its answer is worked out for whoever reads it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    scope = models.ForeignKey(Scope, models.PROTECT, related_name="+")
    text = models.TextField()
    # Seen by its author alone.
    private = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()

    @property
    def url(self) -> str:
        return absolute_url(f"/questions/{self.id}")


class Effect(models.TextChoices):
    STOPPED = "stopped"
    DELIVERED = "delivered"


class EffectCount(models.Model):
    """How often a rule stopped an action, or a lesson was delivered, in a scope on a UTC day.

    It holds nothing of the call or the caller, so it can be kept after their trace has expired.
    """

    # Constraints would make every read lock these rows.
    scope = models.ForeignKey(
        Scope, models.CASCADE, related_name="+", db_index=False, db_constraint=False
    )
    memory = models.ForeignKey(Memory, models.CASCADE, related_name="+", db_constraint=False)
    effect = models.CharField(max_length=12, choices=Effect)
    day = models.DateField()
    count = models.PositiveIntegerField()

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(
                fields=["scope", "day", "memory", "effect"], name="one_effect_count_a_day"
            ),
        ]

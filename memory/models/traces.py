"""What each call was served, and the misses that people saved as evaluation cases."""

import uuid

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from lorecore.public_url import absolute_url
from memory.models.sources import subject_field
from permissions.models import Principal, Scope


class Call(models.TextChoices):
    RECALL = "recall"
    CHECK = "check"
    CONTEXT = "context"
    FILES = "files"
    LESSON = "lesson"


def _unchecked_principal(*, null: bool = False) -> models.ForeignKey:
    """A constraint would make every read lock its caller's row. Principals are never deleted."""
    return models.ForeignKey(
        Principal, models.CASCADE, null=null, related_name="+", db_index=False, db_constraint=False
    )


class Trace(models.Model):
    """It holds ids, versions and fixed words. The query and the subject are its only text."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    author = _unchecked_principal()
    acting_for = _unchecked_principal(null=True)
    # The caller, the person it acted for, or else the agent's owner at the time.
    person = _unchecked_principal()
    # The scopes that the call covered. A narrowed token reads it only if it covers them all.
    scope_ids = ArrayField(models.UUIDField())
    subject = subject_field()
    call = models.CharField(max_length=12, choices=Call)
    query = models.TextField(blank=True)
    mode = models.CharField(max_length=12)
    verdict = models.CharField(max_length=12, blank=True)
    details = models.JSONField(default=dict)
    served = models.JSONField(default=list)
    skipped = models.JSONField(default=list)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()
        indexes = [
            models.Index(fields=["person", "created_at"], name="trace_by_person"),
            models.Index(fields=["created_at"], name="trace_by_age"),
            models.Index(
                fields=["subject"], name="trace_by_subject", condition=~models.Q(subject="")
            ),
        ]

    @property
    def url(self) -> str:
        return absolute_url(f"/traces/{self.id}")


class Case(models.Model):
    """A query, and the records that it should have brought up."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    scope = models.ForeignKey(Scope, models.PROTECT, related_name="cases")
    author = models.ForeignKey(Principal, models.PROTECT, related_name="+", db_index=False)
    query = models.TextField()
    note = models.TextField(blank=True)
    # Set if it was a context that missed them: the tokens that its text could have.
    budget = models.PositiveIntegerField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()


class Expectation(models.Model):
    case = models.ForeignKey(Case, models.CASCADE, related_name="expectations")
    # A memory, a message or a document.
    record_id = models.UUIDField(db_index=True)

    class Meta:
        default_permissions = ()
        ordering = ["id"]

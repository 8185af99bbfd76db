"""Tokens. The agents themselves are principals."""

import uuid

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from permissions.actor import Limits
from permissions.models import Principal, Scope
from permissions.roles import Role


class Token(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    secret_hash = models.CharField(max_length=64, unique=True)
    name = models.CharField(max_length=200, blank=True)
    principal = models.ForeignKey(Principal, models.CASCADE, related_name="tokens")
    # The holder of a personal token, or the agent's owner when it was issued.
    person = models.ForeignKey(Principal, models.CASCADE, related_name="issued_tokens")
    for_me = models.BooleanField(default=False)
    default_scope = models.ForeignKey(Scope, models.PROTECT, null=True, related_name="+")
    scope_ids = ArrayField(models.UUIDField(), null=True)
    role = models.CharField(max_length=12, blank=True)
    # The one end user whom it serves, if it is bound to one.
    subject = models.CharField(max_length=200, blank=True)
    # Lower than the server's own limit, if set.
    writes_per_minute = models.PositiveIntegerField(null=True)
    expires_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)
    last_used_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    @property
    def limits(self) -> Limits:
        return Limits(
            scope_ids=None if self.scope_ids is None else frozenset(self.scope_ids),
            role=Role.named(self.role) if self.role else Role.ADMIN,
            expires_at=self.expires_at,
            subject=self.subject,
        )

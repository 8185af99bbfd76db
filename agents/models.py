"""Tokens, and what OAuth adds to them. The agents themselves are principals."""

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
    # The one URL that accepts it, if OAuth issued it. Empty means that every interface does.
    resource = models.TextField(blank=True, default="")
    # Lower than the server's own limit, if set.
    writes_per_minute = models.PositiveIntegerField(null=True)
    expires_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)
    last_used_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()

    @property
    def limits(self) -> Limits:
        return Limits(
            scope_ids=None if self.scope_ids is None else frozenset(self.scope_ids),
            role=Role.named(self.role) if self.role else Role.ADMIN,
            expires_at=self.expires_at,
            subject=self.subject,
        )


class OAuthClient(models.Model):
    """It belongs to no organisation, and has no rights. Its id is random, or its document's URL."""

    id = models.TextField(primary_key=True)
    name = models.CharField(max_length=200)
    redirect_uris = ArrayField(models.TextField())
    # Empty for a public client.
    secret_hash = models.CharField(max_length=64, blank=True)
    # When it registered, or its metadata document was last read.
    described_at = models.DateTimeField(default=timezone.now)
    # When it was last given consent or tokens.
    connected_at = models.DateTimeField(null=True)


class OAuthConnection(models.Model):
    """One consent. It outlives its client and its revocation, so that the agent is found again."""

    token = models.OneToOneField(Token, models.CASCADE, primary_key=True, related_name="connection")
    client = models.ForeignKey(OAuthClient, models.SET_NULL, null=True, related_name="connections")
    client_hash = models.CharField(max_length=64)
    code_hash = models.CharField(max_length=64, unique=True)
    code_used = models.BooleanField(default=False)
    code_challenge = models.TextField()
    # Empty if the authorization request named none.
    redirect_uri = models.TextField(blank=True)


class RefreshToken(models.Model):
    secret_hash = models.CharField(max_length=64, primary_key=True)
    connection = models.ForeignKey(OAuthConnection, models.CASCADE, related_name="refresh_tokens")
    used = models.BooleanField(default=False)
    # Once it is used, the end of the short time in which the request may be retried.
    expires_at = models.DateTimeField()

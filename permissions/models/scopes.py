"""Scopes, the roles held on them, and the links between projects."""

import uuid

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone
from guardian.models import GroupObjectPermissionBase, UserObjectPermissionBase

from permissions.models.members import Organisation, Principal
from permissions.roles import ROLE_PERMISSIONS


class ScopeKind(models.TextChoices):
    ORG = "org"
    PROJECT = "project"
    PERSON = "person"
    AGENT = "agent"


class Policy(models.TextChoices):
    STABLE = "stable"
    BALANCED = "balanced"
    FAST = "fast"


class Scope(models.Model):
    """A container of memories. Projects have no table of their own: each is a scope."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    organisation = models.ForeignKey(Organisation, models.CASCADE, related_name="scopes")
    kind = models.CharField(max_length=8, choices=ScopeKind)
    slug = models.CharField(max_length=80, blank=True)
    name = models.CharField(max_length=200, blank=True)
    # Whose own scope this is.
    principal = models.OneToOneField(Principal, models.PROTECT, null=True, related_name="own_scope")
    # The person whom an own scope is private to: for an agent's, its owner at the time.
    keeper = models.ForeignKey(Principal, models.PROTECT, null=True, related_name="+")
    policy = models.CharField(max_length=8, choices=Policy, default=Policy.BALANCED)
    # Whether this scope's text may be sent to a language model.
    outside_models = models.BooleanField(default=True)
    # How long archived memories are kept. None is for ever.
    retention_days = models.PositiveIntegerField(null=True)
    archived_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()
        permissions = ROLE_PERMISSIONS
        constraints = [
            models.UniqueConstraint(
                fields=["organisation", "kind", "slug"], name="scope_slug_is_unique"
            ),
        ]

    def __str__(self) -> str:
        return self.label

    @property
    def label(self) -> str:
        return "org" if self.kind == ScopeKind.ORG else f"{self.kind}:{self.slug}"


class Grant(models.Model):
    """What each of guardian's direct foreign-key tables adds to guardian's own columns."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    # An owner gave this to their agent, so it is capped by the owner's current role.
    delegated = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True


class ScopePrincipalGrant(Grant, UserObjectPermissionBase):
    content_object = models.ForeignKey(Scope, models.CASCADE, related_name="principal_grants")

    class Meta:
        unique_together = [("user", "content_object")]


class ScopeTeamGrant(Grant, GroupObjectPermissionBase):
    content_object = models.ForeignKey(Scope, models.CASCADE, related_name="team_grants")

    class Meta:
        unique_together = [("group", "content_object")]


class Link(models.Model):
    """Lets the readers of `target` read the open, active memories of `source`.

    The model is here because the gate needs it. The functions that change it are in `federation`.
    """

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    source = models.ForeignKey(Scope, models.CASCADE, related_name="links_out")
    target = models.ForeignKey(Scope, models.CASCADE, related_name="links_in")
    # None means every kind that a link can share.
    kinds = ArrayField(models.CharField(max_length=12), null=True)
    offered_by = models.ForeignKey(Principal, models.PROTECT, related_name="+")
    accepted_by = models.ForeignKey(Principal, models.PROTECT, null=True, related_name="+")
    accepted_at = models.DateTimeField(null=True)
    expires_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

"""Organisations and their members."""

import uuid
from typing import ClassVar

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.models import Group, PermissionsMixin
from django.db import models
from django.utils import timezone


class Organisation(models.Model):
    # The fictional team of `serve --demo`. Its name tells it from a real one with that slug.
    DEMO = {"slug": "demo", "name": "Wonderland Tea Co. (fictional)"}

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    slug = models.CharField(max_length=64, unique=True)
    name = models.CharField(max_length=200)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.slug


class Principal(AbstractBaseUser, PermissionsMixin):
    """A person or an agent. The row outlives its removal, so a slug is never reused."""

    class Kind(models.TextChoices):
        PERSON = "person"
        AGENT = "agent"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    organisation = models.ForeignKey(Organisation, models.CASCADE, related_name="principals")
    kind = models.CharField(max_length=8, choices=Kind)
    slug = models.CharField(max_length=64)
    # Django wants one unique column: "acme/ada" for a person, "acme/agent:triage" for an agent.
    login = models.CharField(max_length=150, unique=True)
    name = models.CharField(max_length=200, blank=True)
    email = models.EmailField(blank=True)
    owner = models.ForeignKey("self", models.PROTECT, null=True, related_name="agents")
    # False while suspended, and after removal.
    is_active = models.BooleanField(default=True)
    removed_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    objects = BaseUserManager["Principal"]()
    USERNAME_FIELD = "login"

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["organisation", "kind", "slug"], name="principal_slug_is_unique"
            ),
        ]

    def __str__(self) -> str:
        return self.label

    @property
    def label(self) -> str:
        return f"{self.kind}:{self.slug}"

    @property
    def is_person(self) -> bool:
        return self.kind == self.Kind.PERSON


class Team(Group):
    uuid = models.UUIDField(default=uuid.uuid4, unique=True)
    organisation = models.ForeignKey(Organisation, models.CASCADE, related_name="teams")
    slug = models.CharField(max_length=64)
    title = models.CharField(max_length=200, blank=True)
    removed_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    objects: ClassVar[models.Manager["Team"]]  # type: ignore[assignment]

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["organisation", "slug"], name="team_slug_is_unique"),
        ]

    @property
    def label(self) -> str:
        return f"team:{self.slug}"


class OneTimeLink(models.Model):
    """A link that works once. Only the hash of its secret is kept."""

    class Purpose(models.TextChoices):
        FIRST_RUN = "first_run"
        SIGN_IN = "sign_in"
        INVITE = "invite"
        RESET = "reset"

    secret_hash = models.CharField(max_length=64, primary_key=True)
    purpose = models.CharField(max_length=12, choices=Purpose)
    principal = models.ForeignKey(Principal, models.CASCADE, null=True, related_name="+")
    expires_at = models.DateTimeField()

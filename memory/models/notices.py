"""What each running agent was handed. These tables hold ids and numbers, and never text."""

from django.contrib.postgres.fields import ArrayField
from django.db import models

from permissions.models import Principal, Scope


class AgentSession(models.Model):
    """One running conversation of an agent, or a token's calls that name none."""

    # From `memory.write.sessions.session_id`. The session's name and subject are not stored.
    id = models.UUIDField(primary_key=True)
    # The caller or its owner. A constraint would make reads lock the person's row.
    person = models.ForeignKey(Principal, models.CASCADE, related_name="+", db_constraint=False)
    # The scopes that its calls named, and the "SCOPE_ID KIND" of the rules that are linked in.
    scope_ids = ArrayField(models.UUIDField())
    linked_rules = ArrayField(models.TextField())
    # The number of the newest event that has been looked at.
    cursor = models.BigIntegerField()
    # The notices whose replies may have been lost.
    unconfirmed = models.JSONField(default=list)
    seen_at = models.DateTimeField()

    class Meta:
        default_permissions = ()


class HeldMemory(models.Model):
    session = models.ForeignKey(AgentSession, models.CASCADE, related_name="+", db_index=False)
    # No foreign key: a deleted memory is still owed its notice.
    memory_id = models.UUIDField(db_index=True)
    # The version that the agent knows, and the newest that has been compared with it.
    version = models.PositiveIntegerField()
    compared_version = models.PositiveIntegerField()
    at = models.DateTimeField()

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["session", "memory_id"], name="held_once"),
        ]


class NoticeCount(models.Model):
    """How many notices about a scope's open memories were delivered on one day, in UTC."""

    scope = models.ForeignKey(Scope, models.CASCADE, related_name="+", db_index=False)
    day = models.DateField()
    count = models.PositiveIntegerField()

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["scope", "day"], name="one_notice_count_a_day"),
        ]

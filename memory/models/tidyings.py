"""One change to many memories, kept so that it can be reported and undone."""

import uuid
from datetime import timedelta

from django.db import models
from django.utils import timezone

from permissions.models import Principal, Scope

KEPT_FOR = timedelta(days=30)
# The key in the `provenance` of the archived original of a moved memory.
MOVED_AWAY = "moved_away"


class TidyingAction(models.TextChoices):
    ARCHIVE = "archive"
    RETAG = "retag"
    MOVE = "move"


class Tidying(models.Model):
    """It holds ids, versions and fixed words. What was there before is in the revisions."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    author = models.ForeignKey(Principal, models.PROTECT, related_name="+")
    action = models.CharField(max_length=12, choices=TidyingAction)
    # Where a move went.
    target = models.ForeignKey(Scope, models.PROTECT, null=True, related_name="+", db_index=False)
    # By each changed memory's id, the version that this gave it.
    changed = models.JSONField(default=dict)
    # By each moved memory's id, the id that it has in the target.
    copies = models.JSONField(default=dict)
    # By memory id, the `Reason` why it was not changed, and why it was not changed back.
    left_out = models.JSONField(default=dict)
    not_undone = models.JSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)
    undone_at = models.DateTimeField(null=True)

    class Meta:
        default_permissions = ()


class Reason(models.TextChoices):
    GONE = "gone", "Erased, or no longer yours to see"
    CHANGED = "changed", "Changed after you looked"
    CHANGED_SINCE = "changed_since", "Changed again since"
    NOT_ALLOWED = "not_allowed", "You may read it but not change it"
    SCOPE_ARCHIVED = "scope_archived", "Its project is archived, so it takes no writes"
    CLAIMED = "claimed", "Somebody has claimed this task"
    ALREADY = "already", "It is like that already"
    TOO_MANY_TAGS = "too_many_tags", "It would have too many tags"
    NOT_ADMIN = "not_admin", "Only an admin of its scope may move it out"
    RESTRICTED = "restricted", "It is restricted, and its readers would not move with it"
    NOT_CURRENT = "not_current", "Only a current memory can move"
    HAS_SOURCE = "has_source", "A file, document, summary job or program keeps it up to date here"
    IN_CONFLICT = "in_conflict", "It is in a conflict, which must be settled first"
    IN_TARGET = "in_target", "The same words or the same key are there already"
    IN_USE = "in_use", "It has been claimed or promoted in its new place"

"""What the federate job has compared, and promotions. No row holds a memory's text."""

import uuid

from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Left
from django.utils import timezone

from memory.models import Memory
from permissions.models import Link, Principal, Scope

# Enough of a memory's hash to notice an edit, and too little to confirm a guess at its text.
MARK_LENGTH = 6


def mark_of(memory: Memory) -> str:
    return memory.content_hash[:MARK_LENGTH]


def current_mark(prefix: str) -> Left:
    return Left(F(f"{prefix}__content_hash"), MARK_LENGTH)


class Scan(models.Model):
    """Records that this text of a memory was compared across a link, or with all projects."""

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="+", db_index=False)
    link = models.ForeignKey(Link, models.CASCADE, null=True, related_name="+")
    mark = models.CharField(max_length=MARK_LENGTH)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["memory", "link"], name="one_scan_a_link", nulls_distinct=False
            ),
        ]


class Verdict(models.TextChoices):
    DUPLICATE = "duplicate"
    CONFLICT = "conflict"
    NEITHER = "neither"


class Pair(models.Model):
    """The judge's verdict on two memories of different scopes. `first` has the lower id."""

    first = models.ForeignKey(Memory, models.CASCADE, related_name="+", db_index=False)
    second = models.ForeignKey(Memory, models.CASCADE, related_name="+")
    first_mark = models.CharField(max_length=MARK_LENGTH)
    second_mark = models.CharField(max_length=MARK_LENGTH)
    verdict = models.CharField(max_length=12, choices=Verdict)
    # An edge was added for it. It stays set once people settle the conflict, which stays settled.
    drawn = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["first", "second"], name="pair_is_unique")]


def unedited() -> Q:
    """Pairs whose memories still say what was judged."""
    return Q(first_mark=current_mark("first"), second_mark=current_mark("second"))


class Promotion(models.Model):
    """A request to copy a project's memory to the organisation's scope, or to a person's."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    memory = models.ForeignKey(Memory, models.CASCADE, related_name="+")
    target = models.ForeignKey(Scope, models.CASCADE, related_name="+")
    requested_by = models.ForeignKey(Principal, models.PROTECT, related_name="+", db_index=False)
    released_by = models.ForeignKey(
        Principal, models.PROTECT, null=True, related_name="+", db_index=False
    )
    # Made at the release, as a proposal. The target's side approves it like any other.
    copy = models.ForeignKey(Memory, models.CASCADE, null=True, related_name="+")
    declined_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)


class Dismissal(models.Model):
    """This person wants no more suggestions to promote this memory."""

    person = models.ForeignKey(Principal, models.CASCADE, related_name="+", db_index=False)
    memory = models.ForeignKey(Memory, models.CASCADE, related_name="+")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["person", "memory"], name="dismissal_is_unique"),
        ]

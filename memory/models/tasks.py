"""Claims on tasks, and the notes that their holders leave."""

import uuid
from dataclasses import dataclass, field

from django.db import models
from django.db.models import Q
from django.utils import timezone

from memory.models.memories import Memory
from memory.models.sources import Importable
from permissions.models import Principal


class ClaimOutcome(models.TextChoices):
    RELEASED = "released"
    RESOLVED = "resolved"
    # Somebody else claimed the task after the lease ran out, took it away, or ended the task.
    LOST = "lost"


class Claim(models.Model):
    """A lease on a task. `memory.access.tasks` decides whether an open one still holds."""

    # Only the claimant is told it, so it tells apart running copies that share a token.
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    memory = models.ForeignKey(Memory, models.CASCADE, related_name="claims")
    holder = models.ForeignKey(Principal, models.PROTECT, related_name="+", db_index=False)
    acting_for = models.ForeignKey(
        Principal, models.PROTECT, null=True, related_name="+", db_index=False
    )
    claimed_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    # Blank while it is open. One that has run out stays open until somebody else takes the task.
    outcome = models.CharField(max_length=12, choices=ClaimOutcome, blank=True)
    # For a lost one, who took or ended the task.
    lost_to = models.ForeignKey(
        Principal, models.PROTECT, null=True, related_name="+", db_index=False
    )
    # The `AgentSession` that made or last renewed it, until that has been told of its loss.
    session = models.UUIDField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["session"], name="claim_lost", condition=Q(outcome="lost")),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["memory"], condition=Q(outcome=""), name="one_open_claim_a_task"
            ),
        ]


class TaskNote(Importable):
    """A handover note, or the result of a resolved task."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    memory = models.ForeignKey(Memory, models.CASCADE, related_name="task_notes")
    # The task's version at the time. Whoever sees that version sees the note.
    version = models.PositiveIntegerField()
    text = models.TextField()
    is_result = models.BooleanField(default=False)
    at = models.DateTimeField(default=timezone.now)


@dataclass
class TaskState:
    claim: Claim | None = None
    # The newest handover notes, oldest first.
    notes: list[TaskNote] = field(default_factory=list)
    result: TaskNote | None = None

"""One run of a job on one scope, and the records that it touched."""

import uuid

from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.db.models import Q
from django.utils import timezone

from permissions.models import Principal, Scope


class JobState(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


UNFINISHED = Q(state__in=["queued", "running"])


class Job(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    name = models.CharField(max_length=32)
    scope = models.ForeignKey(Scope, models.CASCADE, related_name="+", db_index=False)
    dry_run = models.BooleanField(default=False)
    # None when the schedule started it.
    requested_by = models.ForeignKey(
        Principal, models.PROTECT, null=True, related_name="+", db_index=False
    )
    state = models.CharField(max_length=8, choices=JobState, default=JobState.QUEUED)
    # Where the work has got to, and its notes and counts. Ids and numbers, never text.
    cursor = models.JSONField(default=dict, encoder=DjangoJSONEncoder)
    report = models.JSONField(default=dict, encoder=DjangoJSONEncoder)
    # Consecutive turns that failed or were killed.
    attempts = models.PositiveSmallIntegerField(default=0)
    error = models.CharField(max_length=300, blank=True)
    next_turn_at = models.DateTimeField(default=timezone.now)
    created_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["scope", "name"],
                name="one_scheduled_job_at_a_time",
                condition=UNFINISHED & Q(requested_by=None),
            ),
        ]
        indexes = [
            models.Index(fields=["scope", "name", "created_at"], name="job_by_scope"),
            models.Index(fields=["scope", "next_turn_at"], name="job_queue", condition=UNFINISHED),
        ]


class JobMention(models.Model):
    """A memory or a conversation in a job's report. Each reader is shown those that they see."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="mentions", db_index=False)
    heading = models.CharField(max_length=32)
    record_id = models.UUIDField()
    # The other memory, where the report is of a pair.
    other_id = models.UUIDField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["job", "heading", "record_id", "other_id"],
                name="job_mention_is_unique",
                nulls_distinct=False,
            ),
        ]

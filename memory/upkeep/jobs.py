"""Starting jobs, by hand or on the schedule, and reading their reports."""

from datetime import timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from lorecore.errors import Conflict, Invalid
from memory import access, wakeups
from memory.models import Job, JobMention, JobState
from memory.models.jobs import UNFINISHED
from permissions import directory, events
from permissions.actor import Actor
from permissions.models import Scope, ScopeKind
from permissions.names import as_ids
from permissions.roles import Role

KEPT_FOR = timedelta(days=30)
IDS_SHOWN = 200


def names() -> list[str]:
    return sorted(settings.UPKEEP_JOBS)


def visible(actor: Actor) -> QuerySet[Job]:
    managed = [key for key, role in actor.roles.items() if role == Role.ADMIN]
    return Job.objects.filter(scope__in=managed).select_related("scope", "requested_by")


def get(actor: Actor, job_id: UUID | str) -> Job:
    return directory.one(visible(actor).filter(id__in=as_ids(job_id)), "such job")


@transaction.atomic
def start(*, actor: Actor, name: str, scope: str | None = None, dry_run: bool = False) -> Job:
    """A dry run reports what a run would do, and changes nothing."""
    if name not in settings.UPKEEP_JOBS:
        raise Invalid(f"name: choose one of {', '.join(names())}.")
    target = access.get_scope(actor, scope, need=Role.ADMIN)
    person = actor.require_person("run a job")
    job = Job.objects.create(name=name, scope=target, dry_run=dry_run, requested_by=person)
    if not dry_run:
        events.audit(actor, "job.requested", target, job.id, name=name)
    wakeups.after_commit("jobs")
    return job


@transaction.atomic
def retry(*, actor: Actor, job_id: UUID | str) -> Job:
    """Go on with a failed job from where it stopped."""
    job = get(actor, job_id)
    queued = Job.objects.filter(id=job.id, state=JobState.FAILED).update(
        state=JobState.QUEUED,
        requested_by=actor.require_person("retry a job"),
        attempts=0,
        next_turn_at=timezone.now(),
        finished_at=None,
    )
    if not queued:
        raise Conflict(f"This job is {job.state}, not failed.", code="wrong_status")
    wakeups.after_commit("jobs")
    return get(actor, job_id)


def mentions(actor: Actor, job: Job) -> QuerySet[JobMention]:
    memories = access.memories(actor)
    return JobMention.objects.filter(
        Exists(memories.filter(id=OuterRef("record_id")))
        | Exists(access.conversations(actor).filter(id=OuterRef("record_id"))),
        Q(other_id=None) | Exists(memories.filter(id=OuterRef("other_id"))),
        job=job,
    )


def report(actor: Actor, job: Job) -> dict[str, Any]:
    """A count for each heading, and under `ids` the first records that it counts."""
    seen = mentions(actor, job)
    counts = dict(seen.values_list("heading").annotate(Count("id")).order_by("heading"))
    ids = {}
    for heading in counts:
        rows = seen.filter(heading=heading).order_by("record_id", "other_id")[:IDS_SHOWN]
        ids[heading] = [
            [str(row.record_id), str(row.other_id)] if row.other_id else str(row.record_id)
            for row in rows
        ]
    return {**job.report, **counts, "ids": ids}


def schedule() -> int:
    """Queue each job for each scope where its interval has passed, and say how many that was."""
    now = timezone.now()
    queued = 0
    for name, definition in settings.UPKEEP_JOBS.items():
        if "every" not in definition:
            continue
        since = now - definition["every"]
        runs = Job.objects.filter(scope=OuterRef("id"), name=name, dry_run=False)
        due = Scope.objects.filter(
            ~Exists(runs.filter(Q(created_at__gt=since) | UNFINISHED)),
            kind__in=definition.get("scopes", ScopeKind.values),
            created_at__lte=since,
            archived_at=None,
        )
        jobs = [Job(name=name, scope_id=key) for key in due.values_list("id", flat=True)]
        Job.objects.bulk_create(jobs, batch_size=1000, ignore_conflicts=True)
        queued += len(jobs)
    Job.objects.filter(finished_at__lt=now - KEPT_FOR).delete()
    wakeups.after_commit("jobs")
    return queued

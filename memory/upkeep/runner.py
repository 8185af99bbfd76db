"""Runs queued jobs, a second at a time. Any number of workers may do this at once."""

import logging
import time
from contextlib import closing
from copy import deepcopy
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from django.utils.module_loading import import_string

from lorecore import long_work
from lorecore.errors import Problem
from memory import queues
from memory.inference import ModelUnavailable
from memory.models import Job, JobState
from memory.models.jobs import UNFINISHED
from memory.upkeep.run import Run
from memory.write import locks
from permissions import events
from permissions.models import Organisation

# After this long a job goes to the back of the queue, so that a large scope holds up no other.
TURN_SECONDS = 1
MOST_ATTEMPTS = 3
FIRST_RETRY = timedelta(seconds=3)
CANDIDATES = 50
WAITING = "state IN ('queued', 'running')"

logger = logging.getLogger(__name__)
_rotation = queues.Rotation()


def run_pending() -> int:
    """Give one job a turn. What a person asked for is live, and what the schedule did is bulk."""
    lanes = [
        *queues.lanes_of_one_kind(Job, f"{WAITING} AND requested_by_id IS NOT NULL", bulk=False),
        *queues.lanes_of_one_kind(Job, f"{WAITING} AND requested_by_id IS NULL", bulk=True),
    ]
    due = Job.objects.filter(UNFINISHED, next_turn_at__lte=timezone.now()).select_related("scope")
    for lane in _rotation.turns(lanes):
        in_lane = due.filter(scope=lane.scope_id, requested_by__isnull=lane.bulk)
        for candidate in in_lane.order_by("next_turn_at")[:CANDIDATES]:
            with locks.alone_with(f"job {candidate.name} {candidate.scope_id}") as is_ours:
                # Read again, since another worker may have finished it before the lock was free.
                if is_ours and (job := due.filter(id=candidate.id).first()):
                    _take_turn(job)
                    return 1
    return 0


def pending_count(organisation: Organisation) -> int:
    return Job.objects.filter(UNFINISHED, scope__organisation=organisation).count()


def _take_turn(job: Job) -> None:
    if job.attempts >= MOST_ATTEMPTS:
        _fail(job, "The job's worker was stopped on every attempt.")
        return
    if not job.cursor:
        job.report = {}
    started_at = job.started_at or timezone.now()
    _save(job, state=JobState.RUNNING, attempts=job.attempts + 1, started_at=started_at)
    try:
        is_done = _work(job)
    except Exception as error:
        if long_work.is_lock_timeout(error):
            # No failure: it goes on from its last batch once the lock is free.
            Job.objects.filter(id=job.id).update(attempts=job.attempts - 1)
            raise
        # Users see the cause, and the text of an unexpected error might quote a memory.
        is_ours = isinstance(error, Problem | ModelUnavailable)
        cause = str(error)[:300] if is_ours else f"Unexpected error: {type(error).__name__}."
        logger.exception("Job %s (%s) failed.", job.id, job.name)
        # The cursor goes back to the last batch that was done.
        job.refresh_from_db()
        if job.attempts >= MOST_ATTEMPTS:
            _fail(job, cause)
        else:
            retry_at = timezone.now() + FIRST_RETRY * job.attempts
            _save(job, state=JobState.QUEUED, error=cause, next_turn_at=retry_at)
        return
    if is_done:
        _save(job, state=JobState.DONE, error="", cursor={}, finished_at=timezone.now())
    else:
        _save(job, attempts=0, error="", next_turn_at=timezone.now())


def _work(job: Job) -> bool:
    work = import_string(settings.UPKEEP_JOBS[job.name]["work"])
    turn_ends = time.monotonic() + TURN_SECONDS
    began_at = deepcopy(job.cursor)
    with closing(work(Run(job))) as batches:
        for _ in batches:
            _save(job)
            if time.monotonic() > turn_ends and job.cursor != began_at:
                return False
    return True


@transaction.atomic
def _fail(job: Job, cause: str) -> None:
    _save(job, state=JobState.FAILED, error=cause, finished_at=timezone.now())
    events.audit(Run(job).actor(), "job.failed", job.scope, job.id, name=job.name)


def _save(job: Job, **changes: Any) -> None:
    for name, value in changes.items():
        setattr(job, name, value)
    job.save(update_fields={"cursor", "report", *changes})

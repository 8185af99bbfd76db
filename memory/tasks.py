"""Celery's entry points. Their arguments are names and ids, never text."""

import threading
import time
from collections import defaultdict

from celery import shared_task
from django.contrib.sessions.models import Session
from django.utils import timezone

from lorecore import wakeups
from lorecore.batches import delete_in_batches
from memory.api import idempotency
from memory.background import BACKGROUND_TASKS
from memory.search import embedding
from memory.upkeep import jobs
from memory.wakeups import RUN_TASK
from memory.write import expiry, retention
from memory.write.effects import forget_old_counts
from memory.write.sessions import forget_idle_sessions
from memory.write.traces import forget_old_traces
from permissions.models import OneTimeLink

# A task with a long backlog is requeued this often, so that the worker can stop and report.
TURN_SECONDS = 5
MAINTAIN_INDEX = "memory.maintain_index"

_running: dict[str, threading.Lock] = defaultdict(threading.Lock)
_asked_again: set[str] = set()


@shared_task(name=RUN_TASK)
def run_task(name: str) -> None:
    wakeups.picked_up(RUN_TASK, name)
    if name not in BACKGROUND_TASKS:
        return
    # Only one thread in a worker runs a task. If it is busy, it runs again when it finishes.
    _asked_again.add(name)
    if not _running[name].acquire(blocking=False):
        return
    try:
        _asked_again.discard(name)
        turn_ends = time.monotonic() + TURN_SECONDS
        while BACKGROUND_TASKS[name].run():
            if time.monotonic() > turn_ends:
                _asked_again.add(name)
                break
        else:
            if name == "embed":
                wakeups.wake_worker(MAINTAIN_INDEX, "vectors")
    finally:
        _running[name].release()
    if name in _asked_again:
        wakeups.wake_worker(RUN_TASK, name)


@shared_task(name=MAINTAIN_INDEX)
def maintain_index(name: str) -> None:
    """A task of its own, since a build takes minutes and new entries must not wait for it."""
    wakeups.picked_up(MAINTAIN_INDEX, name)
    embedding.maintain_vector_index()


@shared_task(name="memory.sweep")
def wake_all() -> None:
    for name in BACKGROUND_TASKS:
        wakeups.wake_worker(RUN_TASK, name)


@shared_task(name="memory.schedule_jobs")
def schedule_jobs() -> None:
    jobs.schedule()


@shared_task(name="memory.tidy")
def tidy() -> None:
    """Delete what has expired."""
    idempotency.forget_old_receipts()
    forget_old_traces()
    forget_idle_sessions()
    forget_old_counts()
    delete_in_batches(OneTimeLink.objects.filter(expires_at__lt=timezone.now()))
    delete_in_batches(Session.objects.filter(expire_date__lt=timezone.now()))
    expiry.forget_old_bookkeeping()
    retention.prune_events()
    expiry.forget_superseded_checkpoints()

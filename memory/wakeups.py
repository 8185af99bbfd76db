"""Asks a worker to do a chore soon. The chores themselves are in `memory.chores`."""

from functools import partial

from django.db import transaction

from permissions import wakeups

CHORE_TASK = "memory.chore"


def after_commit(chore: str) -> None:
    transaction.on_commit(partial(wakeups.wake_worker, CHORE_TASK, chore), robust=True)

"""Asks a worker to run a background task soon. The tasks are in `memory.background`."""

from functools import partial

from django.db import transaction

from lorecore import wakeups

RUN_TASK = "memory.chore"


def after_commit(task: str) -> None:
    transaction.on_commit(partial(wakeups.wake_worker, RUN_TASK, task), robust=True)

"""Names the task in a worker's log lines, and counts tasks in Valkey.

A worker has no port to scrape, so any web process reports these counts for all workers.
"""

import logging
import time
from typing import Any

from celery import Task, signals
from structlog.contextvars import bind_contextvars, clear_contextvars

from lorecore import valkey
from memory.wakeups import RUN_TASK

logger = logging.getLogger(__name__)

COUNTS = "teamlore:tasks:counts"
SECONDS = "teamlore:tasks:seconds"
SLOW_TASK_SECONDS = 1.0


@signals.setup_logging.connect
def keep_djangos_logging(**_: Any) -> None:
    """Celery replaces the handlers unless this signal has a receiver."""


def _label(task: Task) -> str:
    return f"chore.{task.request.args[0]}" if task.name == RUN_TASK else task.name


@signals.task_prerun.connect
def start(task: Task, **_: Any) -> None:
    if not task.request.is_eager:
        task.request.started = time.perf_counter()
        bind_contextvars(task=_label(task), task_id=task.request.id)


@signals.task_postrun.connect
def finish(task: Task, state: str | None, **_: Any) -> None:
    if task.request.is_eager:
        return
    seconds = time.perf_counter() - task.request.started
    outcome = (state or "unknown").lower()
    # Idle sweeps would fill the log.
    notable = outcome != "success" or seconds > SLOW_TASK_SECONDS
    level = logging.INFO if notable else logging.DEBUG
    logger.log(level, "task", extra={"fields": {"outcome": outcome, "ms": round(seconds * 1000)}})
    clear_contextvars()
    valkey.attempt(lambda client: client.hincrby(COUNTS, f"{_label(task)} {outcome}"))
    valkey.attempt(lambda client: client.hincrbyfloat(SECONDS, _label(task), seconds))

"""Carries a request's id into the tasks that it causes, and counts tasks in Valkey.

There, because a worker has no port: any web process can then report for all workers.
"""

import logging
import time
from contextlib import suppress
from typing import Any

import redis
from celery import Task, signals
from structlog.contextvars import bind_contextvars, clear_contextvars, get_contextvars

from teamlore.operations.heartbeats import valkey

logger = logging.getLogger(__name__)

COUNTS = "teamlore:tasks:counts"
SECONDS = "teamlore:tasks:seconds"
WORTH_A_LINE_SECONDS = 1.0


@signals.setup_logging.connect
def keep_djangos_logging(**_: Any) -> None:
    """Celery replaces the handlers unless this signal has a receiver."""


@signals.before_task_publish.connect
def pass_request_id(headers: dict[str, Any], **_: Any) -> None:
    headers["request_id"] = get_contextvars().get("request_id")


@signals.task_prerun.connect
def start(task: Task, **_: Any) -> None:
    if not task.request.is_eager:
        task.request.started = time.perf_counter()
        bind_contextvars(task=task.name, request_id=task.request.get("request_id"))


@signals.task_postrun.connect
def finish(task: Task, state: str | None, **_: Any) -> None:
    if task.request.is_eager:
        return
    seconds = time.perf_counter() - task.request.started
    outcome = (state or "unknown").lower()
    # Idle sweeps would fill the log.
    notable = outcome != "success" or seconds > WORTH_A_LINE_SECONDS
    level = logging.INFO if notable or task.request.get("request_id") else logging.DEBUG
    logger.log(level, "task", extra={"fields": {"outcome": outcome, "ms": round(seconds * 1000)}})
    clear_contextvars()
    with suppress(redis.RedisError), valkey().pipeline(transaction=False) as pipeline:
        pipeline.hincrby(COUNTS, f"{task.name} {outcome}")
        pipeline.hincrbyfloat(SECONDS, task.name, seconds)
        pipeline.execute()

"""The Celery worker: one process, so that each model is loaded once."""

import logging
import os
import socket
from typing import Any

from celery import bootsteps

from lorecore import valkey
from memory.background import BACKGROUND_TASKS
from teamlore.celery import app
from teamlore.operations import heartbeats, malloc_trim
from webhooks import tasks as webhook_tasks

SPARE_THREADS = 4
# Requests get three times the worker's share of a busy core. With more, a new rule would starve.
NICENESS = 5


class Heartbeat(bootsteps.StartStopStep):
    """Sends heartbeats only while the worker is connected and taking tasks."""

    requires = ("celery.worker.consumer.tasks:Tasks",)
    timer: Any = None

    def start(self, consumer: Any) -> None:
        heartbeats.send("worker")
        self.timer = consumer.timer.call_repeatedly(
            heartbeats.INTERVAL_SECONDS, heartbeats.send, ("worker",)
        )

    def stop(self, consumer: Any) -> None:
        if self.timer:
            self.timer.cancel()


@app.task(name=heartbeats.ECHO_TASK)
def echo(key: str) -> None:
    """Shows `teamlore doctor` that tasks get through."""
    valkey.attempt(lambda client: client.rpush(key, 1))
    valkey.attempt(lambda client: client.expire(key, 60))


def run() -> None:
    # First, since on Linux only the threads that start afterwards inherit it.
    os.nice(NICENESS)
    logging.captureWarnings(True)
    malloc_trim.start()
    app.steps["consumer"].add(Heartbeat)
    app.Worker(
        pool_cls="threads",
        # Each background task uses at most one thread, so a long job never delays embedding.
        concurrency=len(BACKGROUND_TASKS) + webhook_tasks.THREADS + SPARE_THREADS,
        # At a limit, this pool pauses for seconds before it fetches more.
        prefetch_multiplier=0,
        hostname=f"worker-{os.getpid()}@{socket.gethostname()}",
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()

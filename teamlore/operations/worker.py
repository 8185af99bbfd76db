"""The Celery worker: one process, so that each model is loaded once."""

import os
import socket
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from celery import bootsteps
from celery.concurrency.base import BasePool, apply_target
from celery.concurrency.thread import ApplyResult

from teamlore.celery import app
from teamlore.operations import heartbeats


class Lanes(BasePool):
    """Threads of its own for each kind of task, so that long jobs never hold up embedding."""

    body_can_be_buffer = True
    signal_safe = False

    def on_start(self) -> None:
        self.lanes: dict[str, ThreadPoolExecutor] = defaultdict(
            lambda: ThreadPoolExecutor(self.limit)
        )

    def on_stop(self) -> None:
        # What was waiting is still pending in Postgres, and the next sweep finds it.
        for lane in self.lanes.values():
            lane.shutdown(wait=False, cancel_futures=True)

    def on_apply(
        self,
        target: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        callback: Callable[..., Any] | None = None,
        accept_callback: Callable[..., Any] | None = None,
        **_: Any,
    ) -> ApplyResult:
        lane = self.lanes[args[0]]  # The task's name.
        return ApplyResult(
            lane.submit(apply_target, target, args, kwargs, callback, accept_callback)
        )


class Heartbeat(bootsteps.StartStopStep):
    """Beats only while the worker is connected and taking tasks."""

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


def run(*, threads: int) -> None:
    app.steps["consumer"].add(Heartbeat)
    app.Worker(
        pool_cls=Lanes,
        concurrency=threads,
        # With any limit, tasks waiting in one lane would keep those of the others in Valkey.
        prefetch_multiplier=0,
        hostname=f"worker-{os.getpid()}@{socket.gethostname()}",
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()

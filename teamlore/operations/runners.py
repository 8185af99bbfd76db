"""How the web server, a worker and the scheduler are run."""

import os
import socket
import time
from typing import Any

from teamlore.embedded.folder import DataFolder
from teamlore.operations import heartbeats

# Longer than clients and load balancers keep an idle connection, so that they close it first.
KEEP_ALIVE_SECONDS = 75
SHUTDOWN_SECONDS = 3
SOCKET_MESSAGE_BYTES = 65_536  # Clients only listen.


def web(listener: socket.socket) -> None:
    import uvicorn

    config = uvicorn.Config(
        "teamlore.asgi:application",
        lifespan="on",
        log_config=None,
        access_log=False,
        server_header=False,
        forwarded_allow_ips=os.environ.get("TEAMLORE_TRUSTED_PROXIES") or "127.0.0.1,::1",
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        ws_max_size=SOCKET_MESSAGE_BYTES,
        # Compression costs some 300 kB a socket, and events are tiny.
        ws_per_message_deflate=False,
    )
    uvicorn.Server(config).run(sockets=[listener])


def worker(*, threads: int) -> None:
    """Threads, not processes: the models load once, and run outside the interpreter lock."""
    from celery import bootsteps

    from teamlore.celery import app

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

    app.steps["consumer"].add(Heartbeat)
    app.conf.update(broker_connection_retry_on_startup=True, broker_connection_max_retries=None)
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    app.worker_main(
        [
            "--quiet",
            "worker",
            "--pool=threads",
            f"--concurrency={threads}",
            f"--hostname=worker-{os.getpid()}@%h",
            "--without-gossip",
            "--without-mingle",
            "--without-heartbeat",
        ]
    )


def beat(folder: DataFolder) -> None:
    from celery.beat import PersistentScheduler

    from teamlore.celery import app

    class Scheduler(PersistentScheduler):
        sent_at = 0.0

        def tick(self, *arguments: Any, **options: Any) -> float:
            if time.monotonic() - self.sent_at >= heartbeats.INTERVAL_SECONDS / 2:
                heartbeats.send("beat")
                self.sent_at = time.monotonic()
            return super().tick(*arguments, **options)

    app.conf.update(broker_connection_max_retries=None)
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    app.Beat(
        scheduler=Scheduler,
        schedule=str(folder.path / "schedule"),
        max_interval=heartbeats.INTERVAL_SECONDS,
        quiet=True,
    ).run()

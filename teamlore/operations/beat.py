"""The Celery scheduler. Run alone, it sends tasks by name and loads none of the apps."""

import logging.config
import threading
import time
from typing import Any

from celery import Celery, signals
from celery.beat import PersistentScheduler, Service
from django.conf import settings

from teamlore.embedded.folder import DataFolder
from teamlore.operations import heartbeats

RESTART_SECONDS = 5

logger = logging.getLogger(__name__)


class Scheduler(PersistentScheduler):
    """It remembers its last runs, so a daily job also runs on a machine restarted daily."""

    sent_at = 0.0

    def tick(self, *arguments: Any, **options: Any) -> float:
        if time.monotonic() - self.sent_at >= heartbeats.INTERVAL_SECONDS / 2:
            heartbeats.send("beat")
            self.sent_at = time.monotonic()
        return super().tick(*arguments, **options)


@signals.setup_logging.connect
def configure_logging(**_: Any) -> None:
    logging.config.dictConfig(settings.LOGGING)


def run(folder: DataFolder) -> None:
    app = Celery("teamlore", fixups=[])
    app.config_from_object("django.conf:settings", namespace="CELERY")
    app.Beat(
        scheduler=Scheduler,
        schedule=str(folder.path / "schedule"),
        max_interval=heartbeats.INTERVAL_SECONDS,
        redirect_stdouts=False,
        quiet=True,
    ).run()


def embed_in_worker(folder: DataFolder) -> None:
    """In a thread. Celery's own `--beat` would start a process, which takes more memory."""

    def forever(app: Celery) -> None:
        while True:
            try:
                Service(
                    app,
                    scheduler_cls=Scheduler,
                    schedule_filename=str(folder.path / "schedule"),
                    max_interval=heartbeats.INTERVAL_SECONDS,
                ).start()
            except Exception:
                # As on a full disk. The worker must go on, and there is no caller to raise it to.
                logger.exception("The scheduler failed: starting it again.")
            time.sleep(RESTART_SECONDS)

    def start(sender: Any, **_: Any) -> None:
        threading.Thread(target=forever, args=[sender.app], name="beat", daemon=True).start()

    signals.worker_ready.connect(start, weak=False)

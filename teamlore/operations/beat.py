"""The Celery scheduler. It sends tasks by name, so it loads the settings and none of the apps."""

import logging.config
import time
from typing import Any

from celery import Celery, signals
from celery.beat import PersistentScheduler
from django.conf import settings

from teamlore.embedded.folder import DataFolder
from teamlore.operations import heartbeats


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

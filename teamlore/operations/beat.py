"""The Celery scheduler."""

import time
from typing import Any

from celery.beat import PersistentScheduler

from teamlore.celery import app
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


def run(folder: DataFolder) -> None:
    app.Beat(
        scheduler=Scheduler,
        schedule=str(folder.path / "schedule"),
        max_interval=heartbeats.INTERVAL_SECONDS,
        redirect_stdouts=False,
        quiet=True,
    ).run()

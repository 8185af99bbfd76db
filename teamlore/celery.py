"""The Celery application. Its schedule is in the settings."""

import os

from celery import Celery

import teamlore.observability.tasks  # noqa: F401  It connects Celery's signals.

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "teamlore.settings")
# Django's checks import every view, which a worker and beat would then keep in memory.
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")

app = Celery("teamlore")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.set_default()
app.autodiscover_tasks()

"""Celery's entry points."""

from celery import shared_task

from federation import links


@shared_task(name="federation.announce_expired")
def announce_expired() -> None:
    links.announce_expired()

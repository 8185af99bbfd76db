"""Celery's entry points."""

from celery import shared_task

from agents.oauth import clients, connections


@shared_task(name="agents.prune_oauth")
def prune_oauth() -> None:
    connections.prune()
    clients.prune()

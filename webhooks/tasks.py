"""Celery's entry points. Beat asks what is due, so a lost message only costs time."""

from contextlib import ExitStack

from celery import shared_task
from django.db.models import F, Window
from django.db.models.functions import RowNumber

from lorecore import wakeups
from webhooks import sender
from webhooks.threads import SharedThreads

DELIVER = "webhooks.deliver"
# The worker has this many threads more than its other work needs. It starts them on demand.
THREADS = 32
# A webhook with a backlog gives up its thread this often, so that the others get their turn.
TURN_SECONDS = 10

_threads = SharedThreads(THREADS)
# However many endpoints are failing, they leave half of the threads to those that work.
_retry_threads = SharedThreads(THREADS // 2)


@shared_task(name="webhooks.wake_due")
def wake_due() -> None:
    """Each organisation's longest waiting webhook first, then each one's second, and so on."""
    place = Window(RowNumber(), partition_by=F("scope__organisation"), order_by="leased_until")
    due = sender.due().annotate(place=place).order_by("place", "leased_until")
    for webhook_id, _ in due.values_list("id", "place"):
        wakeups.wake_worker(DELIVER, str(webhook_id))


@shared_task(name=DELIVER)
def deliver(webhook_id: str) -> None:
    wakeups.picked_up(DELIVER, webhook_id)
    webhook = sender.due().filter(id=webhook_id).select_related("scope").first()
    if webhook is None:
        return
    with ExitStack() as taken:
        for limit in (_retry_threads, _threads) if webhook.failures else (_threads,):
            if not limit.take(webhook.scope.organisation_id):
                # It is still due, and beat wakes first those that have waited longest.
                return
            taken.callback(limit.give_back, webhook.scope.organisation_id)
        sender.take_turn(webhook_id, seconds=TURN_SECONDS)

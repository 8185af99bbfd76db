"""Celery's entry points. Beat asks what is due, so a lost message only costs time."""

from contextlib import ExitStack
from threading import BoundedSemaphore

from celery import shared_task

from lorecore import wakeups
from webhooks import sender

DELIVER = "webhooks.deliver"
# The worker has this many threads more than its other work needs. It starts them on demand.
THREADS = 32
# A webhook with a backlog gives up its thread this often, so that the others get their turn.
TURN_SECONDS = 10

_threads = BoundedSemaphore(THREADS)
# However many endpoints are failing, they leave half of the threads to those that work.
_retry_threads = BoundedSemaphore(THREADS // 2)


@shared_task(name="webhooks.wake_due")
def wake_due() -> None:
    for webhook_id in sender.due().order_by("leased_until").values_list("id", flat=True):
        wakeups.wake_worker(DELIVER, str(webhook_id))


@shared_task(name=DELIVER)
def deliver(webhook_id: str) -> None:
    wakeups.picked_up(DELIVER, webhook_id)
    webhook = sender.due().filter(id=webhook_id).first()
    if webhook is None:
        return
    with ExitStack() as taken:
        for limit in (_retry_threads, _threads) if webhook.failures else (_threads,):
            if not limit.acquire(blocking=False):
                # It is still due, and beat wakes first those that have waited longest.
                return
            taken.callback(limit.release)
        sender.take_turn(webhook_id, seconds=TURN_SECONDS)

"""Organisations share the threads that send webhooks."""

from uuid import uuid4

from lorecore import wakeups
from tests.web_host import web_host
from tests.webhooks.receiver import Receiver
from webhooks import tasks
from webhooks.threads import SharedThreads


def test_one_organisation_cannot_take_every_thread():
    threads, greedy, others = SharedThreads(8), uuid4(), [uuid4() for _ in range(3)]
    assert sum(threads.take(greedy) for _ in range(8)) == 6
    assert [threads.take(other) for other in others] == [True, True, False]
    threads.give_back(greedy)
    assert (threads.take(greedy), threads.take(others[2])) == (False, True)


def test_each_organisations_first_webhook_is_woken_before_anothers_second(cast, monkeypatch):
    with web_host() as host:
        *_, rival = [Receiver(host, caller) for caller in (cast.ada, cast.ada, cast.ada, cast.zed)]
    cast.ada.remember("One")
    cast.zed.remember("Two")
    woken = []
    monkeypatch.setattr(wakeups, "wake_worker", lambda task, key: woken.append(key))
    tasks.wake_due()
    assert (len(woken), str(rival.id) in woken[:2]) == (4, True)

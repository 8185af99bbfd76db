from datetime import timedelta

import time_machine
from django.utils import timezone

from memory.write.retention import prune_events


def test_a_webhook_that_was_paused_past_the_pruning_is_told_what_it_missed(cast, subscribe):
    hook = subscribe(events=["memory.created"], kinds=["fact"])
    cast.ada.remember("Delivered")
    hook.take()
    cast.ada.remember("Pending")
    hook.answer(410)
    hook.take()
    cast.ada.remember("Missed")
    with time_machine.travel(timezone.now() + timedelta(days=402)):
        cast.ada.remember("Recent")
        prune_events()
        hook.answer(204)
        cast.ada.post(f"{hook.route}/resume")
        pending, gap, recent = hook.take()
    assert [one["data"]["memory"]["text"] for one in (pending, recent)] == ["Pending", "Recent"]
    assert (gap["type"], gap["data"]["detail"]) == ("resync", {"why": "older events were pruned"})

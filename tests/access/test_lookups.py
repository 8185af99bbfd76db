"""The gate's hand-written look-ups give what its querysets give."""

from django.forms.models import model_to_dict

from memory import access
from memory.models import Memory, Message
from tests.cast import SEARCH


def as_data(records, related):
    return {one.id: (model_to_dict(one), model_to_dict(getattr(one, related))) for one in records}


def test_each_caller_finds_by_id_exactly_what_it_may_list(cast):
    cast.ada.remember("Open", tags=["a"], metadata={"deep": [1, {"x": None}]})
    cast.bob.remember("Restricted", restricted=True)
    cast.cleo.remember("Proposed")
    cast.eve.remember("Elsewhere", SEARCH)
    cast.bob.say("private", "Mine", extract=False)
    cast.ada.say("shared", "Ours", shared=True, extract=False)
    memory_ids = Memory.objects.values_list("id", flat=True)
    message_ids = Message.objects.values_list("id", flat=True)

    counts = set()
    for caller in (cast.ada, cast.bob, cast.cleo, cast.dan, cast.eve, cast.helper, cast.zed):
        actor = caller.actor
        memories = as_data(access.memories_by_id(actor, None, memory_ids), "scope")
        messages = as_data(dict(access.messages_by_id(actor, None, message_ids)), "conversation")
        assert memories == as_data(access.memories(actor), "scope")
        assert messages == as_data(access.messages(actor), "conversation")
        counts.add((len(memories), len(messages)))
    assert {(0, 0), (1, 0), (1, 1), (3, 2)} <= counts

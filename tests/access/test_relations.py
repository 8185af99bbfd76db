"""An edge or a citation is seen only if both its ends are."""

from memory import access
from memory.access.relations import citations_of, related_ids
from memory.models import Citation, Memory, Message


def test_an_edge_is_hidden_if_either_end_is(cast):
    cause = cast.ada.remember("An open cause")["id"]
    secret = cast.bob.remember("A restricted cause", restricted=True, caused_by=[cause])["id"]
    effect = cast.bob.remember("An open effect", caused_by=[cause, secret])["id"]

    def seen_by(caller):
        pairs = access.edges(caller.actor).values_list("source", "target")
        return {(str(source), str(target)) for source, target in pairs}

    assert seen_by(cast.bob) == {(secret, cause), (effect, cause), (effect, secret)}
    assert seen_by(cast.ada) == {(effect, cause)}
    assert seen_by(cast.eve) == seen_by(cast.zed) == set()
    shown = Memory.objects.get(id=effect)
    assert related_ids(cast.ada.actor, [shown])[shown.id] == {"caused_by": [cause]}


def test_a_citation_is_hidden_if_its_memory_or_its_message_is(cast):
    cast.bob.say("private", "Private", extract=False)
    cast.bob.say("shared", "Shared", shared=True, extract=False)
    cast.bob.remember("Open")
    cast.bob.remember("Restricted", restricted=True)
    for memory in Memory.objects.all():
        for message in Message.objects.all():
            Citation.objects.create(memory=memory, message=message, start=0, end=3)

    def ends(citations):
        return list(citations.values_list("memory__text", "message__content"))

    assert access.citations(cast.bob.actor).count() == 4
    assert ends(access.citations(cast.ada.actor)) == [("Open", "Shared")]
    shown = list(access.memories(cast.ada.actor))
    assert ends(citations_of(cast.ada.actor, shown)) == [("Open", "Shared")]
    assert not access.citations(cast.eve.actor).exists()

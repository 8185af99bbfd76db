"""Text that may not leave the server is refused by the client, whoever calls it."""

import pytest
from django.utils import timezone

from memory.inference import llm
from memory.models import Citation, Conversation, Memory, Message
from permissions import projects
from permissions.models import Scope
from tests.language_model import Status

SUMMARY = {"sentences": [{"sources": [1], "text": "A summary."}]}


@pytest.fixture
def message(admin, scope):
    def store(content, where=scope):
        conversation = Conversation.objects.create(
            scope=where, key=content, person=admin.principal, author=admin.principal
        )
        return Message.objects.create(
            conversation=conversation,
            position=0,
            role="user",
            content=content,
            at=timezone.now(),
            sender_limits={},
        )

    return store


@pytest.fixture
def barred(admin, scope, note, message):
    closed = projects.create(actor=admin, slug="payroll")
    Scope.objects.filter(id=closed.id).update(outside_models=False)
    restricted_later, erased_later = note("Zorblat"), note("Zorblat")
    Memory.objects.filter(id=restricted_later.id).update(restricted=True)
    Memory.objects.filter(id=erased_later.id).update(status="erased")
    quoted = message("Zorblat, quoted")
    Citation.objects.create(memory=restricted_later, message=quoted, start=0, end=7)
    return [
        note("Zorblat", restricted=True),
        Memory(scope=scope, text="Zorblat", restricted=True, occurred_at=timezone.now()),
        restricted_later,
        erased_later,
        note("Zorblat", scope=closed),
        message("Zorblat, elsewhere", closed),
        quoted,
    ]


def test_one_barred_record_stops_the_whole_request(language_model, scope, note, message, barred):
    language_model.script(SUMMARY)
    fine = [note("Invoices are PDFs."), message("Invoices go out on Mondays.")]
    for record in barred:
        with pytest.raises(llm.Withheld):
            llm.summarize(scope=scope, sources=[*fine, record])
    assert not language_model.requests
    assert llm.may_send(scope, [*barred, *fine]) == fine
    assert llm.summarize(scope=scope, sources=fine)


def test_a_memory_restricted_between_attempts_is_not_sent_again(
    language_model, scope, note, monkeypatch
):
    memory = note("Zorblat")
    language_model.script(Status(503), SUMMARY)
    restrict = Memory.objects.filter(id=memory.id).update
    monkeypatch.setattr("time.sleep", lambda seconds: restrict(restricted=True))
    with pytest.raises(llm.Withheld):
        llm.summarize(scope=scope, sources=[memory])
    assert len(language_model.requests) == 1


def test_long_sources_are_clipped_for_a_summary_and_never_for_a_judge(
    language_model, scope, note, settings
):
    settings.TEAMLORE_LLM_MAX_CHARACTERS = 1000
    language_model.script(SUMMARY)
    short, long = note("s" * 300), note("l" * 5000)
    llm.summarize(scope=scope, sources=[long, short])
    with pytest.raises(llm.Withheld, match="longer"):
        llm.compare(scope=scope, memory=long, others=[short])
    (request,) = language_model.requests
    assert [len(source["text"]) for source in request.records["sources"]] == [700, 300]

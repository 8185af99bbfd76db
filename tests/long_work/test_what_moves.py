"""Which requests leave their web thread, and that they have changed nothing by then."""

import pytest
from django.db import transaction

from lorecore import long_work
from lorecore.long_work import Attempt, Line, Moved
from memory.write.tidying import changes
from permissions.models import Audience, Event
from tests.cast import BILLING

MESSAGES = {"scope": BILLING, "messages": [{"role": "user", "content": "Hello"}]}
# Each request, with the limit that makes it long.
REQUESTS = [
    ("PASSAGES", Line.ERASURE, "POST /erasures", {"value": "Zorblat"}),
    ("PASSAGES", Line.ERASURE, "POST /erasures", {"value": "Zorblat", "dry_run": True}),
    ("PASSAGES", Line.ERASURE, "POST /erasures", {"person": "ada"}),
    ("PASSAGES", Line.ERASURE, "POST /erasures", {"scope": BILLING}),
    ("MEMORIES", Line.ERASURE, "POST /erasures", {"kind": "fact"}),
    ("TRACES", Line.ERASURE, "POST /memories/{memory}/erase", None),
    ("PASSAGES", Line.ERASURE, "DELETE /conversations/chat", None),
    ("PASSAGES", Line.ERASURE, "DELETE /documents/{document}", None),
    ("PASSAGES", Line.ERASURE, f"DELETE /subjects/kim?scope={BILLING}", None),
    ("PASSAGES", Line.EXPORT, f"GET /export?scope={BILLING}", None),
    ("CHARACTERS", Line.IMPORT, f"POST /import?scope={BILLING}", b"{}"),
    ("CHARACTERS", Line.WRITE, "POST /documents", {"scope": BILLING, "title": "A", "text": "B"}),
    ("BODY_BYTES", Line.WRITE, f"POST /documents/upload?scope={BILLING}&name=a.txt", b"Text"),
    ("BODY_BYTES", Line.WRITE, "POST /memories", {"scope": BILLING, "text": "One"}),
    ("MEMORIES", Line.WRITE, "POST /memories", [{"scope": BILLING, "text": "One"}]),
    ("CHARACTERS", Line.WRITE, "POST /memories", [{"scope": BILLING, "text": "One"}]),
    ("MEMORIES", Line.WRITE, "POST /memories/archive", {"scope": BILLING}),
    ("MESSAGES", Line.WRITE, "POST /conversations/chat/messages", MESSAGES),
]


def line_of(caller, request, body=None):
    with long_work.attempting(attempt := Attempt()):
        response = caller.send(*request.split(), body)
    assert (response.status_code == 429) == bool(attempt.line), (request, response.content)
    assert attempt.organisation_id == (attempt.line and caller.actor.organisation.id)
    return attempt.line


def test_each_kind_of_long_work_moves_before_it_writes_and_only_if_it_is_large(cast, monkeypatch):
    ada = cast.ada
    ids = {
        "memory": ada.remember("Ring Zorblat")["id"],
        "document": ada.post("/documents", {"scope": BILLING, "title": "T", "text": "Hi"})["id"],
    }
    ada.say("chat", "Ring Zorblat", extract=False)
    ada.remember("Likes tea", subject="kim")
    ada.post("/recall", {"query": "Zorblat"})
    events = Event.objects.count()
    for limit, line, request, body in REQUESTS:
        with monkeypatch.context() as patch:
            patch.setattr(long_work, f"MOST_{limit}", 0)
            assert line_of(ada, request.format(**ids), body) == line, (limit, request, body)
        assert Event.objects.count() == events
        with transaction.atomic():
            assert line_of(ada, request.format(**ids), body) is None
            transaction.set_rollback(True)


def test_a_file_that_needs_converting_moves_however_small_it_is(cast):
    upload = f"POST /documents/upload?scope={BILLING}&name=a.html"
    assert line_of(cast.ada, upload, b"<p>Hello</p>") == Line.WRITE


def test_the_few_long_messages_that_a_hook_sends_do_not_move(cast, monkeypatch):
    monkeypatch.setattr(long_work, "MOST_CHARACTERS", 0)
    for count, line in ((50, None), (101, Line.WRITE)):
        body = MESSAGES | {"messages": MESSAGES["messages"] * count}
        assert line_of(cast.ada, "POST /conversations/chat/messages", body) == line


def test_tidying_and_reverting_move_too(cast, monkeypatch):
    memory = cast.triage.remember("Junk")
    monkeypatch.setattr(long_work, "MOST_MEMORIES", 0)
    with long_work.attempting(Attempt()), pytest.raises(Moved):
        changes.archive(actor=cast.ada.actor, versions={memory["id"]: 1})
    since = {"since": "2020-01-01T00:00:00Z"}
    assert line_of(cast.ada, "POST /agents/triage/revert", since) == Line.WRITE


def test_a_request_that_has_committed_a_write_is_never_run_again(
    cast, django_capture_on_commit_callbacks
):
    attempt, ada = Attempt(), cast.ada
    of_subject = ada.remember("Likes tea", subject="kim")
    with long_work.attempting(attempt):
        with django_capture_on_commit_callbacks(execute=True):
            ada.get(f"/subjects?scope={BILLING}")
        assert Event.objects.filter(audience=Audience.ADMIN, type="subjects.browsed").exists()
        assert attempt.is_repeatable
        with django_capture_on_commit_callbacks(execute=True):
            ada.delete(f"/memories/{of_subject['id']}")
        long_work.move_if(Line.WRITE, lambda: True)
        assert long_work.lock_wait() is None
    assert attempt.line is None

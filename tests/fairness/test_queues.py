"""In each queue organisations take turns, and live work goes before bulk."""

from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from memory import queues
from memory.background import BACKGROUND_TASKS
from memory.capture.quick import task as quick_reader
from memory.models import IndexEntry, Job, Memory, Message, RuleVectors
from memory.search import embedding
from memory.upkeep import runner
from memory.write.reconcile import task as reconciler
from permissions.models import Scope
from tests.cast import BILLING

pytestmark = pytest.mark.usefixtures("given_notes")
MANY = 6


@pytest.fixture(autouse=True)
def small_slices(monkeypatch):
    """Six of anything are bulk, and a slice holds one."""
    monkeypatch.setattr(queues, "MOST_LIVE", MANY - 1)
    monkeypatch.setattr(queues, "slice_length", lambda sizes, room: 1)
    monkeypatch.setattr(reconciler, "BATCH", 1)


def order(task, waiting, turns):
    """What each of the task's next turns took out of `waiting`."""
    taken = []
    for _ in range(turns):
        before = set(waiting.all())
        assert BACKGROUND_TASKS[task].run()
        taken += sorted(before - set(waiting.all()))
    return taken


def first_words(texts):
    return [text.split()[0] for text in texts]


def many(word):
    return [f"{word} {number}" for number in range(MANY)]


def unread():
    return Message.objects.filter(unread=True).values_list("content", flat=True)


def without_vectors():
    pending = IndexEntry.objects.filter(embedder=0).values("record_id")
    return Memory.objects.filter(id__in=pending).values_list("text", flat=True)


@pytest.mark.parametrize("task", ["embed", "rules", "reconcile"])
def test_a_memory_goes_before_the_batches_around_it(cast, task):
    def import_rules(caller, word):
        rules = [{"scope": BILLING, "kind": "constraint", "text": text} for text in many(word)]
        caller.post("/memories", rules)

    import_rules(cast.ada, "Acme")
    cast.ada.remember("Live rule", kind="constraint")
    import_rules(cast.zed, "Rival")
    import_rules(cast.ada, "Later")
    if task == "reconcile":
        embedding.embed_pending()
    no_vector = RuleVectors.objects.filter(finder=0).values("memory")
    waiting = {
        "embed": without_vectors(),
        "rules": Memory.objects.filter(id__in=no_vector).values_list("text", flat=True),
        "reconcile": Memory.objects.filter(unreconciled=True).values_list("text", flat=True),
    }
    taken = first_words(order(task, waiting[task], 5))
    assert taken[0] == "Live"
    assert [word == "Rival" for word in taken[1:]] == [True, False, True, False]


@pytest.mark.parametrize("writer", ["ada", "zed"])
def test_a_write_gets_its_vector_before_a_large_document_that_follows_it(cast, writer):
    getattr(cast, writer).remember("Live fact")
    text = "\n\n".join(f"# Part {number}\n\nWords." for number in range(MANY))
    cast.ada.post("/documents", {"scope": BILLING, "title": "Manual", "text": text})
    assert order("embed", without_vectors(), 1) == ["Live fact"]


def test_new_text_goes_before_what_another_embedder_made(cast):
    cast.ada.remember("Old fact")
    IndexEntry.objects.update(embedder=1)
    cast.ada.remember("Live fact")
    assert order("embed", without_vectors(), 1) == ["Live fact"]
    assert (embedding.embed_slice(), embedding.pending_count(cast.organisation)) == (1, 0)


def in_one_call(caller):
    caller.say("import", *many("Bulk"))


def as_history(caller):
    said = {"role": "user", "at": "2020-01-01T00:00:00Z"}
    for number, text in enumerate(many("Bulk")):
        caller.say(f"import-{number}", said | {"content": text})


def in_small_conversations(caller):
    for number, text in enumerate(many("Bulk")):
        caller.say(f"import-{number}", text)


def message_by_message(caller):
    for text in many("Bulk"):
        caller.say("import", text)


@pytest.mark.parametrize(
    "send", [in_one_call, as_history, in_small_conversations, message_by_message]
)
@pytest.mark.parametrize("speaker", ["ada", "zed"])
def test_a_turn_is_read_next_however_an_import_was_sent(cast, send, speaker):
    send(cast.ada)
    assert first_words(order("extract", unread(), 1)) == ["Bulk"]
    getattr(cast, speaker).say("chat", "Live turn")
    assert order("extract", unread(), 1) == ["Live turn"]


def test_a_turn_is_not_buried_by_a_colleagues_flood_of_small_writes(cast):
    cast.bob.say("chat", "Live turn")
    in_small_conversations(cast.ada)
    assert order("extract", unread(), 1) == ["Live turn"]


def test_two_imports_are_read_in_turns_and_each_in_order(cast):
    cast.ada.say("import", *many("Acme"))
    cast.zed.say("import", *many("Rival"))
    assert order("extract", unread(), 4) == ["Acme 0", "Rival 0", "Acme 1", "Rival 1"]


def test_careful_readings_take_turns_and_a_live_conversation_goes_first(cast, language_model):
    language_model.script(*[{"notes": []}] * 4)
    old = {"role": "user", "at": "2020-01-01T00:00:00Z"}
    for key in ("one", "two"):
        cast.ada.say(key, old | {"content": f"Acme {key}"})
        cast.zed.say(key, old | {"content": f"Rival {key}"})
    cast.ada.say("chat", "Live turn")
    while quick_reader.read_pending():
        pass
    waiting = Message.objects.filter(awaits_reading=True).values_list("content", flat=True)
    with time_machine.travel(timezone.now() + timedelta(minutes=3)):
        taken = order("readings", waiting, 4)
    assert first_words(taken) == ["Live", "Rival", "Acme", "Rival"]


def test_jobs_take_turns_and_one_that_was_asked_for_goes_first(cast, monkeypatch):
    taken = []
    monkeypatch.setattr(runner, "_take_turn", lambda job: taken.append(job) or job.delete())
    rival = cast.zed.actor.organisation
    for organisation in (cast.organisation, rival):
        scopes = Scope.objects.filter(organisation=organisation)
        Job.objects.bulk_create(Job(name="decay", scope=scope) for scope in scopes)
    cast.ada.post("/jobs", {"name": "reindex", "scope": BILLING})
    for _ in range(5):
        runner.run_pending()
    assert taken[0].name == "reindex"
    assert [job.scope.organisation == rival for job in taken[1:]] == [True, False, True, False]
